terminal:
  like: cisco_s300
