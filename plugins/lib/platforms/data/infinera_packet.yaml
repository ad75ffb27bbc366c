# Infinera's packet switches.
terminal:
  like: base_ios
  enable_first: true
  setup: terminal more off
