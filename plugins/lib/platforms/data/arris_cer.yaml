# ARRIS CER, such as the E6000.
terminal:
  like: base_ios
  config_enter: configure
  save: write memory
