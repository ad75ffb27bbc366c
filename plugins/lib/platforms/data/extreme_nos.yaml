# Extreme Network OS, on the VDX.
terminal:
  like: base_ios
  enable: ''
  save_confirm: 'y'
