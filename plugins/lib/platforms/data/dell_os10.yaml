# Dell OS10.
terminal:
  like: base_ios
  save: copy running-configuration startup-configuration
