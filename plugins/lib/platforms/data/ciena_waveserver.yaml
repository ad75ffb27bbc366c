# Ciena Waveserver.
terminal:
  like: ciena_saos
  textfsm: []
