# KEYMILE MileGate.
terminal:
  like: base_plain
  prompt: '^(?P<name>/|[^\s>]+)[^>]{0,200}> ?\Z'
  enter: "\r\n"
  logout: exit
  save: write mem
