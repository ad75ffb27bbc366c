# Ericsson MINI-LINK 66.
terminal:
  like: base_ios
  ssh_user: cli
  second_login: true
  login_errors: '(?i)\bbusy\b'
  setup: ''
  enable: ''
  config_enter: config
  config_exit: exit
  save: write
