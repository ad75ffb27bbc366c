# Supermicro's switches.
terminal:
  like: base_ios
  allow_auto_change: true
  setup:
    - {send: configure terminal, changes: true}
    - {send: [set cli pagination off, terminal width 511, end], in: config, changes: true}
  enable: ''
  save: write startup-config
