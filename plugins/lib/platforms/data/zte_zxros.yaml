# ZTE ZXROS.
terminal:
  like: base_ios
  save: write
  textfsm: zte_zxros
