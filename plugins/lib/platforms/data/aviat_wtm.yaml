# Aviat WTM radios.
terminal:
  like: base_confd
  setup:
    - {send: config, changes: true}
    - {send: [session paginate false, commit, end], in: config, changes: true}
  # To leave config mode fails, and does not lose the edits.
  answers:
    'Uncommitted changes found.*\]\s*\Z': CANCEL
