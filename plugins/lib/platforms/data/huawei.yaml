# Huawei VRP.
terminal:
  like: base_plain
  prompt: '^(?:HRP_\w)?[<\[][~*]?(?P<name>[^\s<>\[\]-]+)[^<>\[\]]{0,200}[>\]] ?\Z'
  login:
    - {at: '(?:Change now|Please choose).*\Z', send: 'N'}
    # It offers to save the config, which is not for a login to decide.
    - {at: '(?is)security\srisks\sin\sthe\sconfiguration\sfile.*\[y/n\]:? ?\Z', send: 'N'}
  setup: screen-length 0 temporary
  logout: quit
  config_enter: system-view
  config_exit: return
  config_prompt: '\] ?\Z'
  save: save
  save_answers:
    'input the file name.*:\s*\Z': ''
  save_confirm: 'y'
  textfsm: huawei_vrp
