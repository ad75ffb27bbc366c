terminal:
  like: raisecom_roap
