terminal:
  like: extreme_netiron
