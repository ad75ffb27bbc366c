# Perle IOLAN.
terminal:
  like: base_plain
  prompt: '^(?P<name>[^\s#$(]+).{0,200}[#$] ?\Z'
  pager: '^\s*(?:< Hit any key >|-+ ?More ?-+)\s*\Z'
  repaints: true
  logout: logout
  enable: admin
  save: save
  save_confirm: 'y'
