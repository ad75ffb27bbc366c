terminal:
  like: extreme_exos
