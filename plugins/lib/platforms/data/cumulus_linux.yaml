# NVIDIA Cumulus Linux.
terminal:
  like: linux
  more_errors: '(?m)^(?:ERROR:|Error:|Invalid Command:|.*: Permission denied$).*'
  save: nv config apply
  save_in: here
