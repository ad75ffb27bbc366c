terminal:
  like: generic
  prompt: '(?:\A|[^#$])[$#] ?\Z'
  enable: sudo -s
  enable_at_login: false
  disable: exit
  config_exit: exit
  config_prompt: '# ?\Z'
  errors: '(?m)^.*: (?:command )?not found$'
  textfsm: linux
