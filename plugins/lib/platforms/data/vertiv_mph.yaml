# Vertiv MPH power units.
terminal:
  like: base_plain
  logout: logout
  save: save
