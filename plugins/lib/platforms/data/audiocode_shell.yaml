# The command shell of older AudioCodes gateways.
terminal:
  like: base_plain
  prompt: '^(?P<name>/)[\w/]*> ?\Z'
  # It lists the folders and commands before each prompt.
  context: '^(?:SIP/ .*|PING\b.*)\Z'
  enter: "\r"
  telnet_enter: "\r"
  logout: exit
  config_refusal: name the folder with config_mode_command, such as 'conf'
  config_prompt: '^/CONFiguration'
  config_exit: ..
  save: SaveConfiguration
