# Played by tests/states/test_everyday_differential.py. `jobs` are as tests/master/differential/README.md describes.
# `<web>` is the URL of the server in tests/harness/servers.py, and `<closed>` is a port that nothing listens on.
config:
  grains: {platform: acme}
pillar:
  ports:
    - {name: eth1, up: true, mtu: 9000, vlans: [10, 20], peer: {z: 1, a: 2}}
    - {name: eth0, up: false, mtu: 1500, vlans: [30], peer: null}
files:
  states/fsm/index: |
    Template, Hostname, Platform, Command

    version.textfsm, .*, acme, sh[[ow]] ver[[sion]]
  states/fsm/version.textfsm: |
    Value Filldown Host (\S+)
    Value Required Version (\S+)
    Value List Feature (\w+)

    Start
      ^host ${Host}
      ^feature ${Feature}
      ^version ${Version} -> Record
  states/version.txt: "host r1\nfeature bgp\nfeature ospf\nversion 1.2\nversion 3\n"
jobs:
  - textfsm.extract salt://fsm/version.textfsm raw_text_file=salt://version.txt
  - textfsm.extract salt://fsm/version.textfsm 'version 9'
  - textfsm.extract salt://fsm/version.textfsm nothing
  - textfsm.extract salt://fsm/version.textfsm
  - textfsm.extract salt://fsm/version.textfsm raw_text_file=salt://nosuch
  - textfsm.extract salt://nosuch x
  - textfsm.index 'sh ver' acme output_file=salt://version.txt textfsm_path=salt://fsm/
  - textfsm.index 'show version' platform_grain_name=platform output='version 9' textfsm_path=salt://fsm
  - textfsm.index 'show clock' acme output=x textfsm_path=salt://fsm
  - textfsm.index 'show version' acme textfsm_path=salt://fsm
  - textfsm.index 'show version' acme output=x textfsm_path=salt://nosuch
  - textfsm.index 'show version' platform_grain_name=nosuch
  - textfsm.index 'show version'

  - http.query <web>/json
  - http.query <web>/json decode=True status=True text=True headers=True
  - http.query <web>/yaml decode=True
  - http.query <web>/xml decode=True
  - http.query <web>/text decode=True
  - http.query <web>/text decode=True decode_type=yaml
  - http.query <web>/status/204 status=True
  - http.query <web>/status/404
  - http.query <web>/status/500 raise_error=False status=True
  - "http.query <web>/echo?a=1 params='{b: x y, c: 2}' username=u password=p"
  - "http.query <web>/echo method=POST data='{a: 1, b: x&y}' header_list='[\"X-Token: t\"]'"
  - "http.query <web>/echo method=PUT data=text header_dict='{Content-Type: text/plain}'"
  - http.query <web>/redirect/302?to=/echo method=POST data=x
  - http.query <web>/redirect/307?to=/echo method=POST data=x
  - http.query <web>/redirect/302
  - "http.query <web>/hang opts='{http_request_timeout: 0.3}'"
  - http.query <web>/echo method=DELETE test=True
  - http.query <web>/json test=True test_url=<web>/json
  - http.query <web>/json text_out=<dir>/body
  - http.query <web>/echo method=POST data_file=<dir>/body
  - http.wait_for_successful_query <web>/third?<id> request_interval=0.05
  - http.wait_for_successful_query <web>/status/503 wait_for=0.1 request_interval=0.05
  - network.connect 127.0.0.1 <closed>

  - file.write <dir>/f 'port 1' '#bind a' last
  - file.search <dir>/f '^port \d$'
  - file.search <dir>/nosuch a ignore_if_missing=True
  - file.contains_regex <dir>/f ^bind lchar=#
  - file.replace <dir>/f port listen dry_run=True
  - file.replace <dir>/f port listen show_changes=False
  - file.replace <dir>/f nosuch x
  - file.replace <dir>/nosuch a b
  - file.line <dir>/f x mode=ensure after=listen
  - file.line <dir>/f x mode=ensure after=listen
  - file.line <dir>/nosuch x mode=delete
  - file.uncomment <dir>/f bind
  - file.comment <dir>/f ^last
  - file.comment_line <dir>/f ^nosuch
  - file.blockreplace <dir>/f content=x append_if_not_found=True
  - file.prepend <dir>/f one two
  - file.read <dir>/f
  - file.symlink f <dir>/link
  - file.symlink other <dir>/link
  - file.symlink other <dir>/f
  - file.readlink <dir>/link
  - file.readlink <dir>/f
  - file.user_to_uid root
  - file.group_to_gid nosuch
# Applied as a dry run, and then for real.
states:
  - http.query: {name: <web>/json, status: 200, match: '"up"'}
  - http.query: {name: <web>/json, match: 'p\w+s', match_type: pcre, decode: true}
  - http.query: {name: <web>/json, match: down, status: '2\d\d', status_type: pcre}
  - http.query: {name: <web>/status/404, status: [200, 404], status_type: list}
  - http.query: {name: <web>/status/500, status: [200], status_type: list}
  - http.query: {name: <web>/echo, status: 200, method: POST, data: x, test_url: <web>/echo, wait_for: 5}
  - http.query: {name: <web>/json}
  - http.wait_for_successful_query: {name: <web>/json, status: 200, wait_for: 0.1, request_interval: 0.05}
  - http.wait_for_successful_query: {name: <web>/json, status: 201, wait_for: 0.1, request_interval: 0.05}
  - loop.until: {name: test.ping, condition: m_ret is True}
  - loop.until:
      name: test.arg
      m_args: [None is True]
      m_kwargs: {n: '7'}
      condition: "len(m_ret['args']) == 1 and 'None is' in m_ret['args'][0] and int(m_ret['kwargs']['n']) > 6 and m_ret.get('x') is None"
  - loop.until: {name: test.echo, m_args: [a], condition: "m_ret == 'b'", timeout: 0.2, period: 0.3}
  - loop.until: {name: no.such, condition: 'True'}
  - loop.until: {name: test.ping}
  - loop.until_no_eval: {name: test.ping, expected: true}
  - loop.until_no_eval: {name: test.echo, args: [abc], expected: b, compare_operator: contains, init_wait: 0.01}
  - loop.until_no_eval: {name: test.arg_clean, kwargs: {a: b}, expected: 'kwargs:a:b', compare_operator: data.subdict_match}
  - loop.until_no_eval: {name: test.echo, args: [192.0.2.1], expected: 192.0.2.0/24, compare_operator: network.ip_in_subnet}
  - loop.until_no_eval: {name: test.echo, args: [a], expected: b, compare_operator: ge, timeout: 0.2, period: 0.3}
  - loop.until_no_eval: {name: test.ping, expected: true, compare_operator: nosuch}
  - loop.until_no_eval: {name: no.such, expected: true}
templates:
  - "{{ pillar.ports | json_query('[?up].name') }} {{ pillar.ports | json_query('[?name==`eth0`].mtu | [0]') }}"
  - "{{ pillar | json_query('ports[].vlans[]') }} {{ pillar | json_query('ports[0].peer.*') }} {{ pillar | json_query('no.such') }}"
  - "{{ pillar.ports | json_query('sort_by(@, &mtu)[::-1].{z: name, a: length(vlans)}') }}"
  - "{{ pillar.ports | json_query(\"[?name > 'eth0' && contains(vlans, `10`) || !peer].to_string(@)\") }}"
  - "{{ pillar.ports | json_query('[max_by(@, &mtu).name, avg([].mtu), join(`\", \"`, map(&type(peer), @)), keys(merge([0], {x: `1`}))]') }}"
  - "{{ {'r': {'id': 1, 'a': ['x<', 'yy'], 'b': {'c': [{'d': 'e\"'}, {'f': true}]}, 'g': {}}} | xml }}"
  - "{{ {'r': 'text'} | xml }}"
  - "{{ {'a': 'x\"<', 'b': none, 'c': 1} | xmlattr }}|{{ {'a': 1} | xmlattr(false) }}"
  - "{{ '<p>a  <b>b</b><!-- <i> -->\n c &amp; &eacute; &#65; < d' | striptags }}"
  - "{{ 'see (http://example.com/a_(b)), www.example.org. x@example.com, example.net:80/x <https://192.0.2.1> no.thing' | urlize }}"
  - "{{ 'https://example.com/long mailto:x@example.com ssh://r1' | urlize(12, true, '_blank', extra_schemes=['ssh://']) }}"
  - "{{ ['a', 1, ['b'], {'c': 'd'}] | json_encode_list }} {{ ['a'] | json_decode_list }}"
  - "{{ {'a': ('b', 1)} | json_encode_dict }} {{ {'a': none} | json_decode_dict }}"
  - "{{ ['+---+', '| id | name |', '', '| 1 | a |', '| 2.5 | b |'] | mysql_to_dict('name') }}"
  - "{{ lipsum(2, false, 3, 4).split() | length }} {{ lipsum(1).startswith('<p>') }}"
  - "{{ '/etc/passwd' | file_hashsum }} {{ '/etc/passwd' | file_hashsum('md5') }}"
  - "{% for it in ['/etc/passwd', '/bin/sh', '/nosuch'] %}{{ it | is_text_file }} {{ it | is_bin_file }} {{ it | is_empty }} {% endfor %}"
  - "{{ 'root' | get_uid }} {{ 'nosuch' | get_uid }} {{ 'sh' | which }} {{ 'nosuch' | which }}"
  - "{{ '<files>/fsm' | list_files | sort }}"
  - "{{ '<web>/json' | http_query(decode=true) }} {{ ('<web>/echo' | http_query('POST', data='x')).body }}"
  - "{{ '127.0.0.1' | dns_check(<closed>) }}"
