# Eltex MES.
terminal:
  like: base_ios
  setup: terminal datadump
  save: ''
  textfsm: eltex
