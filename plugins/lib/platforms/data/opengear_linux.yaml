terminal:
  like: linux
