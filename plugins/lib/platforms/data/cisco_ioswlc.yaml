terminal:
  like: cisco_ios
