# IIJ SEIL.
terminal:
  like: base_plain
  telnet_enter: "\n"
  setup: [environment pager off, environment terminal column 511]
  save: save-to flashrom
