# Genexis Saturn SOLT33.
terminal:
  like: base_ios
  enable_first: true
  setup:
    - configure terminal
    - {send: [line width 256, screen-rows per-page 0, end], in: config}
  disable: exit
