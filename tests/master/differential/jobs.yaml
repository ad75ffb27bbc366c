# Job control, for which Salt needs a process per job; ordered multi-function jobs; pillar merged into options.
config:
  multiprocessing: true
  multifunc_ordered: true
  proxy_merge_pillar_in_opts: true
  shared: {from_opts: 1, both: opts, list: [1, 2]}
pillar:
  shared: {from_pillar: 1, both: pillar, list: [2, 3]}
  only_pillar: 1
  master: {ignored: true}
cases:
  - saltutil.running
  - saltutil.find_job '"1"'
  - saltutil.kill_job '"1"'
  - saltutil.kill_all_jobs
  - {job: test.sleep 100, background: true}
  - saltutil.running
  - saltutil.find_job <jid>
  - saltutil.is_running 'test.sl*'
  - saltutil.is_running 'state.*'
  - saltutil.signal_job <jid> 0
  - job: saltutil.signal_job <jid> 18
    differs: signal_job
    ours:
      return: "ERROR executing 'saltutil.signal_job': 'sig' must be 0, 1, 2, 3, 9 or 15: a job can only be ended"
      retcode: 1
      success: false
      out: nested
  - saltutil.kill_job <jid>
  - {job: test.sleep 101, background: true}
  - saltutil.term_job <jid>
  - {job: test.sleep 102, background: true}
  - saltutil.signal_job <jid> 9
  - {job: test.sleep 103, background: true}
  - saltutil.kill_all_jobs
  - {job: test.sleep 104, background: true}
  - saltutil.term_all_jobs

  - {fun: [test.ping, test.echo], arg: [[], [x]]}
  - {fun: [test.echo, test.echo], arg: [[first], [last]]}
  - {fun: [test.retcode, test.true, test.echo], arg: [[3], [], [{result: false}]]}
  - fun: [nosuch.fun, test.true]
    arg: [[], []]
    differs: A failure among several
    ours: {return: ["'nosuch.fun' is not available.", true], retcode: [1, 0]}

  - config.get shared
  - config.get only_pillar omit_pillar=True
  - config.get master
