# Teldat CIT. Ctrl-P leads from any of its processes to the first.
terminal:
  like: base_plain
  prompt: '^(?:[^\s*].{0,200})?[*+>$] ?\Z'
  logout:
    - logout
    - {send: 'yes', at: 'Do you wish to end.*\Z'}
  config_enter:
    - {press: "\x10\n", at: '[^*\s] ?\Z'}
    - p 4
  config_exit: {press: "\x10\n"}
  config_prompt: '[>$] ?\Z'
  stay_in_config: true
  more_errors: '(?m)^ *CLI Error:.*'
  save: save yes
  save_in: config
