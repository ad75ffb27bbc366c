‚¦format¤data¦beforeÙ¦hostname r1
bgp no-rib
no service integrated-vtysh-config
password vty-sesame-3Kp
enable password enable-sesame-9Zr
ip prefix-list UNCONFIRMED seq 5 permit 10.0.0.0/8