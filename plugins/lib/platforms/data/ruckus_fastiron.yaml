# Ruckus FastIron, on the ICX.
terminal:
  like: base_ios
  enable_first: true
  setup: skip-page-display
  save: write mem
  textfsm: [ruckus_fastiron, brocade_fastiron]
