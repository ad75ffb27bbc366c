# Extreme VOSS, on the VSP.
terminal:
  like: extreme_ers
  setup: terminal more disable
  more_errors: '(?m)^.*(?:Discontiguous Subnet Mask|Conflicting IP address).*'
  textfsm: avaya_vsp
