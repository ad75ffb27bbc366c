# LANCOM LCOS SX 5.
terminal:
  like: base_fastpath
  logout: logout
  disable: end
  config_enter: configure terminal
  config_exit: end
  save: write memory confirm
