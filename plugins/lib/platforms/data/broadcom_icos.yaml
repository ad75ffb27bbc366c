# Broadcom ICOS and EFOS.
terminal:
  like: base_fastpath
  save: write memory
  save_confirm: 'y'
  textfsm: broadcom_icos
