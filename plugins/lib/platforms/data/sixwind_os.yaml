# 6WIND's routers.
terminal:
  like: base_plain
  logout: exit
  config_enter: edit running
  config_exit: exit
  config_prompt: '# ?\Z'
  commit: commit
  commit_errors: Failed to generate committed config
  leave_after: commit
  save: copy running startup
  save_in: here
  save_confirm: 'y'
