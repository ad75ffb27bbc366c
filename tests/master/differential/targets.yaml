# Who answers, and blackout.
config:
  grains:
    roles: [edge, core]
    site: {name: ams, rack: 12}
    ports: [{eth0: up}]
    ipv4: [192.0.2.10]
    ipv6: ["2001:db8::10"]
  nodegroups: {on_minion: "G@roles:edge"}
  pillar_raise_on_missing: true
pillar:
  tier: gold
  star: "g*"
  site: {racks: [r1, r2]}
  url: http://example.net:80
cases:
  - {job: test.true, target: [glob, "*"]}
  - {job: test.true, target: [glob, <id>]}
  - {job: test.true, target: [glob, "dev-[os]*-t?rgets"]}
  - {job: test.true, target: [glob, "dev-[!os]*"], answers: false}
  - {job: test.true, target: [glob, "DEV-*"], answers: false}
  - {job: test.true, target: [glob, dev], answers: false}
  - {job: test.true, target: [list, [other, <id>]]}
  - {job: test.true, target: [list, "other,<id>"]}
  - {job: test.true, target: [list, ["dev-*"]], answers: false}
  - {job: test.true, target: [pcre, 'dev-\w+-t']}
  - {job: test.true, target: [pcre, "(?i)DEV-(?!x)"]}
  - {job: test.true, target: [pcre, targets], answers: false}
  - {job: test.true, target: [grain, "os:proxy"]}
  - {job: test.true, target: [grain, "os:PRO*"]}
  - {job: test.true, target: [grain, "dummy_grain_1:one"]}
  - {job: test.true, target: [grain, "roles:core"]}
  - {job: test.true, target: [grain, "site:rack:12"]}
  - {job: test.true, target: [grain, "site:name"]}
  - {job: test.true, target: [grain, "ports:eth0:up"]}
  - {job: test.true, target: [grain, "site|name|ams", "|"]}
  - {job: test.true, target: [grain, "roles:spine"], answers: false}
  - {job: test.true, target: [grain, "nosuch:*"], answers: false}
  - {job: test.true, target: [grain, os], answers: false}
  - {job: test.true, target: [grain_pcre, "roles:(spine|co)"]}
  - {job: test.true, target: [grain_pcre, "os:roxy"], answers: false}
  - {job: test.true, target: [pillar, "tier:g*"]}
  - {job: test.true, target: [pillar, "site:racks:r2"]}
  - {job: test.true, target: [pillar, "url:http://example.net:80"]}
  - {job: test.true, target: [pillar, "tier=gold", "="]}
  - {job: test.true, target: [pillar, "tier:silver"], answers: false}
  - {job: test.true, target: [pillar_pcre, "tier:g.ld$"]}
  - {job: test.true, target: [pillar_pcre, "tier:old"], answers: false}
  - {job: test.true, target: [pillar_exact, "tier:gold"]}
  - {job: test.true, target: [pillar_exact, "star:g*"]}
  - {job: test.true, target: [pillar_exact, "tier:g*"], answers: false}
  - {job: test.true, target: [ipcidr, 192.0.2.0/24]}
  - {job: test.true, target: [ipcidr, 192.0.2.10]}
  - {job: test.true, target: [ipcidr, "2001:db8::/32"]}
  - {job: test.true, target: [ipcidr, 198.51.100.0/24], answers: false}
  - {job: test.true, target: [compound, "dev-* and G@os:proxy and I@tier:gold"]}
  - {job: test.true, target: [compound, "x* or ( P@roles:ed.* and not J@tier:s.* )"]}
  - {job: test.true, target: [compound, "L@<id>,other and E@dev and S@192.0.2.0/28"]}
  - {job: test.true, target: [compound, "not x*"]}
  - {job: test.true, target: [compound, "dev-* not G@roles:spine"]}
  - {job: test.true, target: [compound, "G|@site|name|ams"]}
  - {job: test.true, target: [compound, "dev-* or x* and y*"]}
  - {job: test.true, target: [compound, "N@edges and dev-*"]}
  - {job: test.true, target: [compound, "dev-* and not G@roles:edge"], answers: false}
  - {job: test.true, target: [compound, "( dev-*"], answers: false}
  - {job: test.true, target: [compound, "dev-* and"], answers: false}
  - {job: test.true, target: [nodegroup, edges]}
  - {job: test.true, target: [nodegroup, nested]}
  - {job: test.true, target: [nodegroup, spines], answers: false}

  - {job: pillar.get nosuch, differs: An exception}
  - pillar.get nosuch fallback

  - pillar: {minion_blackout: true, minion_blackout_whitelist: [test.echo, test.sleep]}
  - test.ping
  - grains.get os
  - saltutil.running
  - test.echo allowed
  - nosuch.fun
  - test.ping too many
  - pillar: {tier: silver}
  - test.ping
  - {job: test.true, target: [pillar, "tier:silver"]}
  - "grains.setvals '{minion_blackout: true, minion_blackout_whitelist: [grains.setval]}'"
  - test.ping
  - grains.setval minion_blackout False
  - test.ping
