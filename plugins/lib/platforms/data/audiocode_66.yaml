# AudioCodes 6.6.
terminal:
  like: audiocode_72
  setup:
    - {send: config system, changes: true}
    - {send: [cli-terminal, set window-height 0, exit, exit], in: config, changes: true}
  logout:
    - {send: config system, changes: true}
    - {send: [cli-terminal, set window-height 100, exit, exit], in: config, changes: true}
    - exit
