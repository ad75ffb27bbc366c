terminal:
  like: ubiquiti_edgeswitch
