# Nokia ISAM.
terminal:
  like: base_plain
  prompt: '^\*?(?P<name>[^\s#$>]+).{0,200}[#$] ?\Z'
  setup: [environment mode batch, exit]
  logout: logout
  config_enter: configure
  config_exit: exit all
  config_prompt: '>configure'
  more_errors: '(?m)^ *command is not complete.*'
  save: admin save
