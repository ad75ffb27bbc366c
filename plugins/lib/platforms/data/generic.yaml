# A command line of which nothing is known.
terminal:
  prompt: '[>#$%\]] ?\Z'
  pager: '(?i)^\s*(?:<?-+ ?\(?more\b[^\n]{0,40}?-+>?)\s*\Z'
  enable_at_login: true
  rules: generic

config:
  blocks:
    banner * $: EOF
    banner *: delimiter
