# RAD ETX.
terminal:
  like: base_plain
  prompt: '^(?P<name>[^\s#$>]+).{0,200}[#$] ?\Z'
  setup: config term length 0
  config_enter: config
  config_exit: exit all
  config_prompt: '>config'
  more_errors: '(?m)^# cli error:.*'
  save: admin save
