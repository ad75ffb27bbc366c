# Palo Alto Networks PAN-OS. All users share its candidate.
terminal:
  like: base_plain
  context: '^\[edit.*\]\s*\Z'
  pager: '^\s*lines \d+-\d+(?:/\d+)?(?: \(END\))? ?\Z'
  ssh_consent: Do you accept
  setup: [set cli scripting-mode on, set cli terminal width 500, set cli pager off]
  logout: exit
  config_enter: configure
  config_exit: exit
  config_prompt: '# ?\Z'
  more_errors: '(?m)^ *(?:Server error|Validation Error:).*'
  commit: commit
  commit_options:
    comment: description "{}"
    force: force
    partial: {adds: partial, ends: excluded}
    vsys: {adds: '{}', takes: '^[\w -]+\Z', needs: partial}
    device_and_network: {adds: device-and-network, needs: partial}
    policy_and_objects: {adds: policy-and-objects, needs: partial}
    no_vsys: {adds: no-vsys, needs: partial}
  commit_errors: '(?i)commit failed'
  committed: '(?i)configuration committed successfully|there are no changes to commit'
  candidate_check: check pending-changes
  # Any answer but a plain no.
  shared_candidate: '(?m)\A(?![\s\S]*^no *$)'
  abort: revert config
  leave_after: commit
  textfsm: paloalto_panos
