# FRRouting, through vtysh.
terminal:
  like: cisco_ios
  rules: frr
  setup: terminal length 0
  log_message: '\d{4}[-/]\d\d[-/]\d\d \d\d:\d\d:\d\d(?:\.\d+)? (?:\[[A-Z]+\] )?(?:ZEBRA|BGP|STATIC|OSPF6?|ISIS|RIP|MGMTD|BFD|zebra|[a-z0-9]+d): [^\n]*'
  errors: >-
    (?im)^ *(?:%+ ?(?:\[\w+\] )?(?:unknown command|command incomplete|ambiguous|invalid|malformed|argument form|there is no matched|cannot|can't|unable|failed|configuration failed|specify remote-as|(?:configure|create) the peer-group|[^\n]*\bnot (?:allowed|supported|permitted))|error:|bgp is already running|[^%\n]*\bfailed!).*
  notices: "(?i)^ *(?:the route-map '\\S+' does not exist|note: )|not installed currently"
  conflicts: "(?i)already|duplicate|deconfigure first|cannot change|peer-group member|at the same time|together|can't find rule|cannot have"
  absences: "(?i)not exist|n't exist|not found|'t find|could not find|no such|no matching|non-existent|specify remote-as|create the peer-group"
  save: write memory

config:
  like: ios_family
  noise: [frr version|defaults]
  sections: [vrf * $, bfd $, nexthop-group, pbr-map, rpki $, segment-routing]
  subsections: [bfd > peer|profile, address-family > vni]
  global: [bgp community-list|extcommunity-list|large-community-list|as-path, ipv6 access-list, log]

  single:
    - '> [enable] password'
    - '> domainname'
    - ip|ipv6 router-id
    # A route is known by its prefix and its next hop.
    - ip|ipv6 route IP _blackhole|Null0|reject
    - ip|ipv6 route IP * _N
    - ip|ipv6 route IP * _tag
    - ip|ipv6 route IP * $
    - ip|ipv6 route IP * * _N
    - ip|ipv6 route IP * * _tag
    - ip|ipv6 route IP * * $
    - '> log stdout|syslog|file|facility'
    - '> [ipv6] access-list * seq N'
    - '> [ipv6] access-list * remark'
    - '> ip|ipv6 prefix-list * seq N'
    - '> bgp community-list|extcommunity-list|large-community-list [standard|expanded] * seq N'
    - '> bgp as-path access-list * seq N'
    - '> ip|ipv6 protocol * route-map'
    - bgp default local-preference|subgroup-pkt-queue-max
    - bgp graceful-restart restart-time|stalepath-time|select-defer-time
    - bgp listen limit
    - bgp bestpath med
    - bgp bestpath as-path multipath-relax
    - rt vpn import|export|both
    - bgp max-med on-startup|administrative
    - update-delay|coalesce-time|write-quanta|read-quanta|table-map
    - neighbor * port|tcp-mss|local-role|attribute-unchanged|maximum-prefix-out|soo
    - route-map > call|on-match
    - route-map > match as-path|community|large-community|extcommunity|interface|tag|source-protocol|probability|rpki
    - route-map > match ip|ipv6 address|next-hop|route-source [prefix-list|prefix-len|type|address]
    - route-map > set large-community|large-comm-list|aggregator|originator-id|src|table|label-index|aigp-metric
    - route-map > set extcommunity rt|soo|bandwidth
    - route-map > set ipv6 next-hop global|local
    - route-map > set as-path replace
  exclusive: [neighbor * remove-private-AS]
  negations:
    route-map > on-match goto: no {key}
    route-map > call: no call
    exec-timeout: exec-timeout 10 0
    ip|ipv6 prefix-list * description: no {key}
    neighbor * description|password|update-source: no {key}
  # The routes to one prefix share their tag.
  subjects: [ip|ipv6 route *, bgp as-path access-list *]
  twins: [bgp as-path access-list * seq _ _]
  owners: [neighbor * interface]
  # A member does not keep a route map that its group has already.
  first: [address-family > neighbor IP route-map]
  word_lists: [bgp confederation peers]
  takes:
    '> service password-encryption': ['> [enable] password']
    '[no] bgp default ipv4-unicast': ['address-family ipv4 > [no] neighbor * activate']
    rt|route-target vpn: [rt vpn]
  brings:
    rt|route-target vpn: [rt vpn]
    '> service password-encryption': ['> [enable] password 8']
    '[no] bgp default ipv4-unicast': ['address-family ipv4 > [no] neighbor * activate']

  defaults:
    - interface
    - address-family
    - address-family ipv4 > neighbor * activate
    - neighbor * send-community
    - bgp default ipv4-unicast
    - bgp default local-preference 100 $
    - timers bgp 60 180 $
    - exec-timeout 10 [0] $
    - bgp ebgp-requires-policy
    - bgp network import-check
    - bgp client-to-client reflection
    - bgp fast-external-failover
  varying:
    address-family ipv4 > neighbor * activate: no bgp default ipv4-unicast
  filled:
    - '> [no] ip|ipv6 forwarding'
    - '> [no] service integrated-vtysh-config'
    - '> domainname'
  named: ['bgp community-list|extcommunity-list|large-community-list [standard|expanded] * $', bgp as-path access-list * $]
  permanent: [address-family, interface, vrf]
  sequenced:
    - ip|ipv6 prefix-list *
    - '[ipv6] access-list *'
    - bgp community-list|extcommunity-list|large-community-list [standard|expanded] *
    - bgp as-path access-list *
