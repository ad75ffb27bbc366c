# Nokia SR Linux. The line above its prompt tells the mode.
terminal:
  like: base_plain
  context: '^--\{.*\}--\[.*\]--\s*\Z'
  mode_in_context: true
  repaints: true
  setup: [environment complete-on-space false, environment cli-engine type basic]
  config_enter: enter candidate private
  config_exit:
    - {send: discard stay, at: '^--\{[^}]*\*[^}]*candidate'}
    - enter running
  config_prompt: '^--\{[^}]*candidate'
  stay_in_config: true
  more_errors: '(?m)^Parsing error:.*'
  commit: commit stay
  # A private candidate belongs to the account, and may outlast a session.
  shared_candidate: '--\{[^}]*\*[^}]*candidate'
  abort: discard stay
  save: save startup
  save_in: here
