terminal:
  like: mellanox_mlnxos
