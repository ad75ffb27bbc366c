# bintec BOSS.
terminal:
  like: base_plain
  logout: exit
  save: cmd=save
