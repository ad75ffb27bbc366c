# Dell Isilon OneFS.
terminal:
  like: linux
  prompt: '(?:\A|[^#$])[$#%] ?\Z'
  setup:
    - {send: [zsh, "PROMPT='%m$'"], at: '[$%] ?\Z'}
    - {send: "PROMPT='%m#'", in: enable}
  enable: sudo su
  more_errors: '(?m)^zsh: command not found.*'
  textfsm: []
