# Accedian network interface devices.
terminal:
  like: base_plain
  prompt: '^(?P<name>[^\s:#]+)\S{0,120}[:#] ?\Z'
  logout: exit
