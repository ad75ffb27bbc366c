# Juniper ScreenOS.
terminal:
  like: base_plain
  login:
    - {at: 'Accept this.*\Z', press: 'y'}
  setup: set console page 0
  more_errors: '(?m)^ *(?:\^-+|Failed command).*'
  save: save config
  textfsm: juniper_screenos
