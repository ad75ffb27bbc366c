# Cisco TelePresence TC and CE. It has no prompt, and ends each answer with a verdict.
terminal:
  like: base_plain
  prompt: '^(?:OK|ERROR|Command not recognized\.)\Z'
  prompt_ends_line: true
  enter: "\r\n"
  logout: exit
  more_errors: '(?m)^Command not recognized\.'
  notices: '^OK\Z'
