# Pillar's top-level keys replace the options of the same name. The driver's grains are left out.
config:
  proxy_merge_pillar_in_opts: true
  proxy_merge_pillar_in_opts_strategy: overwrite
  proxy_merge_grains_in_module: false
  shared: {from_opts: 1, both: opts, list: [1, 2]}
pillar:
  shared: {from_pillar: 1, both: pillar, list: [2, 3]}
cases:
  - config.get shared
  - grains.get dummy_grain_1
