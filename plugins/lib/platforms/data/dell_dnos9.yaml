terminal:
  like: dell_force10
