# Ruijie RGOS.
terminal:
  like: base_ios
  login:
    - {at: 'Do you want to change the password.*\Z', send: 'n'}
  enable_first: true
  setup: [terminal width 256, terminal length 0]
  save: write
