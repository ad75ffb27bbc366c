# Cisco APIC.
terminal:
  like: linux
  setup: terminal length 0
  textfsm: cisco_apic
