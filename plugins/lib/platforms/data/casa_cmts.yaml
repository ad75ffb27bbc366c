# Casa Systems CMTS.
terminal:
  like: base_ios
  setup: page-off
  enable: ''
  config_enter: config
  config_exit: {press: "\x1a\n"}
