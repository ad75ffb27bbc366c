# Ericsson IPOS.
terminal:
  like: base_ios
  prompt: '^(?:\[\S+?\])?(?P<name>[^\s#>(]+).{0,200}[>#] ?\Z'
  setup: [terminal width 512, terminal length 0]
  logout: ''
  enable: enable 15
  config_enter: configure
  stay_in_config: true
  more_errors: '(?m)^ *Aborted: .*'
  commit: commit
  commit_options:
    confirm: confirmed
    confirm_delay: {adds: '{}', takes: '^\d+\Z', needs: confirm}
    comment: comment "{}"
  committed: Transaction committed|Commit confirmed ,it will be rolled back within
  leave_after: commit
  abort: abort
  save: save config
  # To leave config mode would commit.
  save_in: here
  save_confirm: 'yes'
  textfsm: ericsson_ipos
