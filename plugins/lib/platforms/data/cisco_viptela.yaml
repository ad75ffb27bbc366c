# Cisco SD-WAN, formerly Viptela.
terminal:
  like: base_confd
  setup: paginate false
  config_enter: conf terminal
  textfsm: cisco_viptela
