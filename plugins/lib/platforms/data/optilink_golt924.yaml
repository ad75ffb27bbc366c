# Optilink GOLT 924.
terminal:
  like: base_ios
  setup: ''
  disable: exit
