# Endace probes.
terminal:
  like: base_ios
  setup: no cli session paging enable
  config_enter: conf t
  config_exit: exit
  answers:
    'to enter configuration mode anyway.*\Z': 'YES'
  doubts: '(?m)^%.*'
  save: configuration write
  save_in: config
