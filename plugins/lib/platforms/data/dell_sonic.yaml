# Dell Enterprise SONiC.
terminal:
  like: base_ios
  modes:
    shell:
      prompt: '^\S+@\S+\$ ?\Z'
      to: {exec: sonic-cli}
  enable: ''
  save: write memory
