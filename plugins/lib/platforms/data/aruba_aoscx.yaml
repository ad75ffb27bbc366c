# Aruba AOS-CX.
terminal:
  like: base_ios
  enter: "\r"
  telnet_enter: "\r"
  login:
    - {at: 'Press any key to continue\s*\Z', send: ''}
  setup: no page
  config_enter: configure term
  more_errors: "(?m)^.*\\bdoesn't exist.*"
  textfsm: aruba_aoscx
