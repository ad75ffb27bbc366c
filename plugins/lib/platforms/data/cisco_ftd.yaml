# Cisco Firepower Threat Defense. Privilege is the diagnostic command line.
terminal:
  like: base_plain
  retypes: true
  logout: {send: exit, at: '^> ?\Z'}
  enable:
    - system support diagnostic-cli
    - {send: enable, at: '> ?\Z'}
  enable_at_login: false
  disable: {press: "\x01d\n"}
  config_refusal: this platform is configured through its manager, and not on its command line
  textfsm: cisco_ftd
