# cp, and saltutil's sync and refresh functions.
files:
  states/motd.txt: "Welcome ✓\n"
  states/empty.txt: ""
  states/ntp.sls: ""
  states/net/init.sls: ""
  states/net/bgp.sls: ""
  states/net/conf/a.cfg: "hostname a\n"
  states/net/conf/b b.txt: "b\n"
  states/net/conf/hollow: null
  states/network.txt: "beside net\n"
  dev/motd.txt: "From dev\n"
cases:
  - cp.envs
  - cp.list_master
  - cp.list_master dev
  - cp.list_master prefix=net/
  - cp.list_master nosuch
  - cp.list_master_dirs
  - cp.list_master_dirs prefix=net/conf
  - cp.list_master_symlinks
  - cp.list_states
  - cp.list_states dev
  - cp.is_cached salt://motd.txt
  - cp.cache_dest salt://motd.txt
  - cp.cache_dest /etc/hosts
  - cp.cache_file salt://motd.txt
  - cp.cache_file salt://motd.txt?saltenv=dev
  - cp.cache_file salt://nosuch
  - cp.cache_file /etc/hosts
  - cp.cache_file relative
  - cp.is_cached salt://motd.txt
  - cp.is_cached salt://motd.txt dev
  - job: cp.list_minion
    differs: cp.list_minion
    ours: {return: [<dir>/cache/<id>/files/base/motd.txt]}
  - cp.get_file_str salt://motd.txt
  - cp.get_file_str salt://motd.txt dev
  - cp.get_file_str salt://empty.txt
  - cp.get_file_str 'salt://net/conf/b b.txt'
  - cp.get_file_str salt://nosuch
  - cp.get_file_str salt://net
  - cp.get_file_str salt://net/../motd.txt
  - cp.get_file_str salt://../dev/motd.txt
  - cp.get_file_str salt:///etc/hosts
  - cp.get_file_str salt://motd.txt nosuch
  - cp.get_file_str <dir>/nosuch
  - cp.hash_file salt://motd.txt
  - cp.hash_file salt://motd.txt?saltenv=dev
  - cp.hash_file salt://nosuch
  - cp.stat_file salt://motd.txt
  - cp.stat_file salt://motd.txt octal=False
  - cp.stat_file salt://nosuch
  - cp.cache_files salt://ntp.sls,salt://nosuch
  - cp.cache_files '["salt://motd.txt"]' dev
  - cp.cache_dir salt://net
  - cp.cache_dir salt://net/conf/ include_empty=True
  - cp.cache_dir salt://net 'include_pat=*.sls' 'exclude_pat=E@bg.\.'
  - cp.cache_dir salt://net 'include_pat=["*.cfg", "*.txt"]'
  - cp.cache_dir salt://nosuch
  - cp.cache_master dev
  - cp.get_file salt://motd.txt <dir>/motd
  - cp.get_file_str <dir>/motd
  - cp.get_file_str file://<dir>/motd
  - cp.hash_file <dir>/motd
  - cp.stat_file <dir>/motd
  - cp.cache_local_file <dir>/motd
  - cp.cache_local_file <dir>/nosuch
  - cp.is_cached <dir>/motd
  - cp.list_minion dev
  - cp.get_file salt://motd.txt <dir>/motd dev
  - cp.get_file_str <dir>/motd
  - cp.get_file salt://motd.txt <dir>
  - cp.get_file salt://motd.txt <dir>/new/motd
  - cp.get_file salt://motd.txt <dir>/new/motd makedirs=True gzip=5
  - cp.get_file salt://nosuch <dir>/nosuch
  - cp.get_file salt://motd.txt <dir>/motd template=nosuch
  - cp.get_file salt://motd.txt "<dir>/rendered{{ 1 + 1 }}" template=jinja
  - cp.get_template salt://motd.txt <dir>/from-template
  - cp.get_dir salt://net/conf <dir>/tree
  - cp.get_dir salt://net/ <dir>/tree
  - cp.get_dir salt://nosuch <dir>/tree
  - cp.get_file_str <dir>/tree/conf/a.cfg
  - cp.get_url salt://motd.txt
  - cp.get_url salt://motd.txt null
  - cp.get_url salt://motd.txt <dir>/by-url
  - cp.get_url salt://nosuch
  - cp.get_url file://<dir>/motd null
  - "cp.recv '{/src/one: first}' <dir>"
  - "cp.recv '{/src/one: first}' <dir>/no/such"
  - cp.recv_chunked <dir>/sent/file YWJj compressed=False mode=384
  - cp.recv_chunked <dir>/sent/file ZGVm True False
  - cp.recv_chunked <dir>/sent/file H4sIAAAAAAACA0vPyMwCAJbSKdgEAAAA True
  - cp.recv_chunked <dir>/sent/folder null
  - cp.recv_chunked <dir>/sent/file null
  - cp.get_file_str <dir>/sent/file
  - cp.stat_file <dir>/sent/file
  - cp.push <dir>/motd
  - cp.push <dir>/motd upload_path=/../escape
  - cp.push <dir>/nosuch
  - cp.push <dir>/by-url upload_path=/moved remove_source=True
  - cp.get_file_str <dir>/by-url
  - cp.push_dir <dir>/tree '*.cfg' /uploads
  - cp.push_dir <dir>/tree '*.none'

  - saltutil.sync_all base
  - saltutil.sync_all saltenv=base,dev refresh=False
  - saltutil.sync_beacons base refresh=False
  - saltutil.sync_clouds base refresh=False
  - saltutil.sync_engines base
  - saltutil.sync_executors base refresh=False
  - saltutil.sync_grains base refresh=False
  - saltutil.sync_log_handlers base refresh=False
  - saltutil.sync_matchers base
  - saltutil.sync_modules refresh=False extmod_whitelist=a,b
  - saltutil.sync_output base refresh=False
  - saltutil.sync_outputters base refresh=False
  - saltutil.sync_proxymodules base
  - saltutil.sync_renderers base refresh=False
  - saltutil.sync_returners base refresh=False
  - saltutil.sync_sdb base
  - saltutil.sync_serializers base refresh=False
  - saltutil.sync_states base refresh=False
  - saltutil.sync_thorium base
  - saltutil.sync_utils base refresh=False
  - saltutil.sync_pillar
  - saltutil.sync_tops
  - saltutil.sync_wrapper
  - job: saltutil.list_extmods
    differs: list_extmods
    ours: {return: {}, retcode: 0, success: true, out: null}
  - saltutil.refresh_beacons
  - saltutil.refresh_matchers
  - saltutil.refresh_modules
  - saltutil.refresh_grains
  - saltutil.refresh_grains bogus=1
  - saltutil.pillar_refresh
  - saltutil.refresh_pillar wait=True
  - saltutil.clear_cache
  - cp.is_cached salt://motd.txt
