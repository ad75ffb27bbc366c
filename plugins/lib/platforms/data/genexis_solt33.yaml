# Genexis Saturn SOLT33.
terminal:
  like: base_ios
  enable_first: true
  allow_auto_change: true
  setup:
    - {send: configure terminal, changes: true}
    - {send: [line width 256, screen-rows per-page 0, end], in: config, changes: true}
  disable: exit
