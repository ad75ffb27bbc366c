# Huawei's optical network terminals.
terminal:
  like: base_plain
  prompt: '^(?:SU_)?(?P<name>WAP)> ?\Z'
  login_enter: "\r\n"
  logout: logout
  enable: su
  enable_prompt: '^SU_WAP> ?\Z'
  disable: quit
  textfsm: huawei_ont
