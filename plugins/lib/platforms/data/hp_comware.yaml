# HPE and H3C Comware.
terminal:
  like: base_plain
  prompt: '^(?:RBM_\w)?[<\[](?P<name>[^\s<>\[\]-]+)[^<>\[\]]{0,200}[>\]] ?\Z'
  login:
    - {at: '(?i)\bpress\b.* to continue.{0,40}\s*\Z', send: ''}
  setup: screen-length disable
  logout: quit
  config_enter: system-view
  config_exit: return
  config_prompt: '\] ?\Z'
  save: save force
  textfsm: hp_comware
