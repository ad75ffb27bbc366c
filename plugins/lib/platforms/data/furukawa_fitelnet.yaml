# Furukawa FITELnet.
terminal:
  like: base_ios
  prompt: '^(?P<name>[^\s#>(]*)(?:\([^()]*\))?[>#] ?\Z'
  repaints: true
  enable_first: true
  setup: no more
  more_errors: '(?m)^(?:<ERROR>|.*Another processing is executing).*'
  commit: commit
  commit_in: here
  commit_answers:
    '(?:onfirm|\[y/[nN]\]).{0,40}\Z': 'y'
  commit_errors: '(?i)(?:error|failed).*\n'
  save: save
  save_confirm: 'y'
