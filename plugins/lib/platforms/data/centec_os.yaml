# Centec OS.
terminal:
  like: base_ios
  save: write
