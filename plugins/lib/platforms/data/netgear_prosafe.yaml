# NETGEAR ProSAFE.
terminal:
  like: base_fastpath
  enter: "\r"
  telnet_enter: "\r"
  disable: disable
  save: write memory confirm
