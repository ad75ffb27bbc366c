# Allied Telesis AlliedWare Plus.
terminal:
  like: base_ios
  config_exit: exit
  answers:
    'Exit with uncommitted changes\?.*\Z': 'yes'
  textfsm: allied_telesis_awplus
