# Cisco Small Business 200 series.
terminal:
  like: base_ios
  second_login: true
  save: write memory
  save_confirm: 'Y'
