# D-Link DES and DGS.
terminal:
  like: base_plain
  allow_auto_change: true
  setup: {send: disable clipaging, changes: true}
  logout: [{send: enable clipaging, changes: true}, logout]
  more_errors: '(?m)^ *(?:Next possible completions:|Available commands:|Fail!).*'
  save: save
  textfsm: dlink_ds
