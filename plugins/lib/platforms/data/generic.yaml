# A command line of which nothing is known.
terminal:
  prompt: '[>#$%\]] ?\Z'
  pager: '(?i)^\s*(?:<?-+ ?\(?more\b[^\n]{0,40}?-+>?)\s*\Z'
  echo: true
  enable_prompt: '#\s*\Z'
  enable_at_login: true
  config_from: enable
  commit_in: config
  commit_options:
    check: {adds: check, excludes: [confirm, comment]}
    label: {adds: 'label {}', takes: '^[\w-]+\Z'}
    confirm: confirmed
    confirm_delay: {adds: '{}', takes: '^\d+\Z', needs: confirm}
    comment: comment "{}"
    and_quit: and-quit
  save_in: enable
  rules: generic

config:
  blocks:
    banner * $: EOF
    banner *: delimiter
