# Supermicro's switches.
terminal:
  like: base_ios
  setup:
    - configure terminal
    - {send: [set cli pagination off, terminal width 511, end], in: config}
  enable: ''
  save: write startup-config
