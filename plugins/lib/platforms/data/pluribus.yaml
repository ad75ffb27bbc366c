# Pluribus Netvisor.
terminal:
  like: base_plain
  setup: pager off
