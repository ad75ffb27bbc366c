terminal:
  like: juniper_junos
