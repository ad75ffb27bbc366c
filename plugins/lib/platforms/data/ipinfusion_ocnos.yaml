# IP Infusion OcNOS.
terminal:
  like: base_ios
  enter: "\r"
  telnet_enter: "\r"
  setup: [terminal length 0, terminal no monitor]
  stay_in_config: true
  commit: commit
  commit_options:
    confirm: confirmed
    confirm_delay: {adds: 'timeout {}', takes: '^\d+\Z', needs: confirm}
    comment: {adds: 'description {}', takes: '^[^;|>]*\Z'}
  commit_errors: Failed to commit
  abort: abort transaction
  save: write
  save_in: here
  textfsm: ipinfusion_ocnos
