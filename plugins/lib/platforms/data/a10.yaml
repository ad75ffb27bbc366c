# A10 ACOS.
terminal:
  like: base_ios
  enable_first: true
  config_prompt: '\(config[^()]*\)(?:\(NOLICENSE\))?# ?\Z'
  save: write memory
