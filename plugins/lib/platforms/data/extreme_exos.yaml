# Extreme EXOS. Its prompt counts the commands.
terminal:
  like: base_plain
  prompt: '^[ *!]*(?:\([^()]*\) )*(?P<name>[^\s#>].{0,120}?)(?:\.\d+)? ?[>#] ?\Z'
  setup: [disable clipaging, disable cli prompting]
  logout: exit
  more_errors: '(?m)^This user does not have permissions.*'
  save: save configuration primary
  textfsm: extreme_exos
