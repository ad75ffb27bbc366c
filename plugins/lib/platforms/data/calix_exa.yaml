# Calix EXA, such as the E7.
terminal:
  like: base_plain
  setup: disable session pager
