# A command line in the manner of IOS, without the messages that only IOS has.
terminal:
  like: base_plain
  login:
    - {at: 'initial configuration dialog\? \[yes/no\]: ?\Z', send: 'no'}
    - {at: 'Press RETURN to get started[.!]?\s*\Z', send: ''}
  setup: terminal length 0
  logout: exit
  enable: enable
  disable: disable
  config_enter: configure terminal
  config_exit: end
  config_prompt: '\)\*? ?# ?\Z'
  answers:
    '\[confirm\]\s*\Z': ''
    'Destination filename \[.*\]\?\s*\Z': ''
  save: copy running-config startup-config
