# Ciena SAOS 6 and 8.
terminal:
  like: base_plain
  prompt: '^(?P<name>[^\s#>$*]+).{0,200}[>#$] ?\Z'
  setup: system shell session set more off
  more_errors: '(?m)^SHELL PARSER FAILURE.*'
  save: configuration save
  textfsm: ciena_saos
