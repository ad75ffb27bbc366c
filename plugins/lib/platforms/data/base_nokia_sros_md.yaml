# What nokia_sros becomes on a device with MD-CLI.
terminal:
  like: nokia_sros
  dialects: {}
  config_enter: edit-config exclusive
  config_prompt: '^[*!]*\(ex\)\['
  config_exit:
    - exit all
    - {send: discard, at: '^!?\*'}
    - quit-config
  stay_in_config: true
  before_commit: exit all
  commit: commit
  commit_in: config
  applies_at_once: false
  abort: [exit all, discard]
