# MRV OptiSwitch.
terminal:
  like: base_ios
  enable_first: true
  setup: no cli-paging
  save: save config flash
