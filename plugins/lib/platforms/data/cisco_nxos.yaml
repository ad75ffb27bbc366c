# Cisco NX-OS.
terminal:
  like: cisco_ios
  rules: cisco_nxos
  errors: >-
    (?im)^ *(?:%+ ?(?:invalid|incomplete|ambiguous|unknown|unrecognized|error|bad |duplicate|cannot|can't|unable|failed|permission denied|[^\n]*\bnot (?:allowed|supported|permitted))|error:|command rejected|command authorization failed|invalid |syntax error|duplicate sequence number|cannot apply|user not present|password is weak|configuration not allowed|no corresponding [^\n]* configured|[^%\n]*\bfailed!).*
  save: copy running-config startup-config
  saved: '\A(?![\s\S]*(?:[Ff]ailed|[Ee]rror|aborted))[\s\S]*Copy complete'
  textfsm: cisco_nxos

config:
  like: ios_family
  actions: [checkp|oint]
  interfaces: [ethernet, loopback, port-channel, vlan, mgmt, tunnel, nve, 'null']
  blocks:
    banner *: delimiter
  sections:
    - vrf context
    - vlan 1*|2*|3*|4*|5*|6*|7*|8*|9*
    - ip access-list *
    - vpc domain
    - role name
    - vdc
    - evpn
    - monitor session
    - scheduler job name
    - configure maintenance profile
  jobs: [scheduler job name]
  subsections:
    - router > neighbor|vrf|template
    - vrf > neighbor
    - neighbor > address-family
    - template > address-family
    - interface > hsrp|vrrp N

  single:
    - username * password|sshkey|passphrase
    - snmp-server user *
    - interface > ip address
    - interface > vrf member
    - interface > ip router ospf
    - interface > ip port access-group _ in
    - interface > udld
    - ip|ipv6 route IP * [IP]
    - spanning-tree port type
    - neighbor > remote-as|update-source|password|ebgp-multihop|local-as|timers|inherit
    - template > remote-as|update-source|password|ebgp-multihop|local-as|timers
    - address-family > route-map|prefix-list|filter-list _ in|out
    - address-family > maximum-prefix|soft-reconfiguration
    - hsrp > priority|timers|authentication
    - hsrp > ip _ $
    - vpc > role|system-priority|peer-keepalive
    - ntp server|peer *
    - ntp source|source-interface
    - logging server *
    - logging level *
    - logging console|monitor|logfile|source-interface|timestamp
    - ip tftp|telnet|tacacs|radius source-interface
    - tacacs-server|radius-server key|timeout
    - aaa authentication login default|console
    - port-channel load-balance
    - power redundancy-mode
    - mac address-table aging-time
    - hardware access-list tcam region *
    - cli alias name *
    - session-limit
    - vn-segment
    - switchname
  exclusive:
    - ip|ipv6 prefix-list * seq N
  negations:
    username * password: no {key}
    line vty > session-limit: session-limit 32
    address-family > maximum-paths ibgp: default {key}
    address-family > send-community $: [default send-community, no send-community]
    interface > ip ospf bfd|passive-interface: ['default {key}', 'no {key}']
    interface > no ip ospf passive-interface: default ip ospf passive-interface
  clears:
    interface > [no] vrf member: [ip|ipv6 address, ip router|ospf, hsrp]
    interface > switchport $: [ip|ipv6 address]
    interface > no switchport $: [switchport *]
    '> no feature bgp': [router bgp]
    '> no feature ospf': [router ospf, ip ospf, ip router ospf]
    '> no feature ospfv3': [router ospfv3, ospfv3, ipv6 router ospfv3]
    '> no feature eigrp': [router eigrp, ip|ipv6 router eigrp]
    '> no feature isis': [router isis, isis, ip|ipv6 router isis]
    '> no feature interface-vlan': [interface Vlan*]
    '> no feature hsrp': [hsrp]
    '> no feature vrrp': [vrrp]
    '> no feature vpc': [vpc]
    '> no feature lacp': [lacp, channel-group ... active|passive]
    '> no feature pim': [ip pim]
    '> no feature bfd': ['... bfd']
    '> no feature dhcp': [ip|ipv6 dhcp]
    '> no feature tacacs+': [tacacs-server, aaa group server tacacs+]
  takes:
    '> no feature': ['*']
  brings:
    interface > channel-group: ['> interface port-channel*']
    '> feature interface-vlan': ['> interface Vlan1 $']
  guards:
    ip access-list: 1 permit ip any any
    ipv6 access-list: 1 permit ipv6 any any

  defaults:
    - interface > shutdown
    - interface > switchport $
    - interface > switchport mode access
    - interface > switchport access vlan 1 $
    - interface > switchport trunk native vlan 1 $
    - interface > mtu 1500
    - feature ssh $
  # It depends on the kind of port, and on the switch.
  varying:
    interface > [no] shutdown: '*'
    interface > switchport $: '*'
  filled:
    - '> vlan 1 $'
    - '> vdc'
    - '> boot'
    - '> rmon event'
    - '> copp profile'
    - '> snmp-server user'
    - '> vrf context management'
    - '> interface Vlan1 $'
    - '> line console|vty'
  named: [vlan N $, feature * $, vrf context * $]
  rewritten: [snmp-server user]
  hidden:
    - crypto key * *
    - ssh key *
    - key config-key
    - license
    - vtp password
  first:
    - interface > switchport $
    - interface > vrf member
    - interface > encapsulation
    - neighbor > remote-as
    - router > template
    - '> feature'
    - '> role name'
  ports: [interface Ethernet*|mgmt*]
  access_lists: ['ip|ipv6|mac access-list * $']
  sequenced: ['ip|ipv6 prefix-list *', 'ip community-list standard|expanded *', ip as-path access-list *]
  folded: ['> vlan']
  members: [switchport trunk allowed vlan]
  word_lists:
    - route-map > match ip|ipv6 address prefix-list
    - route-map > match as-path|interface|tag
  accounts: ['> username * password']
