# The schedule, the mine, events and beacons. No job here comes due while the cases run.
config:
  mine_functions:
    test.echo: [from config]
    os: [{mine_function: grains.get}, {key: os}]
    nosuch.fun: []
pillar:
  schedule:
    from_pillar: {function: test.true, days: 30, name: from_pillar}
  mine_functions:
    sum: [{mine_function: test.arg_clean}, 1, {two: 2}]
  beacons:
    kept: [{enabled: false}]
cases:
  - schedule.list return_yaml=False
  - schedule.list
  - schedule.list where=opts
  - schedule.list where=pillar return_yaml=False
  - schedule.is_enabled
  - schedule.is_enabled nosuch
  - schedule.build_schedule_item j function=test.ping seconds=3600
  - "schedule.build_schedule_item j function=test.echo job_args=[a] 'job_kwargs={b: 1}' hours=1 splay=5 maxrunning=2"
  - schedule.build_schedule_item j function=test.ping when=5:00pm returner=syslog return_job=False
  - schedule.build_schedule_item j function=test.ping seconds=1 when=5:00pm
  - schedule.build_schedule_item j function=test.ping when=5:00pm cron=x
  - schedule.build_schedule_item j function=test.ping when=whenever
  - schedule.build_schedule_item j function=test.ping job_args=a
  - schedule.build_schedule_item j function=test.ping job_kwargs=a
  - schedule.add j1 function=test.ping days=3 test=True
  - schedule.add j1 function=test.ping days=3
  - schedule.add j1 function=test.ping days=3
  - schedule.add from_pillar function=test.ping days=3
  - "schedule.add j2 function=test.echo job_args=[hi] once=2099-01-01T00:00:00 'metadata={a: 1}'"
  - schedule.add j3 function=test.ping days=1 when=5:00pm
  - schedule.add j3 function=test.ping when=5:00pm cron=x
  - schedule.add j3 function=test.ping days=1 job_args=a
  - "schedule.add j3 function=test.ping days=9 enabled=False 'range={start: 8am, end: 5pm}'"
  - schedule.list return_yaml=False
  - schedule.list
  - schedule.list show_disabled=False return_yaml=False
  - schedule.is_enabled j1
  - schedule.modify j1 days=3
  - schedule.modify j1 days=4 test=True
  - schedule.modify j1 days=4 function=test.true
  - schedule.modify j1 days=4 when=5:00pm
  - schedule.modify nosuch days=4
  - schedule.disable_job j1
  - schedule.run_job j1
  - schedule.enable_job j1
  - schedule.enable_job nosuch
  - schedule.disable_job nosuch
  - schedule.run_job nosuch
  - schedule.run_job j2
  - schedule.show_next_fire_time j2
  - schedule.show_next_fire_time nosuch
  - schedule.job_status nosuch
  - schedule.skip_job j1 2099-01-01T00:00:00
  - schedule.skip_job j1 tomorrow
  - schedule.skip_job nosuch 2099-01-01T00:00:00
  - schedule.postpone_job j1 2099-01-02T00:00:00 2099-01-03T00:00:00
  - schedule.postpone_job j1 2099-01-02T00:00:00 later
  - schedule.save
  - schedule.save test=True
  - schedule.disable test=True
  - schedule.disable
  - schedule.is_enabled
  - schedule.enable
  - schedule.delete j1 test=True
  - schedule.delete j1
  - schedule.delete j1
  - schedule.delete from_pillar
  - schedule.purge test=True
  - schedule.purge
  - schedule.list return_yaml=False
  - job: schedule.modify from_pillar days=1
    differs: Changing a job from pillar
    ours:
      return: {result: false, changes: {}, comment: Failed to modify job from_pillar in schedule.}
      retcode: 1
      success: false
  - job: schedule.add bad function=test.ping once=soon
    differs: A schedule entry that cannot run
    ours:
      return:
        result: false
        comment: "Job bad cannot be scheduled: Date string could not be parsed: soon, %Y-%m-%dT%H:%M:%S"
      retcode: 1
      success: false

  - mine.valid
  - mine.get <id> os
  - mine.update
  - mine.get <id> os
  - mine.get <id> sum
  - mine.get <id> os,test.echo
  - mine.get <id> [os]
  - mine.get <id> os exclude_minion=True
  - mine.get [<id>] os tgt_type=list
  - mine.send grains.get kernel
  - mine.get <id> grains.get
  - mine.send hidden mine_function=test.true allow_tgt=nobody
  - mine.get <id> hidden
  - mine.send shown mine_function=test.true allow_tgt=<id>
  - mine.get <id> shown
  - mine.send nosuch.fun
  - mine.update mine_functions=[test.false]
  - mine.get <id> test.false
  - mine.delete os
  - mine.get <id> os
  - mine.flush
  - mine.get <id> sum

  - event.send site/test
  - "event.send site/test '{a: 1}' with_grains=[os]"
  - "event.fire '{a: 1}' site/test"
  - "event.fire_master '{a: 1}' site/test"

  - beacons.list
  - beacons.list return_yaml=False include_pillar=False
  - job: beacons.list_available return_yaml=False
    differs: The beacons on offer
    ours: {return: [watch]}
  - "beacons.add nosuch '[{a: 1}]'"
  - "beacons.add kept '[{a: 1}]'"
  - "beacons.modify nosuch '[{a: 1}]'"
  - "beacons.modify kept '[{a: 1}]' test=True"
  - beacons.enable_beacon nosuch
  - beacons.disable_beacon nosuch
  - beacons.disable_beacon kept test=True
  - beacons.delete nosuch
  - beacons.delete kept test=True
  - beacons.disable
  - beacons.enable
  - beacons.enable test=True
  - beacons.reset test=True
  - beacons.save
  - schedule.reload
