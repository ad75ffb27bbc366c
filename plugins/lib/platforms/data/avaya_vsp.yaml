terminal:
  like: extreme_vsp
