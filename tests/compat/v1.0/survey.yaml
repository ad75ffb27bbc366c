id: sw1
proxy: {colour: teal, password: hunter2}
pillar: {site: north}
steps:
  - {call: test.ping, returns: true}
  - {call: grains.items, returns: {wit: 1.0.0}}
  - call: survey.salt
    device: [{salt: test.echo, args: [hi], returns: hi}]
    returns: [hi, north, [sw1, sw1], teal, 7]
  - {call: survey.system, returns: [true, true, 9]}
  - {call: survey.panic, fails: "panicked: as planned"}
  - {call: survey.files, returns: [one two, [a]]}
  - call: survey.ssh
    device:
      - {exec: cat, stdin: piped, stdout: piped}
      - {reply: "$ "}
      - {line: echo typed, reply: "echo typed\r\ntyped\r\n$ "}
    returns: [piped, 0, typed, true]
  - call: survey.http
    device: [{http: POST /a, query: {b: 1}, body: e, status: 201, headers: {X-F: g}, reply: h}]
    returns: [201, g, h]
  - call: survey.tcp
    device: [{write: hunter2, reply: welcome}, {datagram: told}]
    returns: welcome
