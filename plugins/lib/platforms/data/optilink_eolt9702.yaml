# Optilink EOLT 9702.
terminal:
  like: base_ios
  enable_first: true
  allow_auto_change: true
  setup:
    - {send: config, changes: true}
    - {send: [vty output show-all, exit], in: config, changes: true}
  disable: exit
  config_enter: config
  config_exit: exit
