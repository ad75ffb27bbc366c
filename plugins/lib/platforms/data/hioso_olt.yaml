# HiOSO OLTs.
terminal:
  like: base_ios
  login_enter: "\r\n"
  login:
    - {at: 'Change now.*\Z', send: 'N'}
    - {at: 'Please choose.*\Z', send: '1'}
  enable_first: true
  logout: quit
  config_exit: exit
  save: write file
