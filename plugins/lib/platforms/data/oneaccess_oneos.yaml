# Ekinops OneOS 5 and 6, formerly OneAccess.
terminal:
  like: base_ios
  enter: "\r\n"
  repaints: true
  setup:
    - term len 0
    # Only OneOS 6 has this command, and it would take the two bytes of a line ending for two lines.
    - {send: screen-width 512, note: {old: '(?i)error'}}
    - {send: stty columns 255, if: old}
    - {enter: "\n", unless: old}
  save: write mem
  textfsm: oneaccess_oneos
