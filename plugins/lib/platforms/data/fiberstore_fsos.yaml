# FS FSOS.
terminal:
  like: base_ios
  second_login: true
  login_errors: '% Authentication Failed'
  enable: ''
  config_enter: config
