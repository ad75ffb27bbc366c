# `proxyhost plugin test` makes these calls to acme.wasm.
id: sw1
steps:
  - call: acme.greet
    kwargs: {greeting: Good morning}
    returns: Good morning, sw1!
