terminal:
  like: cisco_ios
  rules: generic
  setup: terminal pager 0
  show_config: ''
  textfsm: cisco_asa
