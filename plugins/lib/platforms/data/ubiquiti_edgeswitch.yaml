# Ubiquiti EdgeSwitch.
terminal:
  like: base_fastpath
  save: write memory
  save_confirm: 'y'
  textfsm: ubiquiti_edgeswitch
