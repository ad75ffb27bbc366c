terminal:
  like: nokia_sros
