# NetApp ONTAP. Its config mode is the diagnostic level of privilege.
terminal:
  like: base_plain
  setup: rows 0
  config_enter: set -privilege diagnostic -confirmations off
  config_exit: set -privilege admin -confirmations off
  config_prompt: '\*> ?\Z'
