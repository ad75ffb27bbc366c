# Cisco IOS and IOS XE.
terminal:
  like: generic
  rules: cisco_ios
  prompt: '^[^\s#>][^#>]{0,120}[>#] ?\Z'
  # The console of a device that has just started.
  login:
    - {at: 'initial configuration dialog\? \[yes/no\]: ?\Z', send: 'no'}
    - {at: 'Press RETURN to get started[.!]?\s*\Z', send: ''}
  setup: [terminal width 511, terminal length 0]
  enable: enable
  disable: disable
  config_enter: configure terminal
  config_exit: end
  # A name may have brackets of its own, as in sw1(s1)# and sw1(maint-mode)#.
  config_prompt: '\((?!(?:s\d|maint-mode|standby|boot|tcl|vrf:[^()]*)\))[^()]*\)\s?# ?\Z'
  quote_help: true
  show_config: show running-config
  # With or without a sequence number, a host name and a time before it. Debug output has only the time.
  log_message: >-
    (?:\d{6}: )?(?:[*.]?(?:\d{4} )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) [ \d]?\d (?:\d{4} )?\d\d:\d\d:\d\d[^%\n]{0,80}?(?:%\$ VDC-\d+ %\$ )?|(?:\d+[wdy]\d+[dhw]|\d\d:\d\d:\d\d): )?%[A-Z][A-Z0-9_]*(?:-[A-Z0-9_]+)*-[0-7]-[A-Z0-9_]+ ?:[^\n]*(?:\n-(?:Traceback|Process)=[^\n]*)*|(?:\d{6}: )?[*.]?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) [ \d]?\d (?:\d{4} )?\d\d:\d\d:\d\d(?:\.\d{3})?(?: [A-Z]{2,5})?: [^\n]*
  errors: >-
    (?im)^ *(?:%+ ?(?:\[\w+\] )?(?:invalid|command incomplete|incomplete|ambiguous|unknown|unrecognized|unavailable|error|bad |malformed|duplicate|inconsistent|cannot|can't|can not|unable|failed|insertion failed|permission denied|access denied|authorization|this command is not authorized|configuration failed|you must|\S+ (?:error:|overlaps with)|[^\n]*\bnot (?:allowed|supported|permitted))|error:|command rejected|command authorization failed|bad mask|invalid |syntax error|[^%\n]*\bfailed!).*
  doubts: '(?m)^ *%.*'
  notices: >-
    (?i)^ *(?:%+ ?(?:\w+-(?:\w+-)?\d-\w+:|note\b|info|applying|generating|the key modulus|the name for the keys|you already have|they will be replaced|portfast has been|enter |default route without gateway|warning: (?:use /31|portfast|this command))|enter configuration commands)|creating vlan|removed due to|not all config may be removed|\[confirm\]
  conflicts: '(?i)overlaps|already|duplicate|exists with|conflicts? with|is running|deconfigure first|remove [^\n]*first|cannot change|can not have both|peer-group member'
  absences: "(?i)not exist|n't exist|not found|'t find|no such|no matching|non-existent|not present|not configured"
  answers:
    '\[confirm\]\s*\Z': ''
    'Destination filename \[.*\]\?\s*\Z': ''
  # In tclsh, with nothing in the text that Tcl would run.
  ahead_in_file: '^puts -nonewline \$f "(?:[\w ./:-]|\\[0-7]{3})*"\Z'
  save: write mem
  saved: "\\A(?![\\s\\S]*(?:Can't |[Ff]ailed|[Ee]rror))[\\s\\S]*(?:\\[OK\\]|Copy complete|bytes copied|onfiguration saved to)"
  textfsm: cisco_ios

config:
  like: ios_family
  noise:
    - boot-start-marker
    - boot-end-marker
    # From `exec prompt timestamp`.
    - 'Load for five secs:'
    - Time source is
    - No time source,
    - Using N out of N bytes
  interfaces: [ethernet, fastethernet, gigabitethernet, tengigabitethernet, twogigabitethernet, twentyfivegige,
    fortygigabitethernet, hundredgige, loopback, port-channel, vlan, tunnel, serial, dialer, bdi, bvi, 'null']
  blocks:
    banner *: delimiter
    certificate [ca|self-signed|rollover] [ca] 0*|1*|2*|3*|4*|5*|6*|7*|8*|9*|A*|B*|C*|D*|E*|F* $: quit
    macro name: '@'
    key-string $: [quit, exit]
    aaa authentication banner|fail-message: delimiter
    vacant-message|refuse-message: delimiter
  sections:
    - vrf definition
    - ip vrf * $
    - vlan 1*|2*|3*|4*|5*|6*|7*|8*|9*
    - ip dhcp pool
    - ip sla N $
    - track
    - archive
    - redundancy
    - object-group
    - flow record|exporter|monitor
    - tacacs|radius server
    - event manager applet
    - spanning-tree mst configuration
    - crypto pki trustpoint|certificate
    - crypto isakmp policy
    - crypto map * N
    - crypto ipsec profile|transform-set
  subsections: [router > template]

  single:
    - username * autocommand|access-class
    - username *
    - enable secret|password [level N]
    - line > password
    - line > login
    - transport input|output|preferred
    - privilege level
    - interface > ip address
    - interface > [ip] vrf forwarding
    - interface > ipv6 traffic-filter _ in|out
    - ip policy route-map
    # A route is known by its prefix and its next hop.
    - ip route [vrf *] IP IP * [IP]
    - ipv6 route [vrf *] IP * [IP]
    - ip default-gateway
    - ip domain name
    - ip ssh version|time-out|authentication-retries|source-interface
    - ip ftp|tftp|tacacs|radius source-interface
    - logging buffered|console|monitor|trap|facility|source-interface
    - ntp source
    - ntp server|peer [vrf *] *
    - ntp authentication-key N
    - snmp-server community [0|6|7] *
    - snmp-server trap-source
    - tacacs-server|radius-server key|timeout
    - aaa authentication|authorization|accounting commands N *
    - aaa authentication|authorization|accounting login|enable|exec|ppp|dot1x|network *
    - service timestamps *
    - standby [N] priority|timers|authentication|version
    - standby [N] ip _ $
    - vrrp N priority
    - tunnel source|destination|mode|key
    - switchport port-security maximum|violation
    - authentication host-mode
    - errdisable recovery interval
    - vtp mode|domain|version
    - macro name *
  exclusive:
    - ip|ipv6 prefix-list * seq N
    - vrf > rd
  negations:
    snmp-server community [0|6|7] *: no {key}
    logging console: logging console debugging
    macro name *: no {key}
    # Their plain negations mean none, and never.
    line > transport input|output|preferred: ['default {key}', 'no {line}']
    line > exec-timeout: ['default {key}', 'no {line}']
    username *: no {key}
  clears:
    interface > [no] [ip] vrf forwarding: [ip|ipv6 address, ip ospf]
    interface > switchport $: [ip|ipv6 address]
    interface > no switchport $: [switchport *]
    vrf > no rd: [route-target]
    '> no ip routing': ['> router']
    '> no ipv6 unicast-routing': [ipv6 router, address-family ipv6]
    '> no aaa new-model': [aaa]
  takes:
    '> service password-encryption': ['... password|key|key-string|authentication-key|md5']
    '> no ip routing': [ip route]
  brings:
    interface > channel-group: ['> interface Port-channel*']
    '> service password-encryption': ['... password|key|key-string|authentication-key|md5 7']
    '> no ip routing': [no ip route-cache|mroute-cache]
  guards:
    ip access-list extended: 1 permit ip any any
    ipv6 access-list: sequence 1 permit ipv6 any any

  defaults:
    - interface > switchport $
    - interface > switchport access vlan 1 $
    - interface > switchport trunk native vlan 1 $
    - interface > mtu 1500
    - interface > cdp enable
    - interface > ip redirects|unreachables|proxy-arp $
    - ip domain lookup $
    - ip domain-lookup $
    - line > exec-timeout 10 [0] $
  filled:
    - no ip address
    - interface > shutdown|negotiation|media-type
    - interface > speed|duplex auto
    - no mop
    - bgp log-neighbor-changes
    - license udi
    - ip forward-protocol nd
    - diagnostic bootup level
    - memory free low-watermark
    - switch N provision
    - spanning-tree extend system-id
    - crypto pki trustpoint TP-self-signed-*|SLA-TrustPoint
    - crypto pki certificate chain TP-self-signed-*|SLA-TrustPoint
  named: [vlan N $]
  hidden:
    - crypto key * *
    - key config-key
    - snmp-server user *
    - vtp password|domain|mode|version
    - config-register
    - sdm prefer
    - switch N renumber|priority
    - license smart|accept|boot
  first:
    - interface > switchport $
    - interface > [ip] vrf forwarding
    - interface > encapsulation
    - interface > switchport trunk encapsulation
    - '> aaa new-model'
    - '> tacacs|radius server'
    - '> aaa group server'
    - '> ip routing|vrf'
    - '> ipv6 unicast-routing'
    - '> object-group'
  ports: ['interface Ethernet*|FastEthernet*|GigabitEthernet*|TenGig*|TwoGig*|TwentyFive*|Forty*|Hundred*|Serial*']
  access_lists: ['ip access-list standard|extended *', 'ipv6 access-list * $', 'mac access-list extended *']
  line_lists:
    - '> access-list N'
    - '> ip as-path access-list N'
    - '> ip community-list [standard|expanded] *'
  sequenced: ['ip|ipv6 prefix-list *']
  folded: ['> vlan']
  spans: ['> line vty']
  members: [switchport trunk allowed vlan]
  word_lists:
    - ip name-server [vrf *]
    - route-map > match ip|ipv6 address|next-hop [prefix-list]
    - route-map > match as-path|interface|tag
  accounts: ['> username *']
