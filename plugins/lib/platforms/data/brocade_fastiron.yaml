terminal:
  like: ruckus_fastiron
  textfsm: [brocade_fastiron, ruckus_fastiron]
