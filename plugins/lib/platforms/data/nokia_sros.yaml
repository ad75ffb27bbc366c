# Nokia SR OS. These fields are for the classic command line, but the login serves MD-CLI too.
terminal:
  like: base_plain
  prompt: '^[*!]*(?P<name>[^\s#$>][^#$>]*).{0,200}[#$] ?\Z'
  context: '^[*!]*(?:\((?:ex|gl|pr|ro)\))?\[.*\]\s*\Z'
  mode_in_context: true
  dialects:
    '@': base_nokia_sros_md
  setup:
    - at: '@'
      send:
        - environment command-completion space false
        - environment console width 512
        - environment more false
        - //environment no more
    - {send: [//environment more false, environment no more], at: '^[^@]*\Z'}
  logout: logout
  enable:
    - {send: enable, at: '@'}
    - {send: enable-admin, at: '^[^@]*\Z'}
  enable_prompt: ''
  enable_at_login: false
  login_errors: '(?i)(?:invalid|incorrect|bad) password|authentication fail'
  config_from: exec
  config_prompt: '>config'
  config_exit: exit all
  more_errors: '(?m)^ *(?:MINOR|MAJOR|CRITICAL): .*'
  # There is nothing to commit, so a job that is written for both command lines only comes back to the top.
  commit: exit all
  commit_in: here
  applies_at_once: true
  save: /admin save
  save_in: here
  textfsm: alcatel_sros
