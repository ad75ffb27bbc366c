terminal:
  like: linux
  textfsm: [edgecore, linux]
