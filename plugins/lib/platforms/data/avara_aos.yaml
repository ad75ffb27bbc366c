# Avara AOS. Privilege is its edit mode.
terminal:
  like: base_plain
  prompt: '^(?P<name>[^\s*%]+).{0,120} % ?\Z'
  logout: exit
  enable: enable
  enable_prompt: '\* % ?\Z'
  enable_at_login: false
  disable: disable
  config_prompt: '\* % ?\Z'
  config_exit: disable
  stay_in_config: true
  before_save: apply
  save: save flash
  save_in: config
