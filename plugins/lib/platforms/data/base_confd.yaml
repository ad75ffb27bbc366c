# A command line that ConfD makes in the manner of IOS, with a candidate.
terminal:
  like: base_ios
  enable: ''
  config_enter: config
  stay_in_config: true
  more_errors: '(?m)^ *Aborted: .*'
  answers:
    'Uncommitted changes found.*\]\s*\Z': 'no'
  commit: commit
  abort: abort
  save: ''
