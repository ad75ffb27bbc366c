terminal:
  like: vyos
