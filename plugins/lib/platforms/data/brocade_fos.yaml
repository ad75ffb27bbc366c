# Brocade Fabric OS.
terminal:
  like: base_plain
  enter: "\r"
  telnet_enter: "\r"
  logout: exit
  more_errors: '(?m)^.*: command not found$'
