# A Unix shell. Its config mode is root's shell.
terminal:
  like: generic
  prompt: '(?:\A|[^#$])[$#] ?\Z'
  enable: sudo -s
  enable_at_login: false
  disable: exit
  config_exit: exit
  config_exit_check: echo $SUDO_USER
  config_prompt: '# ?\Z'
  errors: '(?m)^.*: (?:command )?not found$'
  textfsm: linux
