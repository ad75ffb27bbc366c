# WatchGuard Fireware.
terminal:
  like: base_plain
  login:
    - {at: 'accept the Logon Disclaimer.*\(yes or no\)\? ?\Z', send: 'yes'}
  config_enter: configure
  config_exit: exit
  config_prompt: '\)# ?\Z'
  saves_itself: true
  textfsm: watchguard_firebox
