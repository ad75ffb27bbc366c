# Asterfusion AsterNOS.
terminal:
  like: dell_sonic
  setup: terminal raw-output
  save: write
  save_confirm: 'y'
