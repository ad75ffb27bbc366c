# Dell PowerConnect.
terminal:
  like: base_ios
  second_login: true
  enable_first: true
  setup: [terminal datadump, terminal length 0]
  config_enter: config
  more_errors: '(?m)^ *An invalid .*'
  textfsm: dell_powerconnect
