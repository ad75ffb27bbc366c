# ALAXALA AX3600S.
terminal:
  like: base_ios
  setup: set terminal pager disable
  answers:
    'exit .*without save.*\(y/n\):?\s*\Z': 'y'
  save: write
  save_in: config
  leave_after: save
