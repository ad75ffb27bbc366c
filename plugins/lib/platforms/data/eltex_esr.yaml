# Eltex ESR. Its candidate outlasts config mode, and all users share it.
terminal:
  like: eltex
  config_enter: configure
  commit: commit
  commit_in: enable
  commit_errors: Can't commit configuration
