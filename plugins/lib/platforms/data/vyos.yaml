# VyOS and Vyatta.
terminal:
  like: base_plain
  prompt: '^(?P<name>[^\s:#$>]+)\S{0,200}[$#>] ?\Z'
  context: '^\[edit.*\]\s*\Z'
  setup: [set terminal width 512, set terminal length 0]
  logout: exit
  config_enter: configure
  config_exit:
    - exit
    # A plain exit is refused while there are edits. In a level of the config, it only goes to the top.
    - {send: exit discard, in: config}
  config_prompt: '# ?\Z'
  stay_in_config: true
  more_errors: '(?m)^ *(?:Set failed|Delete failed|Configuration path: .* is not valid|Need to specify the config node|.*: command not found$).*'
  commit: commit
  commit_options:
    # The command line is bash.
    comment: {adds: 'comment "{}"', takes: '^[^$`!]*\Z'}
  commit_errors: Failed to generate committed config|Commit failed|temporarily locked
  abort: exit discard
  save: save
  save_in: config
  # From 1.4 on, it saves in silence.
  saved: 'Done|\A\s*(?:\[edit.*\]\s*)?\Z'
  # Those edits would be lost as config mode is left.
  save_errors: uncommitted changes
  leave_after: save
  textfsm: vyatta_vyos
