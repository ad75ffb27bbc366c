# MikroTik RouterOS.
terminal:
  like: base_plain
  prompt: '^\[(?P<name>[^\]]+)\] .{0,200}> ?\Z'
  pager: '^-- \[Q quit\|.*\]\s*\Z'
  repaints: true
  enter: "\r\n"
  # No colours, no probing of the terminal, and its size.
  user_suffix: +ct511w4098h
  login:
    - {at: 'Please press "Enter" to continue!\s*\Z', send: ''}
    - {at: 'Do you want to see the software license.*\Z', press: 'n'}
    - {at: 'remove this default configuration type "r"[^>]*\Z', send: ''}
    - {at: 'new password> ?\Z', press: "\x03"}
  logout: quit
  more_errors: >-
    (?m)^(?:failure:|expected |no such (?:item|command|argument)|not enough permissions|input does not match|value of \S+ (?:out of range|must)|missing value|Script Error).*
  saves_itself: true
  textfsm: mikrotik_routeros
