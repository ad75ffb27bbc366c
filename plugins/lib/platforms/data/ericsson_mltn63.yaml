# Ericsson MINI-LINK 63.
terminal:
  like: ericsson_mltn66
  logout: quit
