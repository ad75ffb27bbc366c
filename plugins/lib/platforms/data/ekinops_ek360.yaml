terminal:
  like: oneaccess_oneos
