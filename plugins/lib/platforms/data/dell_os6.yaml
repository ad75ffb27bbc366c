# Dell OS6, on the N series.
terminal:
  like: dell_powerconnect
  setup: terminal length 0
  save_confirm: 'y'
