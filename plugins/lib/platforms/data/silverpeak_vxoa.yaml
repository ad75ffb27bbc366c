# Silver Peak VXOA.
terminal:
  like: base_ios
  enter: "\r"
  telnet_enter: "\r"
  enable_first: true
  setup: no cli session paging enable
  config_exit: exit
  doubts: '(?m)^%.*'
