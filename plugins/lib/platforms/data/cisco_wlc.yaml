# Cisco AireOS. Its commands of config start with the word config.
terminal:
  like: base_plain
  second_login: true
  setup: config paging disable
  logout:
    - config paging enable
    - logout
    - {send: 'n', at: 'save them now\?.*\Z'}
  config_enter: config
  config_exit: exit
  config_prompt: 'config> ?\Z'
  push_outside_config: true
  stay_in_config: true
  more_errors: '(?im)^ *(?:incorrect (?:usage|input)|request failed).*'
  save: save config
  save_confirm: 'y'
  textfsm: cisco_wlc_ssh
