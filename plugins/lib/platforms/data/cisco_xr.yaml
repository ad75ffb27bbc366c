# Cisco IOS XR. Lines go into a candidate, so the running config says nothing about them.
terminal:
  like: cisco_ios
  rules: generic
  config_prompt: '\((?:admin-)?config[^()]*\)\s?# ?\Z'
  show_config: ''
  log_message: '(?:RP|LC)/[\w/]+:[A-Z][a-z]{2} [ \d]?\d [^%\n]{0,100}%[A-Z][\w-]*-[0-7]-\w+ ?:[^\n]*'
  stay_in_config: true
  answers:
    'commit them before exiting.*:\s*\Z': 'no'
    'proceed with this commit anyway.*:\s*\Z': 'no'
  commit: commit
  commit_options:
    replace: {adds: replace, after_push: true}
    label: {adds: 'label {}', takes: '^[\w-]+\Z'}
    confirm: confirmed
    confirm_delay: {adds: '{}', takes: '^\d+\Z', needs: confirm}
    comment: {adds: 'comment {}', takes: '^[^;|]*\Z'}
  commit_answers:
    'Do you wish to proceed\? \[no\]:\s*\Z': 'yes'
    'onfirm.{0,40}\Z': 'y'
  commit_errors: Failed to|One or more commits have occurred
  notices: '(?i)^ *%+ ?(?:warning|no modifications to commit)'
  abort: abort
  # Config and commands share one name space here, so this lists common words of config.
  ahead: >-
    ^ *(?:!|(?:no )?(?:route-policy \S+ (?:in|out)|(?:\d[\da-f.:/]*|address-family|area|bfd|bundle|cost|deny|description|encapsulation|interface|ipv4|ipv6|logging|maximum-prefix|metric|mtu|neighbor|neighbor-group|network|next-hop-self|ntp|passive|permit|redistribute|remark|remote-as|router|service-policy|shutdown|snmp-server|update-source|use|vrf)(?: [^;|]*)?)) *\Z
  save: ''
  textfsm: cisco_xr
