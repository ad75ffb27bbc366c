# CloudGenix ION.
terminal:
  like: base_plain
  width: '100'
  repaints: true
  logout: exit
