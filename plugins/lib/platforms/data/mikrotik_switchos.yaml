terminal:
  like: mikrotik_routeros
