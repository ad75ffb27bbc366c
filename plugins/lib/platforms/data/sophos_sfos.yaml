# Sophos SFOS. The login takes the item Device Console of its menu.
terminal:
  like: base_plain
  login:
    - {at: 'Select Menu Number.*\Z', send: '4'}
  logout: exit
