# Huawei SmartAX, in its mode for machines.
terminal:
  like: huawei_smartax
  setup:
    - {send: [undo smart, infoswitch cli OFF, scroll, config]}
    - {send: [mmi-mode enable, return], in: config}
