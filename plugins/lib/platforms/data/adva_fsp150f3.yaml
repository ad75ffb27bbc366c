# ADVA FSP 150 with the F3 command line.
terminal:
  like: adva_fsp150f2
  login:
    - {at: 'Do you wish to continue \[Y\|N\]--> ?\Z', send: 'y'}
    - {at: '--More--\s*\Z', send: ''}
  setup:
    - {send: [configure user-security, 'config-user {username} cli-paging disabled', home], changes: true}
