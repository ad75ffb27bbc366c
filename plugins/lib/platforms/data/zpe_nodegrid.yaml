# ZPE Nodegrid.
terminal:
  like: base_plain
  prompt: '^\[\+?(?P<name>[^\s\]]+).{0,200}\]# ?\Z'
  setup: .sessionpageout undefined=no
  logout: exit
  commit: commit
  commit_in: here
