terminal:
  like: extreme_nos
