terminal:
  like: cisco_ios
  textfsm: [cisco_xe, cisco_ios]
