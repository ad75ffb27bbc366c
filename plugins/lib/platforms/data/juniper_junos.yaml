# Juniper Junos.
terminal:
  like: generic
  prompt: '^[^\s#>]{1,120}[>#] ?\Z'
  context: '^(?:\{(?:master|backup|line|primary|secondary).*\}|\[edit.*\])+\s*\Z'
  modes:
    # The account root lands here.
    shell:
      prompt: '^(?:(?:\[[\w:-]+\] )?root@\S*(?:%|:[~/]\S* ?#)|%) ?\Z'
      to: {exec: cli}
  setup: [set cli screen-width 511, set cli complete-on-space off, set cli screen-length 0]
  config_enter: configure
  config_exit: exit configuration-mode
  config_prompt: '# ?\Z'
  errors: "(?im)^ *(?:error:|syntax error|unknown command|missing (?:mandatory )?argument|invalid |no valid completions|'.*' is ambiguous).*"
  answers:
    'Exit with uncommitted changes\?.*\)\s*\Z': 'yes'
  commit: commit
  commit_errors: '(?m)^ *error:|check-out failed|commit failed'
  committed: commit complete|configuration check succeeds
  shared_candidate: changed but not committed
  abort: [top, rollback 0]
  # Whole statements in plain words. To ask for a password or to fetch a key would take the next line for the answer.
  ahead: >-
    ^ *(?:set|delete|activate|deactivate|insert)(?!.*(?: plai| p(?:la?)? *\Z| load-k| fet| \w+://|/\*))(?: +(?:(?:[\w.:/*+=,<>-]+|"[^"\\]*")|\[(?: +(?:[\w.:/*+=,<>-]+|"[^"\\]*"))+ +\]))+ *\Z
  textfsm: juniper_junos
