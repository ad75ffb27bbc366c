# QCT QuantaMesh.
terminal:
  like: base_fastpath
  enable_first: false
  setup: no pager
  disable: disable
  config_exit: end
