# Extreme TierraOS.
terminal:
  like: base_ios
  enable: ''
  save: copy run flash://config-file/startup-config
