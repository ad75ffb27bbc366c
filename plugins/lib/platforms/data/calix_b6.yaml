# Calix B6.
terminal:
  like: base_ios
  enter: "\r\n"
  second_login: true
  setup: [terminal width 511, terminal length 0]
  save: copy run start
