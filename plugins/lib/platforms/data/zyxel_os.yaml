# Zyxel's switches and firewalls. The lines of a push enter config mode themselves.
terminal:
  like: base_plain
  echo_end: ^J
  logout: exit
  save: copy running-config startup-config
  textfsm: zyxel_os
