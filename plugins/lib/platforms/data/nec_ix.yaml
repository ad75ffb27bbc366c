# NEC UNIVERGE IX.
terminal:
  like: base_plain
  telnet_enter: "\r"
  setup:
    - svintr-config
    - {send: [configure, terminal length 0, configure, exit], in: config}
  config_enter: [svintr-config, configure]
  config_exit: [configure, exit]
  config_prompt: '\)# ?\Z'
  more_errors: '(?m)^% .* -- (?:Invalid|Ambiguous|Incomplete) command.*'
  save: write memory
  save_in: config
