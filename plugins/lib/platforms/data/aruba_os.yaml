# ArubaOS on controllers and access points.
terminal:
  like: base_ios
  enter: "\r"
  telnet_enter: "\r"
  enable_first: true
  setup: no paging
  config_enter: configure term
  config_prompt: '.\([^()]*\) ?# ?\Z'
  doubts: '(?m)^% \w.*'
  textfsm: aruba_os
