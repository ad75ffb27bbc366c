# Optilink EOLT 11444.
terminal:
  like: base_ios
  enable_first: true
  config_enter: configure
