# F5 BIG-IP, in tmsh.
terminal:
  like: base_plain
  modes:
    shell:
      prompt: '^(?:\[\S+@[^\]]+\] \S+|\S+) # ?\Z'
      to: {exec: tmsh}
  setup:
    - run /util bash -c "stty cols 255"
    - {send: modify cli preference pager disabled display-threshold 0, changes: true}
  # It is the account's own preference. Without it, a long answer stops at a question.
  allow_auto_change: true
  logout: [quit, exit]
  more_errors: '(?m)^(?:[0-9a-f]{8}:[0-3]: |Data Input Error:|Unexpected Error:).*'
