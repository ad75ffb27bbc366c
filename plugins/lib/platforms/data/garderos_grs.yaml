# Garderos GRS.
terminal:
  like: base_ios
  prompt: '^(?P<name>[^\s#$(]+).{0,200}[#$] ?\Z'
  setup: ''
  config_enter: configuration terminal
  config_exit: exit
  accepted: '\A\s*Set\.\s*\Z'
  commit: commit
  commit_in: enable
  commit_errors: No configuration to commit
  committed: Values will be reloaded
  save: write startup-configuration
  saved: Values are persistently saved to STARTUP-CONF
