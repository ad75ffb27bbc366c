# Maipu.
terminal:
  like: base_ios
  enable_first: true
  setup: more off
  save: write
