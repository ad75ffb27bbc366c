terminal:
  like: fujitsu_sir
