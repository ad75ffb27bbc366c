# NVIDIA Onyx, formerly Mellanox MLNX-OS.
terminal:
  like: base_ios
  pager: '^\s*lines \d+-\d+(?:/\d+)?(?: \(END\))? ?\Z'
  setup: no cli session paging enable
  config_enter: config term
  config_exit: exit
  doubts: '(?m)^%.*'
  save: configuration write
  save_in: config
  leave_after: save
