# Broadcom's FASTPATH, whose prompts are (name) # and (name) (Config)#.
terminal:
  like: base_ios
  enable_first: true
  disable: exit
  config_enter: configure
  config_exit: exit
  config_prompt: '(?:\) ?|^[^(]+)\([^()]*\) ?# ?\Z'
  more_errors: '(?m)^ *An invalid .*'
