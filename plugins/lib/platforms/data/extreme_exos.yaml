# Extreme EXOS. Its prompt counts the commands.
terminal:
  like: base_plain
  prompt: '^[ *!]*(?:\([^()]*\) )*(?P<name>[^\s#>].{0,120}?)(?:\.\d+)? ?[>#] ?\Z'
  setup: [disable clipaging, disable cli prompting]
  logout: exit
  save: save configuration primary
  textfsm: extreme_exos
