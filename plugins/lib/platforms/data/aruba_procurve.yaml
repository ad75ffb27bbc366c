terminal:
  like: hp_procurve
