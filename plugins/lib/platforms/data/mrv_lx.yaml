# MRV LX console servers.
terminal:
  like: base_ios
  enable_first: true
  enable_prompt: '>> ?\Z'
  setup: no pause
  config_enter: configuration
  config_prompt: 'Conf.*>> ?\Z'
  save: save config flash
