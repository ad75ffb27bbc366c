# Juniper ScreenOS.
terminal:
  like: base_plain
  login:
    - {at: 'Accept this.*\Z', press: 'y'}
  setup: {send: set console page 0, changes: true}
  more_errors: '(?m)^ *(?:\^-+|Failed command).*'
  save: save config
  textfsm: juniper_screenos
