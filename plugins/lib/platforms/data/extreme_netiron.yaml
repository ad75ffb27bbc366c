# Extreme NetIron, formerly Brocade and Foundry.
terminal:
  like: base_ios
  setup: skip-page-display
  save: write memory
  textfsm: brocade_netiron
