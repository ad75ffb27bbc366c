# Citrix NetScaler.
terminal:
  like: base_plain
  context: '^ ?Done\Z'
  setup: set cli mode -page OFF
