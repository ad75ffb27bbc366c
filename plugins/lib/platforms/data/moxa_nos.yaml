# Moxa's managed switches.
terminal:
  like: base_ios
