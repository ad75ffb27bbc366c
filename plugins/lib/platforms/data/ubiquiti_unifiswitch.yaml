# Ubiquiti's UniFi switches.
terminal:
  like: ubiquiti_edgeswitch
  modes:
    shell:
      prompt: '^[^\s()]+# ?\Z'
      to: {exec: telnet localhost}
  logout: [exit, exit]
