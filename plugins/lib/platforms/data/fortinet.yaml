# Fortinet FortiOS. Each block of config is a mode of its own.
terminal:
  like: base_plain
  prompt: '^(?:\(\w\) )?(?P<name>[^\s#$(]+).{0,200}[#$] ?\Z'
  login:
    - {at: "to accept\\):?\\s*\\Z", press: "a\r"}
  setup:
    - send: get system status | grep Virtual
      note: {vdoms: 'Virtual domain configuration: (?:multiple|enable|split-task)'}
      changes: true
    - {send: get system status | grep Version, note: {old: '(?m)^Version\s*:.*v[456]\.'}, changes: true}
    - {send: config global, if: vdoms, changes: true}
    - {send: show full-configuration system console, if: old, note: {paged: set output more}, changes: true}
    - {send: get system console, unless: old, note: {paged: 'output\s+:\s+more'}, changes: true}
    - {send: end, if: vdoms, in: config}
    - {send: config global, if: [vdoms, paged]}
    - {send: config system console, if: paged}
    - {send: [set output standard, end], if: paged, in: config}
    - {send: end, if: [vdoms, paged], in: config}
  logout:
    - {send: config global, if: [vdoms, paged]}
    - {send: config system console, if: paged}
    - {send: [set output more, end], if: paged, in: config}
    - {send: end, if: [vdoms, paged], in: config}
    - exit
  config_prompt: '\S \([^()]*\) [#$] ?\Z'
  config_exit: end
  push_outside_config: true
  stay_in_config: true
  more_errors: '(?m)^(?:Command fail\.|command parse error|Unknown action|value parse error|entry not found|node_check_object fail).*'
  textfsm: fortinet
