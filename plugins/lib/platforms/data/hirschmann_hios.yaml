# Hirschmann HiOS.
terminal:
  like: base_ios
  setup: cli numlines 0
  config_prompt: '(?:\) ?|^[^(]+)\(.*\)# ?\Z'
  save: save
