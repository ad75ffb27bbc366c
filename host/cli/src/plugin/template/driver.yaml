# `proxyhost plugin test` plays this device's part against acme.wasm.
steps:
  - call: grains.items
    device:
      - exec: uname -s
        stdout: Linux
    returns: {kernel: Linux}

  - call: acme.run
    args: [reboot]
    device:
      - exec: reboot
        stderr: not allowed
        retcode: 1
    fails: not allowed
