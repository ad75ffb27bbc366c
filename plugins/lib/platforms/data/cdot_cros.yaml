# C-DOT CROS.
terminal:
  like: base_confd
  prompt: '^(?P<name>[^\s#$(]+).{0,200}[#$] ?\Z'
  setup: [complete-on-space false, screen-width 511, screen-length 0]
  commit_options:
    comment: comment "{}"
  committed: Commit complete|No modifications to commit
  notices: '% No modifications to commit'
  leave_after: commit
  save: copy running-config startup-config
  save_in: here
