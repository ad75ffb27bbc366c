# Extreme SLX-OS.
terminal:
  like: extreme_nos
  textfsm: extreme_slxos
