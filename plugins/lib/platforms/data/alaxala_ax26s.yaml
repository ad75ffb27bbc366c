terminal:
  like: alaxala_ax36s
