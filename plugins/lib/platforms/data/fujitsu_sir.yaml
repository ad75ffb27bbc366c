# Fsas Si-R, formerly Fujitsu.
terminal:
  like: base_ios
  setup: terminal pager disable
  logout: ''
  enable: admin
  disable: exit
  config_enter: configure
  more_errors: '(?m)^<ERROR>.*'
  save: commit
  save_in: here
  textfsm: fsas_sir
