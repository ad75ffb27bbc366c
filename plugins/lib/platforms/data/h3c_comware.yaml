terminal:
  like: hp_comware
