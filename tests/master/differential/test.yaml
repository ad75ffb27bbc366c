# The test and sys modules, argument binding, error wording, and the dummy driver.
config:
  test.foo: from-config
cases:
  - test.ping
  - test.true
  - test.false
  - test.echo hello
  - test.echo 'héllo ✓ 世界'
  - test.echo ''
  - test.echo 12
  - test.echo -1.5
  - test.echo null
  - "test.echo '{a: [1, {b: null}], 10: x}'"
  - {fun: test.echo, arg: [18446744073709551615]}
  - {fun: test.echo, arg: [!!binary /wD+]}
  - {fun: test.echo, arg: ["two\nlines\t\0"]}
  - test.echo text=by-name
  - "test.echo '{result: false}'"
  - "test.echo '{success: 0}'"
  - "test.echo '{result: null}'"
  - "test.echo '{result: true, success: true}'"
  - "test.echo '[{result: false}]'"
  - test.outputter data
  - test.sleep 0
  - test.sleep 0.2
  - test.sleep '"0"'
  - test.rand_sleep 0
  - test.rand_sleep max=0
  - test.retcode
  - test.retcode 0
  - test.retcode 7
  - test.retcode code=-3
  - test.fib 0
  - test.fib 1
  - test.fib 30
  - test.fib 93
  - test.fib 94
  - test.fib 500
  - test.collatz 1
  - test.collatz 6
  - test.collatz 7
  - test.conf_test
  - test.version
  - {job: test.versions_information, differs: test.versions, same: [Salt Version]}
  - {job: test.versions_report, differs: test.versions, same: ["Salt Version:\n", " Salt: 3007.16\n"]}
  - {job: test.versions, differs: test.versions, same: [" Salt: 3007.16\n", "System Versions:\n"]}
  - {job: test.get_opts, differs: The set of options, same: [id, test.foo, proxy, cachedir]}
  - {job: test.opts_pkg, differs: The set of options, same: [id, master, master_port, transport]}
  - {job: test.attr_call, differs: Grains about Python, same: [id, os, dummy_grain_2]}
  - test.assertion True
  - test.random_hash 0
  - test.random_hash 0 md5
  - test.random_hash size=0 hash_type=sha1
  - test.rand_str 0 sha512
  - test.rand_str 0 sha224
  - test.rand_str 0 sha384
  - test.cross_test test.ping
  - test.cross_test test.echo [nested]
  - test.cross_test test.retcode [5]
  - job: test.try test.echo text=tried
    differs: test.try
    ours: {return: tried}
  - test.try nosuch.fun
  - test.raise_exception salt.exceptions.CommandExecutionError broken
  - test.raise_exception salt.exceptions.SaltInvocationError wrong
  - test.raise_exception TypeError mistyped
  - test.raise_exception NoSuchError
  - test.raise_exception salt.exceptions.NoSuchError
  - {job: test.raise_exception ValueError bad, differs: An exception}
  - {job: test.raise_exception KeyError key, differs: An exception}
  - {job: test.raise_exception salt.exceptions.MinionError bad, differs: An exception}
  - {job: test.exception, differs: An exception}
  - {job: test.exception 'Oh no', differs: An exception}
  - {job: test.assertion False, differs: An exception}
  - {job: test.fib -1, differs: An exception}

  # Argument binding
  - test.arg
  - test.arg 1 two k=v
  - test.kwarg a=1 b=[x]
  - test.arg_clean 1 1.5 True null x k=v
  - test.arg_clean __hidden=1 shown=2
  - test.arg_type 1 1.5 True null x [] {} k=v
  - test.arg_repr
  - test.arg_repr "it's"
  - "test.arg_repr 1 x '[1.0, null]' 'k={a: true}'"
  - {fun: test.arg_clean, arg: ["2", "a=3", "true"]}
  - {fun: test.arg_clean, arg: ["a=", "b=None", "c=~", "d=yes", "e=010", "f=1e3", "g=0x10", "h=1_000"]}
  - {fun: test.arg_clean, arg: ["a=[1, 2]", "b={x: 1}", "c=x: 1", "d=- x", "e='1'", "f=#x", "g=|"]}
  - {fun: test.arg_clean, arg: ["a==b", "a b=c", "=x", "1a=2", "a.b=1", "a-b=2", "é=3", "k=a=b"]}
  - {fun: test.arg_clean, arg: ["a=1", "a=2"]}
  - {fun: test.arg_clean, arg: [{a: 1}, {__kwarg__: true, b: 2}]}
  - fun: test.echo
    arg: [{__kwarg__: false, c: 3}]
    differs: "`__kwarg__`"
    ours: {return: {__kwarg__: false, c: 3}}
  - {fun: test.arg_clean, arg: [{__kwarg__: true, a: 1}, after]}
  - {fun: test.arg_clean, kwarg: {a: "1", b: "[1]"}}
  - {fun: test.echo, arg: ["text=5"]}
  - {fun: test.echo, arg: ["other=5"]}

  # Error wording
  - nosuch.fun
  - nosuch
  - test.nosuch
  - test.ech
  - grains.setv
  - test.echo
  - test.echo a b
  - test.ping a
  - test.ping a b
  - test.echo a text=b
  - test.echo a bogus=1
  - test.echo a bogus=1 'worse=[1, x]'
  - test.retcode 1 2
  - job: test.true 1
    differs: Python names
    ours: {return: "Passed invalid arguments to test.true: true() takes 0 positional arguments but 1 was given\n<doc>"}
  - grains.setval
  - grains.setval key
  - grains.get a b c d e
  - job: test.sleep soon
    differs: A wrong type
    ours: {return: "ERROR executing 'test.sleep': 'length' must be a number of seconds, 0 or more, not this text"}

  - sys.doc test.ping
  - sys.doc grains
  - sys.doc 'grains.set*' pillar.get
  - sys.doc grains.
  - sys.doc nosuch
  - sys.list_functions grains
  - sys.list_functions match. 'pillar.?et'
  - sys.list_functions pkg service
  - sys.list_functions nosuch
  - sys.list_modules grains test nosuch
  - sys.list_modules 'pil*'
  - sys.argspec grains.get
  - sys.argspec test.arg
  - sys.argspec grains
  - sys.argspec 'config.m*'
  - sys.argspec pkg
  - sys.argspec service
  - sys.argspec
  - job: sys.argspec pillar.items
    differs: Keyword-only
    ours: {return: {pillar.items: {args: null, defaults: null, varargs: true, kwargs: true}}}
  - job: sys.argspec pillar.get
    differs: The default of
    ours:
      return:
        pillar.get:
          args: [key, default, merge, merge_nested_lists, delimiter, pillarenv, saltenv]
          defaults: [<Constant.NOT_SET>, false, null, ":", null, null]
          varargs: null
          kwargs: null
  - sys.reload_modules
  - sys.state_doc nosuch
  - sys.state_argspec nosuch
  - sys.list_state_functions nosuch
  - sys.list_state_modules nosuch
  - sys.returner_doc nosuch
  - sys.returner_argspec nosuch
  - sys.list_returner_functions nosuch
  - sys.list_returners nosuch

  - status.proxy_reconnect dummy
  - status.proxy_reconnect other
  - status.time 'no fields, 100%%'

  - service.get_all
  - service.list
  - service.status apache
  - service.status samba
  - service.stop apache
  - service.status apache
  - service.start samba
  - service.start new
  - service.restart ntp
  - service.enabled redbull
  - service.enabled ntp
  - service.get_all
  - service.start
  - {job: service.status nosuch, differs: An exception}
  - job: service.running ntp
    differs: service.running
    ours: {return: true, retcode: 0, success: true, out: null}
  - pkg.list_pkgs
  - pkg.version apache
  - pkg.version apache tinc
  - pkg.version
  - pkg.version nosuch
  - pkg.install vim
  - pkg.install emacs version='"29.1"'
  - pkg.install nano version=7
  - pkg.installed vim
  - pkg.installed vim '"1.0"'
  - pkg.remove tinc
  - pkg.upgrade
  - pkg.list_pkgs

  # Several functions in one job
  - {fun: [test.ping, test.echo], arg: [[], [x]]}
  - {fun: [test.echo, test.echo], arg: [[first], [last]]}
  - {fun: [test.retcode, test.true, test.false], arg: [[3], [], []]}
  - {fun: [test.echo, test.arg_clean], arg: [[{result: false}], [1, k=v]]}
  - fun: [nosuch.fun, test.exception, test.true]
    arg: [[], [], []]
    differs: A failure among several
    ours:
      return:
        nosuch.fun: "'nosuch.fun' is not available."
        test.exception: "The minion function caused an exception: Exception: Test Exception"
        test.true: true
      retcode: {nosuch.fun: 1, test.exception: 1, test.true: 0}
  - {fun: [test.kwarg], arg: [[{__kwarg__: true, a: 1}]]}
