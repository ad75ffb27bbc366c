# Pillar merged into options, lists too.
config:
  proxy_merge_pillar_in_opts: true
  proxy_deep_merge_pillar_in_opts: true
  shared: {from_opts: 1, both: opts, list: [1, 2]}
pillar:
  shared: {from_pillar: 1, both: pillar, list: [2, 3]}
cases:
  - config.get shared
