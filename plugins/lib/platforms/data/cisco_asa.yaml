# Cisco ASA.
terminal:
  like: cisco_ios
  rules: generic
  enable_by_login: login
  setup:
    - terminal pager 0
    # The width is part of the config.
    - {send: configure terminal, in: enable, changes: true}
    - {send: [terminal width 511, end], in: config, changes: true}
  show_config: ''
  textfsm: cisco_asa
