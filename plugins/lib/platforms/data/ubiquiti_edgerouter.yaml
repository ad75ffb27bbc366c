# Ubiquiti EdgeOS.
terminal:
  like: vyos
  setup: [terminal width 512, terminal length 0]
  leave_after: []
  textfsm: ubiquiti_edgerouter
