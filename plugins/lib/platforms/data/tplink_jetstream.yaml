# TP-Link JetStream.
terminal:
  like: base_ios
  enter: "\r\n"
  enable: [enable, enable-admin]
  enable_first: true
  config_enter: configure
  config_exit: exit
