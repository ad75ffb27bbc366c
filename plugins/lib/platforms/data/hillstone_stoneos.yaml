# Hillstone StoneOS.
terminal:
  like: base_ios
  enable: ''
  config_enter: configure
  more_errors: '(?m)^ *\^-+.*'
  save: save all
  save_confirm: 'y'
