terminal:
  like: generic_termserver
