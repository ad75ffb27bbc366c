# KEYMILE NOS.
terminal:
  like: base_ios
  login_errors: Login incorrect
  save: write mem
