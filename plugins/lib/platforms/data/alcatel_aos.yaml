# Alcatel-Lucent Enterprise AOS 6, 7 and 8.
terminal:
  like: base_plain
  logout: exit
  save: write memory flash-synchro
  textfsm: alcatel_aos
