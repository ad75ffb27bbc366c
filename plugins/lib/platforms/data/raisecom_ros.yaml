# Raisecom ROS.
terminal:
  like: raisecom_roap
  config_enter: config
  save: write
