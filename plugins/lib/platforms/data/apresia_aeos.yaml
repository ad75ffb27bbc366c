# APRESIA AEOS.
terminal:
  like: base_ios
  enable_first: true
  setup:
    - {send: show running-config | include terminal length 0, note: {unpaged: terminal length 0}}
    - {send: terminal length 0, unless: unpaged, changes: true}
