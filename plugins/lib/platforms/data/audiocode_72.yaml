# AudioCodes 7.2 and later.
terminal:
  like: base_ios
  enter: "\r"
  telnet_enter: "\r"
  enable_first: true
  setup:
    - {send: config system, changes: true}
    - {send: [cli-settings, window-height 0, exit, exit], in: config, changes: true}
  logout:
    - {send: config system, changes: true}
    - {send: [cli-settings, window-height automatic, exit, exit], in: config, changes: true}
    - exit
  config_enter: ''
  config_refusal: name the part to configure with config_mode_command, such as 'configure system' or 'configure voip'
  config_exit: exit
  save: write
