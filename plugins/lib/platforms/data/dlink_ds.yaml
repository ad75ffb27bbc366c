# D-Link DES and DGS.
terminal:
  like: base_plain
  setup: disable clipaging
  logout: [enable clipaging, logout]
  more_errors: '(?m)^ *(?:Next possible completions:|Available commands:|Fail!).*'
  save: save
  textfsm: dlink_ds
