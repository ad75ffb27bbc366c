# Cisco's access points with AP-COS.
terminal:
  like: base_ios
  setup: [terminal width 132, terminal length 0]
  config_enter: ''
  config_prompt: ''
