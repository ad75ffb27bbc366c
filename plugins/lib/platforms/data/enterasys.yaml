# Enterasys.
terminal:
  like: base_ios
  setup: set length 0
  # The prompt of a switch, such as sw1(su)->, takes config as it is.
  enable_prompt: '(?:#|\((?:su|rw)\)->) ?\Z'
  config_enter: {send: configure terminal, at: '# ?\Z'}
  save: ''
