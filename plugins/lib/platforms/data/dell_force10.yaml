# Dell OS9, formerly Force10 FTOS.
terminal:
  like: base_ios
  login:
    - {at: '\by/n\b.{0,10}\Z', send: 'y'}
  save: write memory
  textfsm: dell_force10
