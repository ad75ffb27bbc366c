# Adtran AOS.
terminal:
  like: base_ios
  setup: [terminal length 0, terminal width 132]
  enable_again: Falling back
  config_enter: config term
