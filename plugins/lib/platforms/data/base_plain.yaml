# What most command lines share. It has no modes, and knows the complaints that many vendors use.
terminal:
  like: generic
  prompt: '^(?:[ *!]*[(\[]?(?P<name>[^\s#>()\[\]:*]{1,16}).{0,200}|[*!])?[>#] ?\Z'
  pager: >-
    (?i)^\s*(?:<?-+ ?\(?more\b.{0,90}|more: <space>.{0,80}|press (?:any key|<space>) to continue.{0,40}quit.{0,5})\s*\Z
  # Some devices take the line feed after a user name for an empty password.
  login_enter: "\r"
  errors: >-
    (?im)^[ ^]*(?:%+ *(?:unknown|bad |cannot|can't|can not|unable|failed|duplicate|missing|wrong|too many|\S+ overlaps with|[^\n]*\bnot (?:allowed|supported|permitted))|%* *(?:invalid|incomplete|ambiguous|unrecogni[sz]ed|unknown (?:command|parameter|keyword)|syntax error|parse error|error\b|bad (?:command|mask|parameter)|command (?:incomplete|not found|rejected|authorization failed)|(?:permission|access) denied)).*
  save_errors: >-
    (?i)\b(?:failed|failure|not saved|aborted|cancell?ed|no space|(?:not enough|insufficient) (?:\w+ )?space|(?:unable to|can ?not|can't) (?:save|write|open))\b
  commit_options: {}
