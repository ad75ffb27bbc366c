# Arista EOS.
terminal:
  like: cisco_ios
  rules: arista_eos
  errors: >-
    (?im)^ *(?:%+ ?(?:invalid|incomplete|ambiguous|unknown|unavailable|error|bad |duplicate|cannot|can't|unable|failed|authorization denied|user not present|more than \d+|subnet \S+ overlaps|prefix length must|[^\n]*\bnot (?:allowed|supported|permitted))|error:|command authorization failed|invalid |maximum number of pending sessions|[^%\n]*\bfailed!).*
  textfsm: arista_eos

config:
  like: ios_family
  comments: ['* > !!*']
  interfaces: [ethernet, loopback, port-channel, management, vlan, vxlan, tunnel, 'null']
  blocks:
    banner * $: EOF
    comment $: EOF
    code [unit *] $: EOF
    protocol https certificate $: EOF
    input [key|certificate] $: EOF
  sections:
    - vrf instance|definition
    - vlan 1*|2*|3*|4*|5*|6*|7*|8*|9*
    - ip access-list *
    - management
    - mlag configuration
    - daemon
    - event-handler
  subsections: [router > vrf|vlan|control-functions]

  single:
    - username * ssh-key
    - username *
    - enable password|secret
    - aaa authentication|authorization|accounting commands * *
    - aaa authentication|authorization|accounting login|enable|exec *
    - interface > ip address [virtual]
    - interface > vrf
    - ip|ipv6 prefix-list * seq N
    - neighbor * peer group _
    - neighbor * maximum-routes
    - ntp server [vrf *] *
    - ntp source|local-interface
    - logging buffered|console|facility|source-interface|trap
    - snmp-server community *
    - snmp-server source-interface
    - tacacs-server key
    - idle-timeout
    - max-lsa
    - dns domain
    - vlan internal
    - _!!*
    - code [unit *]
  negations:
    '!!*': no comment
    username * ssh-key: no {key}
    username *: no {key}
    code [unit *]: no {key}
    interface > logging event link-status: default {key}
  owners: [neighbor * peer group $]
  clears:
    interface > [no] vrf: [ip|ipv6 address]
  brings:
    interface > channel-group: ['> interface Port-Channel*']
  defaults:
    - interface > switchport $
    - interface > switchport mode access
    - interface > switchport access vlan 1 $
  named: [vlan N $]
  hidden: [reset ssh hostkey]
  first:
    - interface > switchport $
    - interface > vrf
    - neighbor * peer group $
  ports: [interface Ethernet*|Management*]
  access_lists: ['ip|ipv6|mac access-list [standard] * $']
  sequenced: ['ip prefix-list *']
  folded: ['> vlan']
  members: [switchport trunk allowed vlan]
  accounts: ['> username *']
