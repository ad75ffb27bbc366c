# Cisco Small Business 300 series, and CBS.
terminal:
  like: cisco_s200
  setup: [terminal width 511, terminal datadump]
  textfsm: cisco_s300
