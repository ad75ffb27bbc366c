# LANCOM LCOS SX 4.
terminal:
  like: base_ios
  logout: logout
