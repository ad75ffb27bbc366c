# Optilink EOLT 9702.
terminal:
  like: base_ios
  enable_first: true
  setup:
    - config
    - {send: [vty output show-all, exit], in: config}
  disable: exit
  config_enter: config
  config_exit: exit
