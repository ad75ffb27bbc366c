# The line rules that IOS, NX-OS, EOS and FRR share. Each of those files comes before this one.
config:
  noise: [Building configuration..., ntp clock-period, '> version']
  headers: [Current configuration, 'Current configuration:']
  actions: [ab|ort, bas|h, cle|ar, comm|it, conf|igure, copy, del|ete, do, do-|exec, era|se, relo|ad, roll|back, wr|ite]

  sections:
    - interface
    - router
    - route-map
    - line
    - key chain
    - class-map
    - policy-map
    - control-plane
    - aaa group server
    - ip access-list standard|extended *
    - ipv6|mac access-list
  subsections:
    - router > address-family
    - vrf > address-family
    - policy-map > class
    - key chain > key N
  global:
    - access-list
    - aaa
    - banner
    - enable
    - feature
    - hostname
    - username
    - ip|ipv6 prefix-list|route|name-server
    - ip community-list|extcommunity-list|as-path|domain-name|domain
    - logging host|buffered|console|trap|source-interface
    - ntp server|peer|source
    - snmp-server
    - tacacs-server|radius-server

  multiple:
    - ip address ... secondary
    - ip helper-address|name-server|host
    - logging host|IP
    - snmp-server host|enable|view|group
    - tacacs-server|radius-server host
    - route-target
  single:
    - hostname
    - description
    - name
    - mtu
    - speed
    - duplex
    - bandwidth
    - delay
    - load-interval
    - encapsulation
    - exec-timeout
    - router-id
    - cluster-id
    - default-metric
    - continue
    - bgp router-id|cluster-id
    - timers bgp
    - maximum-paths [ibgp|eibgp]
    - distance [bgp|ospf]
    - auto-cost
    - default-information originate
    - redistribute ospf|ospfv3|eigrp|isis|bgp *
    - redistribute *
    - network IP mask IP
    - address-family > network IP
    - aggregate-address IP [IP]
    - access-class _ in|out
    - ipv6 access-class _ in|out
    - ip access-group _ in|out
    - ip mtu
    - ip ospf cost|priority|network|hello-interval|dead-interval|retransmit-interval|authentication-key
    - ip domain-name
    - ip|ipv6 prefix-list * description
    - neighbor * remote-as|description|update-source|password|local-as|ebgp-multihop|weight|ttl-security
    - neighbor * maximum-prefix|allowas-in|default-originate|advertisement-interval|shutdown|unsuppress-map
    - neighbor * timers [connect|delayopen]
    - neighbor * route-map|prefix-list|filter-list|distribute-list _ in|out
    - route-map * _ N
    - route-map > match metric|local-preference|origin|peer
    - route-map > set local-preference|metric|metric-type|weight|origin|tag|community|comm-list|distance
    - route-map > set as-path prepend|exclude
    - route-map > set ip next-hop
    - snmp-server location|contact|chassis-id
    - switchport mode
    - switchport access|voice vlan
    - switchport trunk native|allowed vlan
    - switchport trunk encapsulation
    - spanning-tree mode|cost|port-priority|bpduguard|bpdufilter|guard|link-type
    - spanning-tree vlan * priority
    - storm-control * level
    - clock timezone|summer-time
    - banner *
  exclusive:
    - '> router bgp _ $'
    - channel-group
    - service-policy input|output
    - ip ospf message-digest-key N
    - neighbor * peer-group _
  negations:
    description: no description
    banner *: no {key}

  subjects: [neighbor *]
  owners:
    - neighbor * remote-as
    - neighbor * peer-group

  defaults:
    - no shutdown
    - no description
    - no neighbor * shutdown|description
  filled: [hostname]
  named:
    - access-list * $
    - ip access-list [standard|extended] * $
    - ipv6|mac access-list * $
    - ip|ipv6 prefix-list * $
    - neighbor * $
    - ntp server * $
    - route-map * $
    - snmp-server community * $
    - username * $
  always_shown:
    - hostname
    - ip|ipv6 route IP
    - ip address IP
    - ntp server IP
  inert:
    - description|name|shutdown|mtu|bandwidth|load-interval
    - ip helper-address
    - switchport trunk allowed vlan
    - neighbor * description|shutdown
    - ip|ipv6 prefix-list
  implicit: ['router bgp > address-family ipv4 [unicast] $']
  ordered: ['> boot system', aaa group server > server|server-private, policy-map > class]
  hashed: ['... password|secret 4|5|7|8|9|sha512 *']
  rewritten: [... password|secret|key|key-string|authentication-key|message-digest-key|md5]
  transient: ['ip|ipv6 access-list resequence', resequence, interface range]
  masked: ['... <removed>|<hidden>|<redacted>|********']

  first:
    - '> vrf'
    - '> vlan'
    - '> key chain'
    - '> access-list'
    - '> ip|ipv6|mac access-list'
    - '> ip|ipv6 prefix-list'
    - '> ip|bgp community-list|extcommunity-list|large-community-list|as-path'
    - '> class-map'
    - '> policy-map'
    - '> route-map'
    - '> username'
    - '> interface'
    - neighbor * peer-group $
    - neighbor * remote-as|interface
    - neighbor * peer-group *
    - route-map > match
  definitions:
    - '> access-list *'
    - '> ip access-list [standard|extended] *'
    - '> ipv6|mac access-list *'
    - '> ip|ipv6 prefix-list *'
    - '> ip|bgp community-list|extcommunity-list|large-community-list [standard|expanded] *'
    - '> ip|bgp as-path access-list *'
    - '> route-map *'
    - '> vrf [definition|context|instance] *'
    - '> key chain *'
    - '> aaa group server * *'
    - '> tacacs|radius server *'
    - '> class-map [type *] [match-any|match-all] *'
    - '> policy-map [type *] *'
    - '> object-group [ip|ipv6] * *'
    - '> interface *'
    - '> vlan *'
  units: [route-map, class-map, policy-map > class, 'router > neighbor * $', router > template]
  uses:
    ip|bgp as-path access-list N: [match as-path, '... filter-list']
    ip|bgp community-list|extcommunity-list N: [match community|extcommunity, set comm-list]
    interface Port-channel*|Port-Channel*|port-channel*: [channel-group]
    vlan: ['... vlan', 'interface Vlan*', encapsulation]
    access-list: ['... access|access-group|access-class|address|list|distribute-list|acl|RO|RW|ro|rw']
    ip access-list standard|extended N: ['... access|access-group|access-class|address|list|distribute-list|acl|RO|RW|ro|rw']
  disables: [shutdown, neighbor * shutdown]
  permanent: [line con|console|aux|vty, control-plane, class class-default]
  routes: ['ip|ipv6 route [vrf *]']
  discards: ['ip|ipv6 route ... Null0|null0|blackhole|reject']
  keywords:
    - permit deny any host tcp udp icmp established log remark seq unicast multicast ipv4 ipv6 activate add remove
    - next-hop-self soft-reconfiguration inbound send-community route-reflector-client passive passive-interface
    - privilege transport input output login local area additive ro rw null0 portfast routing
  naming: [route-map, prefix-list, filter-list, access-list, access-group, access-class, standard, extended, name, vrf,
    definition, context, instance, forwarding, member, class, class-map, policy-map, hostname, username, community,
    neighbor, peer-group, chain]
  services: [bgp=179, bootpc=68, bootps=67, chargen=19, cmd=514, daytime=13, discard=9, domain=53, echo=7, exec=512,
    finger=79, ftp=21, ftp-data=20, gopher=70, https=443, ident=113, irc=194, isakmp=500, ldap=389, login=513, lpd=515,
    msrpc=135, netbios-dgm=138, netbios-ns=137, netbios-ss=139, nntp=119, non500-isakmp=4500, ntp=123, pop3=110,
    rip=520, smtp=25, snmp=161, snmptrap=162, ssh=22, sunrpc=111, syslog=514, tacacs=49, telnet=23, tftp=69, time=37,
    whois=43, www=80]
