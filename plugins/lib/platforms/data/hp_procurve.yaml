# HPE ProCurve, and ArubaOS-Switch.
terminal:
  like: base_ios
  login:
    - {at: 'any key to continue\s*\Z', send: ''}
  enable_first: true
  setup: [terminal width 511, no page]
  logout:
    - logout
    - {send: 'y', at: 'Do you want to log out.*\Z'}
    - {send: 'n', at: 'Do you want to save the current.*\Z'}
  more_errors: '(?m)^Module not present.*'
  save: write memory
  textfsm: hp_procurve
