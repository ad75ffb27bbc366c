# Ciena SAOS 10.
terminal:
  like: base_plain
  setup: set session more off
