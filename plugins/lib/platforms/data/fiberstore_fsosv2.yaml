# FS FSOS 2.
terminal:
  like: base_ios
  prompt: '^(?P<name>[^\s#>_]+).{0,200}[>#] ?\Z'
  enable_first: true
  setup: [terminal width 256, terminal length 0]
  config_enter: config
  config_exit: exit
  config_prompt: 'config\S*# ?\Z'
  save: write
