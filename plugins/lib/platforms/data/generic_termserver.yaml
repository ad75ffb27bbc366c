# A terminal server. Nothing is typed at the login, so that a job can find its own way.
terminal:
  like: generic
  skip_login: true
