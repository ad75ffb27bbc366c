# The cases of tests/states/test_states_differential.py, in order. As tests/master/differential/README.md describes, and:
#   sls:     an SLS file named as the case is. Without a `job`, the job is `state.apply NAME`
#   differs: words from a row of the differences in docs/operate/states.md. `says` then lists parts of
#            proxyhost's return, and `retcode` is its return code
#   retcode: without `differs`, the return code that proxyhost must give. Soon after a grain is set,
#            Salt sometimes gives 0 for a run that failed, so such cases come last and say it here
# `<dir>` is each proxy's own folder, in SLS files too.
config:
  grains: {site: ams}
pillar:
  ntp: {servers: [a, b], key: 7, prefer: true}
  motd: "one\ntwo"
  blank: ""
files:
  states/top.sls: |
    include:
      - moretop
    base:
      'dev-*':
        - lib.base
      'site:ams':
        - match: grain
        - lib.pkg
      'I@ntp:key:8':
        - nosuch
    dev:
      'G@site:ams and not other':
        - fromdev
  states/moretop.sls: "base: {'N@edges': [lib.pkg.part]}"
  states/other_top.sls: "base: {'*': [lib.base]}"
  states/nobody_top.sls: "base: {'nobody': [lib.base]}"
  states/broken_top.sls: "base: {'*': [{{ nosuch }}]}"
  states/scalar_top.sls: "base: {'*': lib.base}"
  dev/top.sls: "dev: {'*': [ignored]}"
  dev/ignored.sls: "ignored: test.nop"
  dev/fromdev.sls: |
    from_dev:
      test.show_notification:
        - text: {{ saltenv }} {{ sls }}
  dev/note.txt: "from dev\n"
  states/lib/base.sls: |
    base_one:
      test.succeed_with_changes:
        - name: first
    base_two: test.nop
  states/lib/empty.sls: "{% if false %}a: test.nop{% endif %}"
  states/lib/pkg/init.sls: "{include: [.part, ..base], pkg_init: test.nop}"
  states/lib/pkg/part.sls: "pkg_part: {test.show_notification: [text: {{ slspath }} {{ tpldir }}]}"
  states/lib/ping.sls: "{include: [lib.pong], ping: test.nop}"
  states/lib/pong.sls: "{include: [lib.ping], pong: test.nop}"
  states/note.txt: "plain {{ text }}\n"
  states/config.j2: |
    hostname {{ grains.id }} {{ extra }} {{ given }} {{ fallback }}
    {%- for server in pillar.ntp.servers %}
    ntp server {{ server }}
    {%- endfor %}
    ! {{ source }} {{ mode }}
  states/hello.sh: "#!/bin/sh\necho hello \"$@\"\n"
  states/hello.j2: "#!/bin/sh\necho {{ word }}\n"
cases:
  # Order
  - name: plain
    sls: |
      z: test.succeed_with_changes
      a: {test.succeed_without_changes: [name: other, comment: mine]}
      m: {test: [nop, anything: 1]}
  - state.apply plain test=True
  - state.test plain
  - state.sls plain mock=True
  - state.sls plain terse=True
  - name: failing
    sls: "{a: test.fail_without_changes, b: test.fail_with_changes, c: test.nop}"
  - state.apply failing test=True
  - name: order
    sls: |
      a: {test.nop: [order: last]}
      b: {test.nop: [order: -1]}
      c: test.nop
      d: {test.nop: [order: 2]}
      e: {test.nop: [order: first]}
      f: {test.nop: [order: 2, name: before]}
      g: {test.nop: [order: 1.5]}
  - state.show_low_sls order
  - name: names
    sls: |
      many:
        test.succeed_without_changes:
          - comment: common
          - names: [z, a, z, {own: [comment: own]}]
      after: {test.nop: [order: 1, require: [test: a]]}
  - state.show_low_sls names
  - {name: numeric_names, sls: "vlans: {test.nop: [names: [10, '20']]}\nb: {test.nop: [name: 5]}"}
  - {name: two_modules, sls: "both: {test.nop: [], grains.exists: [name: site]}"}
  - {name: json, sls: "#!json\n{\"a\": {\"test.nop\": []}}"}
  # Files
  - state.apply lib.pkg
  - state.show_sls lib.pkg
  - state.apply lib.base,lib.pkg.part
  - state.sls '["lib.p*g.*", "lib.base"]'
  - state.apply lib.ping
  - state.apply lib.empty
  - state.apply nosuch
  - state.apply fromdev saltenv=dev
  - state.apply lib.base saltenv=nosuch
  - {name: other_env, sls: "include: [dev: fromdev, 'lib.b*']"}
  - {name: bad_includes, sls: "include: [nosuch, nowhere: x, ...far]"}
  - {name: include_scalar, sls: "include: {a: b}"}
  - {name: conflict, sls: "{include: [lib.base], base_one: test.nop}"}
  - name: extending
    sls: |
      include: [lib.base]
      extend:
        base_one:
          test.succeed_without_changes:
            - name: renamed
            - require: [test: late]
        base_two: {grains.exists: [name: site]}
      late: test.nop
  - state.show_sls extending
  - {name: extend_by_name, sls: "{include: [lib.base], extend: {first: {test: [comment: found]}}}"}
  - {name: extend_unknown, sls: "extend: {nosuch: {test: [comment: x]}}"}
  - {name: excluding, sls: "{include: [lib.pkg], exclude: [sls: 'lib.pkg.*', id: base_two]}"}
  - state.apply lib.pkg exclude=lib.base
  - "state.sls lib.base exclude='[{id: base_one}]'"
  # Malformed files
  - {name: a_list, sls: "[a, b]", differs: Malformed, says: [does not render to a dictionary], retcode: 1}
  - {name: not_a_map, sls: "{a: word, b: [1]}"}
  - name: malformed
    sls: |
      colon: {test.nop: null}
      scalar: {test.nop: text}
      none: {test: [name: x]}
      two: {test.nop: [succeed_with_changes]}
      space: {test: [name x]}
      names: {test.nop: [names: x]}
      require: {test.nop: [require: x]}
      dotted: {test.nop: [require: [test.nop: two]]}
      illegal: {test.nop: [watch: [test: [a]]]}
      indented: {test.nop: [{require: [two], name: x}]}
  - {name: same_type, sls: "a: {test.nop: [], test.fail_with_changes: []}"}
  - {name: numeric_id, sls: "10: test.nop"}
  - {name: unknown_state, sls: "{a: nosuch.thing, b: test.nosuch, c: {test.nop: [require: [a]]}}"}
  - {name: missing_parameter, sls: "a: grains.present"}
  - name: bad_keyword
    sls: "{a: {grains.exists: [bogus: 1]}, b: test.nop}"
    differs: An argument that a state does not take
    says: ["'bogus' is an invalid keyword argument for 'grains.exists'", Success!]
    retcode: 2
  # Requisites
  - name: require
    sls: |
      a: {test.nop: [require: [test: c, b, id: named]]}
      b: test.nop
      c: {test.nop: [require: ['d*']]}
      d1: test.nop
      d2: test.nop
      e: {test.nop: [name: named]}
  - name: require_failed
    sls: "{a: {test.nop: [require: [b]]}, b: {test.nop: [require: [c]]}, c: test.fail_with_changes}"
  - state.apply require_failed test=True
  - {name: require_lost, sls: "{a: {test.nop: [require: [file: b, x], onchanges: [sls: y]]}, b: test.nop}"}
  - name: require_sls
    sls: |
      include: [lib.pkg, lib.empty]
      a: {test.nop: [order: 1, require: [sls: lib.pkg, sls: lib.empty]]}
  - name: require_in
    sls: |
      include: [lib.base]
      a: {test.nop: [name: named]}
      b: {test.nop: [require_in: [test: named]]}
      c: {test.nop: [require_in: [a]]}
      d: {test.nop: [require_in: [sls: lib.base]]}
      e: {test.nop: [require_in: {test: b}]}
  - {name: require_in_unknown, sls: "a: {test.nop: [require_in: [test: nosuch]]}"}
  - name: require_any
    sls: |
      good: test.nop
      bad: test.fail_without_changes
      skipped: {test.nop: [onchanges: [good]]}
      a: {test.nop: [require_any: [bad, good]]}
      b: {test.nop: [require_any: [bad]]}
      c: {test.nop: [require_any: [bad, skipped]]}
  - {name: mutual, sls: "{a: {test.nop: [require: [test: b]]}, b: {test.nop: [require: [test: a]]}}"}
  - name: cycle
    sls: "{a: {test.nop: [require: [b]]}, b: {test.nop: [watch: [c]]}, c: {test.nop: [require: [a]]}, d: test.nop}"
  - {name: self_cycle, sls: "a: {test.nop: [require: ['*']]}"}
  - name: watch
    sls: |
      quiet: {test.nop: [watch: [same]]}
      fired: {test.nop: [watch: [test: changed, same]]}
      own: {test.succeed_with_changes: [watch: [changed]]}
      cannot: {grains.exists: [name: site, watch: [changed]]}
      inverse: test.nop
      changed: {test.succeed_with_changes: [watch_in: [test: inverse]]}
      same: test.nop
  - state.apply watch test=True
  - name: watch_any
    sls: |
      bad: test.fail_with_changes
      changed: test.succeed_with_changes
      a: {test.nop: [watch_any: [bad, changed]]}
      b: {test.nop: [watch: [bad, changed]]}
      c: {grains.exists: [name: site, watch_any: [bad]]}
  - name: onchanges
    sls: |
      a: {test.nop: [onchanges: [same]]}
      b: {test.nop: [onchanges: [same, changed]]}
      c: {test.nop: [onchanges: [bad]]}
      d: {test.nop: [onchanges_any: [bad, changed]]}
      e: {test.nop: [require: [a]]}
      f: test.nop
      same: {test.nop: [onchanges_in: [test: f]]}
      changed: test.succeed_with_changes
      bad: test.fail_with_changes
  - state.apply onchanges test=True
  - name: onfail
    sls: |
      good: test.succeed_with_changes
      bad: {test.fail_without_changes: [onfail_in: [test: f]]}
      worse: test.fail_with_changes
      a: {test.nop: [onfail: [good]]}
      b: {test.nop: [onfail: [good, bad]]}
      c: {test.nop: [onfail_any: [good, bad]]}
      d: {test.nop: [onfail_all: [good, bad]]}
      e: {test.nop: [onfail_all: [worse, bad]]}
      f: test.nop
      g: {test.nop: [onfail: [good], onchanges: [good]]}
      h: {test.nop: [onfail: [good], watch: [good]]}
  - state.apply onfail test=True
  - name: onfail_stop
    sls: "{bad: test.fail_without_changes, mend: {test.nop: [onfail: [test: bad], onfail_stop: false]}}"
  - name: prereq
    sls: |
      change: test.succeed_with_changes
      drain: {test.nop: [prereq: [test: change]]}
      idle: {test.nop: [prereq: [same]]}
      same: test.nop
  - state.apply prereq test=True
  - name: prereq_in
    sls: |
      change: {test.succeed_with_changes: [prereq_in: [test: drain], require: [first]]}
      drain: test.nop
      first: test.nop
  - name: prereq_chain
    sls: |
      a: {test.succeed_with_changes: [prereq: [b]]}
      b: {test.succeed_with_changes: [prereq: [c]]}
      c: test.succeed_with_changes
  - name: prereq_failed
    sls: "{a: {test.fail_without_changes: [prereq: [b]]}, b: test.succeed_with_changes}"
    differs: A state whose `prereq` state failed
    says: ["One or more requisite failed: prereq_failed.a"]
    retcode: 2
  - name: prereq_of_failing
    sls: "{a: {test.nop: [prereq: [b]]}, b: test.fail_without_changes}"
  - name: prereq_watch
    sls: "{a: {test.nop: [prereq: [b]]}, b: {test.nop: [watch: [c]]}, c: test.succeed_with_changes}"
  - name: prereq_writes_once
    sls: |
      before: {cmd.run: [name: test ! -e <dir>/prereq.txt, prereq: [file: write]]}
      write: {file.managed: [name: <dir>/prereq.txt, contents: x]}
  - state.apply prereq_writes_once
  - name: listen
    sls: |
      a: {test.nop: [listen: [test: changed, other]]}
      b: {test.nop: [listen: [test: same]]}
      c: {cmd.wait: [name: echo heard]}
      changed: {test.succeed_with_changes: [listen_in: [cmd: c]]}
      other: test.succeed_with_changes
      same: test.nop
  - {name: listen_lost, sls: "a: {test.nop: [listen: [file: nosuch]]}"}
  - name: use
    sls: |
      model: {test.succeed_without_changes: [comment: shared, require: [last], use_in: [test: b]]}
      a: {test.succeed_with_changes: [use: [test: model]]}
      b: test.succeed_without_changes
      c: {test.succeed_without_changes: [comment: own, use: [model]]}
      last: test.nop
  - name: failhard
    sls: "{a: {test.nop: [require: [b]]}, b: {test.fail_without_changes: [failhard: true]}, c: test.nop}"
  - state.apply failhard test=True
  - name: no_such_requisite
    sls: "{a: test.nop, b: {test.nop: [require_all: [a]]}, c: {test.nop: [aggregate: true]}}"
    differs: Unsupported
    says: ["does not support 'require_all' in state 'test.nop'", "does not support 'aggregate'"]
    retcode: 2
  - name: side_by_side
    sls: |
      a: {test.succeed_with_changes: [parallel: true]}
      b: {test.fail_without_changes: [parallel: true]}
      c: {test.nop: [onchanges: [a]]}
      d: {test.nop: [require: [b]]}
  - state.check_request
  - state.request plain
  - state.run_request other
  - state.clear_request other
  - state.run_request
  - state.check_request
  - state.clear_request
  - name: watch_in_twice
    sls: "{a: {test.succeed_with_changes: [watch_in: [test: b, test: c]]}, b: test.nop, c: test.nop}"
    differs: A list under `watch_in`
    says: ["'Requisites with changes': ['test: a']"]
    retcode: 0
  # Conditions and retries
  - name: onlyif
    sls: |
      a: {test.succeed_with_changes: [onlyif: 'true']}
      b: {test.succeed_with_changes: [onlyif: ['true', exit 3]]}
      c: {test.nop: [onlyif: [{fun: test.echo, args: [x]}, {fun: pillar.get, key: ntp, get_return: key}]]}
      d: {test.nop: [onlyif: [{fun: file.file_exists, path: /nosuch}]]}
      e: {test.nop: [onlyif: 'false', watch: [a]]}
      f: {cmd.run: [name: 'true', onlyif: test "$A" = 1 -a "$PWD" = /, env: {A: '1'}, cwd: /]}
  - name: unless
    sls: |
      a: {test.succeed_with_changes: [unless: 'true']}
      b: {test.succeed_with_changes: [unless: ['true', 'false']]}
      c: {test.nop: [unless: [fun: test.true]]}
      d: {test.nop: [unless: 'false', onlyif: 'false']}
      e: {test.nop: [unless: 'true', onlyif: 'false']}
  - name: creates
    sls: |
      a: {cmd.run: [name: exit 1, creates: <dir>/prereq.txt]}
      b: {cmd.run: [name: exit 1, creates: [<dir>/prereq.txt, /]]}
      c: {cmd.run: [name: 'true', creates: [<dir>/nosuch]]}
  - name: check_cmd
    sls: "{a: {test.fail_with_changes: [check_cmd: ['true']]}, b: {test.nop: [check_cmd: ['true', 'false']]}}"
  - name: retry
    sls: |
      never: {test.fail_without_changes: [retry: {attempts: 3, interval: 0}]}
      second:
        cmd.run:
          - name: test -e <dir>/tried || ! touch <dir>/tried
          - retry: {attempts: 5, interval: 0}
      until: {test.nop: [retry: {until: false, interval: 0}]}
  - state.apply retry test=True
  - name: slots
    sls: |
      a:
        test.succeed_without_changes:
          - comment: __slot__:salt:test.arg(one, k=two).kwargs.k ~ " more"
      b: {test.show_notification: [text: "__slot__:salt:pillar.get('ntp:servers:1')"]}
  - name: boolean_condition
    sls: "a: {test.fail_without_changes: [onlyif: false]}"
    differs: "`onlyif: False`"
    says: [onlyif condition is false]
    retcode: 0
  # Pillar
  - name: inline
    sls: |
      a: {test.show_notification: [text: "{{ pillar.ntp.key }} {{ salt['pillar.get']('ntp:servers:0') }}"]}
      b: {module.run: [pillar.get: [ntp:key]]}
  - "state.apply inline pillar='{ntp: {key: 9}}'"
  - state.apply inline pillar=text
  - pillar.get ntp:key
  - name: check_pillar
    sls: |
      a: {test.check_pillar: [present: [motd], integer: [ntp:key], dictionary: ntp, verbose: true]}
      b: {test.check_pillar: [string: [ntp:key], boolean: [nosuch], listing: [motd]]}
      c: test.check_pillar
  - name: configurable
    sls: |
      a: {test.configurable_test_state: [changes: false, result: false, comment: said, warnings: careful]}
      b: test.configurable_test_state
      c: {test.configurable_test_state: [changes: maybe]}
      d: test.show_notification
  - state.apply configurable test=True
  # The other functions
  - state.show_top
  - state.show_top saltenv=dev
  - state.highstate
  - state.apply test=True saltenv=base whitelist=lib.base
  - state.highstate whitelist=nosuch
  - state.show_highstate
  - state.show_lowstate
  - state.show_states
  - state.top other_top.sls saltenv=base
  - state.top nobody_top.sls
  - state.top scalar_top.sls
  - {job: state.top broken_top.sls, differs: A top file that does not render, says: [broken_top.sls, nosuch], retcode: 1}
  - state.sls_id c require
  - state.sls_id nosuch require
  - state.sls_exists nosuch
  - state.id_exists a,b require
  - state.single test.succeed_with_changes name=x
  - state.single test.fail_with_changes x test=True
  - state.single nosuch.thing x
  - state.single nodot x
  - "state.high '{a: {test: [nop]}}'"
  - "state.template_str 'a: test.nop'"
  - state.running
  - job: state.apply plain tset=True
    differs: An unknown keyword
    says: ["did you mean 'test'"]
    retcode: 1
  # module
  - name: module_new
    sls: |
      a: {module.run: [test.echo: [hello], 'test.echo:again': [text: again], test.true: null]}
      b: {module.run: [test.arg_clean: [1, k: v]]}
      c: {module.run: [test.false: [], test.echo: []]}
      d: {module.run: [no.such: [], test.true: []]}
      e: {module.wait: [test.echo: [woken], watch: [a]]}
      f: {module.wait: [test.echo: [asleep]]}
  - state.apply module_new test=True
  - name: module_old
    sls: |
      test.true: module.run
      a: {module.run: [name: test.echo, text: hello]}
      b: {module.run: [name: test.arg_clean, args: [1, 2], kwargs: {k: v}]}
      c: {module.run: [name: service.status, m_name: apache]}
      d: {module.run: [name: test.echo]}
      e: {module.run: [name: no.such]}
      f: {module.run: [name: test.false]}
      g: {module.wait: [name: test.echo, text: woken, watch: [a]]}
  - state.apply module_old test=True
  # cmd
  - name: cmd
    sls: |
      echo out; echo err >&2: cmd.run
      exit 3: cmd.run
      exit 4: {cmd.run: [success_retcodes: [4]]}
      echo "$A" "$PWD"; cat: {cmd.run: [env: [A: b], cwd: /, stdin: fed]}
      pwd: {cmd.run: [cwd: /nosuch]}
      umask: {cmd.run: [umask: '027']}
      echo woken: {cmd.wait: [watch: [umask]]}
      echo asleep: cmd.wait
  - state.apply cmd test=True
  - name: stateful
    sls: |
      a: {cmd.run: [name: "echo work; echo changed=yes comment=\\'it is done\\' n=1", stateful: true]}
      b: {cmd.run: [name: 'echo "{\"changed\": false, \"comment\": \"same\"}"', stateful: true]}
      c: {cmd.run: [name: echo junk, stateful: true]}
      d: {cmd.run: [name: 'true', stateful: [test_name: 'echo; echo changed=yes']]}
  - state.apply stateful test=True
  - name: script
    sls: |
      salt://hello.sh: {cmd.script: [args: a b]}
      hello.sh c: {cmd.script: [source: salt://hello.sh]}
      salt://hello.j2: {cmd.script: [template: jinja, context: {word: filled}]}
      salt://nosuch.sh: cmd.script
  # file
  - name: new_files
    sls: |
      <dir>/w/deep/a: {file.managed: [contents: [one, two], makedirs: true, mode: 640]}
      <dir>/w/b: {file.managed: [source: salt://note.txt]}
      <dir>/w/c: {file.managed: [source: [salt://nosuch, 'salt://note.txt?saltenv=dev'], mode: '0600']}
      <dir>/w/d: {file.managed: [contents_pillar: motd, contents_newline: false]}
      <dir>/w/e: {file.managed: [contents_grains: site, mode: 0444]}
      <dir>/w/empty: file.managed
      <dir>/w/not: {file.managed: [create: false]}
      <dir>/w/config:
        file.managed:
          - source: salt://config.j2
          - template: jinja
          - extra: 1
          - context: {given: 2}
          - defaults: {given: no, fallback: 3}
          - mode: 644
    job: state.apply new_files test=True
  - state.apply new_files
  - state.apply new_files
  - state.apply new_files test=True
  - cmd.run 'cd <dir>/w; stat -c "%n %a" * deep/*; tail deep/a b c d e config'
  - name: changed_files
    sls: |
      <dir>/w/deep/a: {file.managed: [contents: [one, '2', three], mode: 600, backup: minion]}
      <dir>/w/b: {file.managed: [contents: secret, show_changes: false]}
      <dir>/w/c: {file.managed: [source: <dir>/w/e, mode: 644]}
      <dir>/w/d: {file.managed: [contents: other, replace: false, mode: 600]}
      <dir>/w/e: {file.managed: [contents: "{{ '{{ grains.site }} {{ x }}' }}", template: jinja, context: {x: y}]}
      <dir>/w/empty: {file.managed: [contents: "a\0b"]}
    job: state.apply changed_files test=True
  - state.apply changed_files
  - name: bad_files
    sls: |
      relative: file.managed
      <dir>/w: file.managed
      <dir>/nosuch/a: {file.managed: [contents: x]}
      <dir>/w/1: {file.managed: [source: salt://nosuch]}
      <dir>/w/2: {file.managed: [source: [salt://nosuch]]}
      <dir>/w/3: {file.managed: [source: salt://note.txt, contents: x]}
      <dir>/w/4: {file.managed: [contents_pillar: nosuch]}
      <dir>/w/5: {file.managed: [contents_pillar: blank, allow_empty: false]}
      <dir>/w/6: {file.managed: [user: nosuch, group: nosuch]}
      <dir>/w/7: {file.managed: [source: salt://note.txt, template: nosuch]}
      <dir>/w/8: {file.managed: [contents: x, check_cmd: grep -q y]}
      <dir>/w/9: {file.managed: [contents: y, check_cmd: grep -q y]}
  - name: broken_template
    sls: "<dir>/w/b: {file.managed: [contents: \"{{ '{{ nosuch }}' }}\", template: jinja]}"
    differs: "`contents` that do not render"
    says: ["Unable to manage file", nosuch]
    retcode: 2
  - name: folders
    sls: |
      <dir>/w/x/y/: {file.directory: [makedirs: true, mode: 750]}
      <dir>/w/deep: {file.directory: [dir_mode: 700, file_mode: 400, recurse: [mode]]}
      <dir>/w/c: file.directory
      <dir>/w/d: {file.directory: [force: true]}
      <dir>/w: file.directory
    job: state.apply folders test=True
  - state.apply folders
  - job: state.single file.directory <dir>/nosuch/a
    differs: A `file.directory` that fails
    says: [No directory to create, "'changes': {}"]
    retcode: 2
  - name: absent
    sls: |
      <dir>/w/x: file.absent
      <dir>/w/e: file.absent
      <dir>/w/nosuch: file.absent
      relative: file.absent
      a: {file.exists: [name: <dir>/w/e]}
      b: {file.missing: [name: <dir>/w/e]}
    job: state.apply absent test=True
  - state.apply absent
  - name: file_functions
    sls: |
      {% set f = '<dir>/w/f' %}
      a:
        test.show_notification:
          - text: {{ [
              salt['file.write'](f, 'a', 1), salt['file.append'](f, 'b'), salt['file.read'](f),
              salt['file.get_hash'](f, 'md5'), salt['file.set_mode'](f, '0640'), salt['file.get_mode'](f),
              salt['file.get_user'](f), salt['file.get_group'](f), salt['file.stats'](f)['size'],
              salt['file.basename'](f), salt['file.dirname']('/a//b'), salt['file.join']('/a', 'b'),
              salt['file.normpath']('a/./b/../../..'), salt['file.mkdir'](f ~ 'd'), salt['file.makedirs'](f ~ 'd/e/f'),
              salt['file.readdir'](f ~ 'd'), salt['file.copy'](f, f ~ '2'), salt['file.rename'](f ~ '2', f ~ '3'),
              salt['file.touch'](f ~ '4'), salt['file.get_diff'](f ~ '3', f ~ '4'), salt['file.is_link'](f),
              salt['file.directory_exists'](f), salt['file.remove'](f ~ 'd'), salt['file.remove'](f ~ 'd'),
              salt['file.apply_template_on_contents']('{{ x }}', 'jinja', {'x': 1}, None, 'base'),
            ] | map('string') | join('|') | json }}
  # service and pkg
  - name: services
    sls: |
      apache: service.dead
      samba: service.running
      ntp: {service.running: [watch: [apache]]}
      nosuch: service.running
      gone: service.dead
    job: state.apply services test=True
  - state.apply services
  - state.single service.running apache enable=True
  - state.single service.enabled apache
  - {name: packages, sls: "{nosuch: pkg.removed, none: {pkg.installed: [pkgs: []]}}"}
  - job: state.single pkg.installed vim version='"9.0"'
    differs: "`pkg.installed`"
    says: ["installed/updated: vim=9.0"]
    retcode: 0
  # schedule and event
  - name: schedule
    sls: |
      job: {schedule.present: [function: test.ping, hours: 5]}
      nosuch: schedule.absent
    job: state.apply schedule test=True
  - state.apply schedule
  - state.apply schedule
  - state.single schedule.present job function=test.ping hours=6 test=True
  - state.single schedule.present job function=test.ping hours=6
  - state.single schedule.disabled job test=True
  - state.single schedule.disabled job
  - state.single schedule.enabled job
  - state.single schedule.absent job test=True
  - state.single schedule.absent job
  - name: event
    sls: |
      states/sent: {event.send: [data: {a: 1}]}
      states/woken: {event.wait: [data: {b: 2}, watch: [states/sent]]}
      fired: {test.nop: [fire_event: told]}
  - state.apply event test=True
  # grains
  - name: grains
    sls: |
      rack: {grains.present: [value: 4]}
      site: {grains.present: [value: ams]}
      roles: {grains.list_present: [value: [edge, core]]}
      nosuch: grains.exists
    job: state.apply grains test=True
    retcode: 2
  - {job: state.apply grains, retcode: 2}
  - pillar: {}
  - name: grains_again
    sls: |
      b: {grains.list_absent: [name: roles, value: [edge, none]]}
      c: {grains.append: [name: roles, value: leaf]}
      d: {grains.append: [name: rack, value: 5]}
      e: {grains.absent: [name: rack]}
      f: {grains.absent: [name: nosuch]}
      g: {grains.list_present: [name: roles, value: [core, spine]]}
    job: state.apply grains_again test=True
    retcode: 2
  - {job: state.apply grains_again, retcode: 2}
  - pillar: {}
  - state.disable test.fail_*,plain
  - pillar: {}
  - state.list_disabled
  - {job: state.apply plain, retcode: 1}
  - {job: state.apply failing, retcode: 2}
  - state.enable test.fail_*,plain,other
  - pillar: {}
  # Dry runs from elsewhere
  - name: own_test
    sls: "a: {cmd.run: [name: echo ran, test: true]}"
    differs: "`test: True` on a state"
    says: [would have been executed]
    retcode: 0
  - pillar: {test: true}
  - state.apply plain
  - state.apply plain test=False
