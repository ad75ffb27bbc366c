# Telco Systems BiNOS.
terminal:
  like: base_ios
  enable_first: true
  save: ''
