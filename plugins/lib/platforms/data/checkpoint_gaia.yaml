# Check Point Gaia. Config is typed in clish, and privilege is the expert shell.
terminal:
  like: base_plain
  setup:
    - {send: set clienv rows 0, at: '> ?\Z'}
  logout:
    - {send: exit, in: enable}
    - exit
  enable: expert
  enable_at_login: false
  disable: exit
  config_from: exec
  more_errors: '(?m)^ *(?:CLINFR|NMS[A-Z]{3})\d{4} .*(?:[Ii]nvalid|[Ii]ncomplete|[Ff]ailed|lock).*'
  before_save: {send: exit, in: enable}
  save: save config
  save_in: exec
  textfsm: checkpoint_gaia
