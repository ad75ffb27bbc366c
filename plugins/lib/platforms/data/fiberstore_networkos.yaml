# FS Network OS.
terminal:
  like: base_ios
  enable_first: true
  config_exit: exit
  save: ''
