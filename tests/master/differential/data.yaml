# Grains, pillar, config and match.
config:
  grains:
    roles: [edge, core]
    site: {name: ams, rack: 12}
    serialnumber: FOC12345678
    ports: [{eth0: up}, eth1]
    ipv4: [192.0.2.10]
    shared: {from_grains: 1, both: grains}
  shared: {from_opts: 1, both: opts, list: [1]}
  numbers: [1, 2]
  word: opts
  acme.user: opts-user
  backup_mode: minion
  nodegroups: {edges: "G@roles:edge"}
pillar:
  site: {name: Amsterdam, racks: [r1, r2], empty: null}
  vlans: {10: users, 20: voice}
  users: [{alice: {uid: 1}}, bob]
  flags: {true: "yes", 1.5: float}
  tier: gold
  url: http://example.net:80
  shared: {from_pillar: 1, both: pillar, list: [2]}
  numbers: [2, 3]
  word: pillar
  master: {only_master: m, acme.host: master-host, numbers: [9]}
cases:
  - grains.get os
  - grains.get nosuch
  - grains.get nosuch fallback
  - grains.get nosuch default=null
  - grains.get site:rack
  - grains.get site/name delimiter=/
  - grains.get roles:1
  - grains.get roles:-1
  - grains.get roles:5
  - grains.get ports:eth0
  - grains.get os:deeper
  - grains.get 10
  - grains.get '[site, name]'
  - job: grains.get site ordered=False
    differs: ordered=False
    ours: {return: {name: ams, rack: 12}, retcode: 0, success: true, out: null}
  - grains.fetch dummy_grain_1
  - job: grains.items
    differs: Grains about Python
    same: [id, os, roles, site, gpus, num_gpus, path, systempath, shell, dummy_grain_3]
  - {job: grains.items sanitize=True, differs: Grains about Python, same: [id, serialnumber, nodename]}
  - {job: grains.ls, differs: Grains about Python, same: [id, os, roles, dummy_grain_1]}
  - grains.item
  - grains.item id os nosuch site:name
  - grains.item os_family osfullname osrelease osrelease_info osfinger kernel kernelrelease kernelversion
  - grains.item mem_total fqdns locale_info master saltversion saltversioninfo cpuarch nodename
  - grains.item nosuch site/rack default=none delimiter=/
  - grains.item id serialnumber nodename os sanitize=True
  - grains.has_value site:name
  - grains.has_value nosuch
  - grains.equals site:rack '"12"'
  - grains.equals os linux
  - grains.equals nosuch ''
  - "grains.filter_by '{proxy: a, default: b}'"
  - "grains.filter_by '{Debian: a, default: b}'"
  - "grains.filter_by '{Debian: a}'"
  - "grains.filter_by '{Debian: a, other: c}' default=other"
  - "grains.filter_by '{\"co*\": a, \"ed*\": b}' roles"
  - "grains.filter_by '{edge: null, core: b}' roles"
  - "grains.filter_by '{12: a}' grain=site:rack"
  - "grains.filter_by '{proxy: {a: {x: 1}}}' 'merge={a: {y: 2}}'"
  - "grains.filter_by '{Debian: {a: 1}}' 'merge={b: 2}'"
  - "grains.filter_by '{proxy: {a: 1}, all: {a: 0, b: 0}}' base=all"
  - "grains.filter_by '{all: plain}' base=all"
  - {job: "grains.filter_by '{proxy: a, all: {b: 0}}' base=all", differs: An exception}
  - {job: "grains.filter_by '{proxy: {a: 1}}' merge=text", differs: An exception}

  - "grains.setval loc '{dc: {row: 4}}'"
  - grains.get loc:dc:row
  - "grains.setvals '{colour: red, tags: [a]}'"
  - {job: grains.setvals text, differs: An exception}
  - grains.append tags b
  - grains.append tags b
  - grains.append colour blue
  - grains.append colour '[blue, green]' convert=True
  - grains.append loc:dc:cages c1
  - grains.remove tags a
  - grains.remove tags a
  - grains.remove os a
  - grains.set loc:dc:row 4
  - grains.set loc:dc:row 5
  - grains.set loc flat
  - grains.set loc:dc:row [1]
  - grains.set loc:dc:row:seat 1
  - grains.set loc:dc:row:seat 1 force=True
  - grains.set tags:b 1
  - grains.set new/key value delimiter=/
  - grains.delval loc
  - grains.delkey loc:dc:cages force=True
  - grains.delval colour force=True
  - grains.delval colour
  - grains.delkey new force=True
  - grains.item loc tags colour new
  - grains.has_value colour
  - grains.has_value new

  - pillar.get tier
  - pillar.get nosuch
  - pillar.get nosuch default=5
  - pillar.get nosuch null
  - pillar.get site:racks:1
  - pillar.get site:empty fallback
  - pillar.get vlans:10
  - pillar.get flags:true
  - pillar.get flags:1.5
  - pillar.get users:alice:uid
  - pillar.get 'site|name' 'delimiter=|'
  - "pillar.get site '{name: x, extra: 1, racks: [r0]}' merge=True"
  - "pillar.get site '{racks: [r0, r1]}' merge=True merge_nested_lists=True"
  - pillar.get site:racks '[r0, r2]' merge=True
  - "pillar.get tier '{a: 1}' merge=True"
  - "pillar.get nosuch '{a: 1}' merge=True"
  - pillar.get tier pillarenv=base
  - pillar.fetch proxy:proxytype
  - pillar.item tier nosuch site:name
  - pillar.item nosuch site/name default=x delimiter=/
  - pillar.item tier bogus=1
  - pillar.items
  - pillar.items tier
  - "pillar.items 'pillar={tier: silver, site: {added: 1}}'"
  - pillar.data tier
  - pillar.obfuscate
  - pillar.obfuscate site
  - pillar.ls
  - pillar.ls tier
  - {job: pillar.raw, differs: pillar.raw, same: [proxy, site, vlans, users, tier]}
  - pillar.raw tier
  - pillar.raw nosuch
  - pillar.keys site
  - pillar.keys vlans
  - {job: pillar.keys nosuch, differs: An exception}
  - {job: pillar.keys tier, differs: An exception}
  - "pillar.filter_by '{gold: 1, default: 0}' tier"
  - "pillar.filter_by '{r2: {a: 1}}' site:racks 'merge={b: 2}'"
  - pillar.file_exists top.sls
  - pillar.file_exists top.sls saltenv=nosuch

  - config.get word
  - config.get id
  - config.get tier
  - config.get os
  - config.get only_master
  - config.get proxy:proxytype
  - config.get site:name
  - config.get site:racks:0
  - config.get nosuch
  - config.get nosuch default=[]
  - config.get test.foo
  - config.get shared/both delimiter=/
  - config.get shared omit_opts=True
  - config.get shared omit_opts=True omit_grains=True
  - config.get only_master omit_master=True
  - config.get tier omit_pillar=True
  - config.get shared merge=recurse
  - config.get shared merge=overwrite
  - config.get shared merge=unknown
  - config.get nosuch 1 merge=recurse
  - job: config.get shared merge=recurse omit_opts=True omit_pillar=True
    differs: config.get merge=
    ours: {return: {from_grains: 1, both: grains}}
  - {job: config.items, differs: The set of options, same: [id, shared, numbers, nodegroups]}
  - config.get transport
  - config.get hash_type
  - config.get saltenv
  - config.get file_client
  - config.get proxy_keep_alive
  - config.get proxy_keep_alive_interval
  - config.get proxy_always_alive
  - config.get proxy_merge_pillar_in_opts
  - config.get proxy_merge_grains_in_module
  - config.get grains:os
  - config.get pillar:tier
  - config.option word
  - config.option word omit_opts=True
  - config.option site:name
  - config.option only_master
  - config.option word fallback omit_all=True
  - config.option 'acme.*' wildcard=True
  - config.option 'nosuch*' wildcard=True
  - config.merge shared
  - config.merge numbers
  - config.merge numbers omit_master=True
  - config.merge word
  - config.merge word omit_opts=True
  - config.merge nosuch fallback
  - config.dot_vals acme
  - config.backup_mode
  - config.backup_mode both
  - config.manage_mode 644
  - config.manage_mode '"00755"'
  - config.manage_mode 0o600
  - config.manage_mode null
  - config.valid_fileproto salt://a
  - config.valid_fileproto HTTPS://example.net/a
  - config.valid_fileproto /etc/hosts
  - config.valid_fileproto gopher://a

  - match.glob 'dev-*'
  - match.glob 'x*'
  - match.glob 'x*' xyz
  - match.glob 12
  - match.pcre 'dev-\w+'
  - match.pcre 'ev-'
  - match.pcre '('
  - match.pcre '\d+' minion_id=12
  - match.list a,<id>
  - match.list '[a, b]' b
  - match.list a,b
  - match.grain os:proxy
  - match.grain 'roles:ed*'
  - match.grain site/name/ams /
  - match.grain os
  - match.grain_pcre 'roles:(core|x)'
  - match.grain_pcre os:^x
  - match.pillar tier:GOLD
  - match.pillar url:http://example.net:80
  - match.pillar site:racks:r3
  - match.pillar_pcre 'site:name:Ams.*'
  - match.ipcidr 192.0.2.0/24
  - match.ipcidr 192.0.2.11
  - job: match.ipcidr nonsense
    differs: match.ipcidr
    ours: {return: false}
  - match.compound 'G@os:proxy and I@tier:gold'
  - match.compound 'dev-* and not G@roles:edge'
  - match.compound 'L@a,b' minion_id=a
  - match.compound 'N@edges'
  - match.compound 'and'
  - "match.filter_by '{\"x*\": a, \"G@os:proxy\": b}'"
  - "match.filter_by '{\"x*\": a, default: d}'"
  - "match.filter_by '{\"x*\": a}' glob xyz"
  - "match.filter_by '{\"os:proxy\": {a: [1]}}' grain 'merge={a: [2]}' merge_lists=True"
  - "match.search_by '{one: [\"dev-*\", \"x*\"], two: [\"G@os:proxy\", \"*\"], three: [y]}'"
  - "match.search_by '{one: [y]}'"
  - job: "match.filter_by '{\"a,b\": found}' list a"
    differs: tgt_type=list
    ours: {return: found, retcode: 0, success: true, out: null}
  - match.ifelse 'x*' a 'dev-*' b c
  - match.ifelse False a c
  - match.ifelse True a c
  - match.ifelse only
  - match.ifelse 'x*' a c minion_id=xyz
  - {job: match.ifelse a b, differs: An exception}
