# Yamaha's routers. Config is typed with privilege, and has no mode.
terminal:
  like: base_plain
  telnet_enter: "\n"
  setup: console lines infinity
  enable: administrator
  disable: exit
  answers:
    'Save new configuration.*\(Y/N\)\s*\Z': 'N'
  more_errors: '(?m)^エラー.*'
  save: save
  textfsm: yamaha
