# Try it: proxyhost call --inventory examples/inventory.yaml -I role:core test.ping
#
# For a real host, write `proxytype: ssh`, and `password: secret:prompt` or `key_file: ~/.ssh/id_ed25519`.
core1:
  proxytype: dummy
  host: 192.0.2.1
  port: 22
  username: admin
  pillar:
    role: core
    ntp_servers: [192.0.2.123, 192.0.2.124]
  grains:
    site: zürich
edge1:
  proxytype: dummy
  host: 192.0.2.2
  port: 2222
  username: admin
  pillar:
    role: edge
  grains:
    site: oslo
