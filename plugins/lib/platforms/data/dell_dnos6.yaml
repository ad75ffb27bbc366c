terminal:
  like: dell_os6
