# Versa FlexVNF.
terminal:
  like: base_plain
  prompt: '^(?P<name>[^\s>%(]+)\S{0,120}[>%] ?\Z'
  context: '^(?:\[edit.*\]|\[ok\]\[.*\])\s*\Z'
  modes:
    shell:
      prompt: '^\[?\S+@.*\$ ?\Z'
      to: {exec: cli}
  setup: [set screen width 511, set screen length 0]
  config_enter: configure
  config_exit: exit configuration-mode
  config_prompt: '% ?\Z'
  # To leave it would discard a private candidate.
  stay_in_config: true
  more_errors: '(?m)^ *(?:\[error\]|Aborted: ).*'
  answers:
    '(?:uncommitted changes|Discard changes and continue).*\]\s*\Z': 'yes'
  commit: commit
  commit_options:
    check: {adds: check, excludes: [confirm, comment]}
    confirm: confirmed
    confirm_delay: {adds: '{}', takes: '^\d+\Z', needs: confirm}
    comment: comment "{}"
    and_quit: and-quit
  committed: Commit complete\.|Validation complete|commit confirmed will be automatically rolled back in
