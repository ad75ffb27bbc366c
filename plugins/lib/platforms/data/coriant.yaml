# Coriant.
terminal:
  like: base_plain
  prompt: '^(?P<name>[^\s:>]+).{0,120}[:>] ?\Z'
  logout: exit
