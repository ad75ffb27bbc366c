# Extreme WiNG.
terminal:
  like: base_ios
  setup: [terminal width 512, no page]
