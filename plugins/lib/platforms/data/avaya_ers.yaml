terminal:
  like: extreme_ers
