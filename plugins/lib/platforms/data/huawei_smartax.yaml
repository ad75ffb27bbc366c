# Huawei SmartAX.
terminal:
  like: base_ios
  login:
    - {at: 'YES.NO.*\Z', send: 'yes'}
  enable_first: true
  setup: [undo smart, infoswitch cli OFF, scroll]
  logout:
    - quit
    - {send: 'y', at: 'Are you sure to log out\?.*\Z'}
  config_enter: config
  config_exit: return
  more_errors: '(?m)^ *(?:Failure:|% Parameter error).*'
  save: save
  textfsm: huawei_smartax
