# Smartoptics DWDM.
terminal:
  like: base_plain
  setup: terminal length 0
