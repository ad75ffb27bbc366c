# Raisecom ROAP.
terminal:
  like: base_ios
  login_enter: "\r\n"
  second_login: true
  enable_first: true
  setup: terminal page-break disable
  save: write startup-config
