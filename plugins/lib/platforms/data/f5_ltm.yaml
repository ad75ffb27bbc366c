terminal:
  like: f5_tmsh
