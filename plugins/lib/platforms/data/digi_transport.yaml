# Digi TransPort.
terminal:
  like: base_plain
  enter: "\r\n"
  setup: terminal length 0
  logout: exit
  save: config 0 save
