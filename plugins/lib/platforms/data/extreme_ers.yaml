# Extreme ERS, formerly Avaya and Nortel.
terminal:
  like: base_ios
  second_login: true
  login:
    # These are drawn anywhere on a full screen.
    - {at: Ctrl-Y to begin, press: "\x19"}
    - {at: Press ENTER to continue, send: ''}
    - {at: 'ommand Line Interface\.\.\.', press: c}
  save: save config
  textfsm: avaya_ers
