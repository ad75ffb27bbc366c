# ADVA FSP 150 with the F2 command line.
terminal:
  like: base_plain
  prompt: '^(?P<name>\w*).{0,200}--> ?\Z'
  enter: "\r\n"
  login:
    - {at: 'Do you wish to continue \[Y\|N\]--> ?\Z', send: 'y'}
  logout: logout
