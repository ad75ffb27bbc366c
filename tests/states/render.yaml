# Played by tests/states/test_render.py against a stock salt-proxy and proxyhost.
config:
  grains: {roles: [edge, lab], site: ams}
  jinja_sls_env: {trim_blocks: true, lstrip_blocks: true}
pillar:
  ntp: {servers: [192.0.2.1, 192.0.2.2], prefer: true, key: null}
  vlans: {10: users, 20: voice}
  ports:
    - {name: Eth10, vlan: 20, up: true, role: Access}
    - {name: Eth2, vlan: 10, up: false, role: trunk}
    - {name: eth3, vlan: 10, up: true, role: access, mtu: 9000}
files:
  states/tpl/macros.jinja: |
    {% set shared = [] %}{% set _hidden = 1 %}
    {% macro port(name, mtu=1500) -%}
    interface {{ name }} mtu {{ mtu }}{{ suffix | default('') }}
    {%- endmacro %}
    {% macro where() %}{{ tpldir }} {{ tplfile }} {{ grains.site }}{% endmacro %}
  states/tpl/map.jinja: |
    {% import_yaml 'tpl/defaults.yaml' as defaults %}
    {% set ntp = salt['grains.filter_by']({'ams': {'zone': 'CET'}}, grain='site', merge=pillar.ntp) %}
    {% do salt['defaults.merge'](defaults, {'ntp': ntp}) %}
  states/tpl/defaults.yaml: |
    ntp: {zone: UTC, port: {{ 100 + 23 }}}
    mode: 0644
  states/tpl/data.json: '{"a": [1, 2.5, null], "site": "{{ grains.site }}"}'
  states/tpl/line.jinja: "line {{ item | default('none') }}\n"
  states/tpl/base.jinja: "<{% block a %}A{% endblock %}|{% block b %}B{{ x }}{% endblock %}|{{ self.a() }}>\n"
  states/tpl/broken.jinja: "fine\n{{ nothing }}\n"
  states/tpl/sub/init.sls: |
    {% from '../macros.jinja' import where with context %}
    {% import './near.jinja' as near %}
    paths: {{ [sls, slspath, slsdotpath, slscolonpath, sls_path, tpldir, tplfile, tpldot, saltenv] }}
    where: {{ where() }} {{ near.name }}
    text: |
      {% for n in range(2) %}
        {% if n %}
      odd
        {% endif %}
      {% endfor %}
  states/tpl/sub/near.jinja: "{% set name = 'near' %}"
  states/tpl/formula/defaults.yaml: "a: {b: [1, 2]}\n"

# Each must render, and to the same text.
templates:
  # Printing
  - "{{ none }} {{ true }} {{ 1.0 }} {{ 1e20 }} {{ 0.1 + 0.2 }} {{ 1e-7 }} {{ 2 ** 70 }} {{ -0.0 }}"
  - '{{ [none, true, "it''s", ''say "x"'', 1.5, (1,), (), {}, {1: [2]}, "a\nb", "é"] }}'
  - '{{ {"a": "x\ny\té", "b": {"c": "it''s\n"}, "d": ["x\n"]} }} {{ {"a": "x\n"} | string }} {{ "" ~ {"a": none} }}'
  - "{{ pillar.ntp }} {{ pillar.vlans }} {{ pillar.vlans[10] }} {{ pillar.vlans.20 }} {{ pillar.ports.0.name }}"
  - "{{ pillar.vlans.keys() }} {{ pillar.vlans.values() }} {{ pillar.vlans.items() }} {{ range(3) }} {{ range(1, 9, 2) }}"
  - "{{ odict([('b', 1), ('a', 2)]) }} {{ odict(b=1) | string }} {{ dict([(1, 2)], z=3) }} {{ 'é'.encode() }}"
  - "{{ 1, 'a' }} {% for x in 1, 2 if x > 1 %}{{ x }}{% endfor %} {% set a, b = 1, 2 %}{{ b }}{{ +a }}{% print a %}"
  - '{{ "a\/b\d\x41\u00e9\101" "c" }} {{ 1_000 }} {{ 0x1f }}'
  # Operators
  - "{{ 7 / 2 }} {{ 4 / 2 }} {{ -7 // 2 }} {{ -7 % 3 }} {{ 7 % -3 }} {{ 7.5 // 2 }} {{ -7.5 % 2 }} {{ 2 ** -1 }} {{ true + 1 }}"
  - "{{ 'ab' * 2 }} {{ 2 * [1] }} {{ [1] + [2] }} {{ (1,) + (2,) }} {{ 'a' * -1 }} {{ 1 ~ 2 + 3 ~ '' if false else 1 ~ none }}"
  - "{{ 1 == 1.0 }} {{ [1] == (1,) }} {{ {'a': 1, 'b': 2} == {'b': 2, 'a': 1} }} {{ 1 < 2 <= 2 }} {{ [1, 2] < [1, 3] }} {{ {1: 'a'}[true] }}"
  - "{{ '' or 'x' }} {{ 0 and 1 }} {{ [] or none }} {{ not [] }} [{{ 'x' if false }}] {{ ('x' if false) ~ 'y' }}"
  - "{{ 'a' in 'cat' }} {{ 10 in pillar.vlans }} {{ 3 not in [1] }} {{ 'test.ping' in salt }} {{ 'no.such' in salt }}"
  - "{{ 'héllo'[1] }} {{ 'hello'[-3:] }} {{ 'hello'[::-2] }} {{ [1, 2, 3][:-1] }} {{ (1, 2, 3)[1:99] }} {{ [1, 2, 3][5:0:-1] }}"
  - "{{ '%s is %d%%' % ('x', 5.7) }} {{ '%5s|%-5s|%03d|%x|%#o|%.2f|%e|%+d|%r|%c' % ('a', 'b', 7, 255, 8, 2.675, 1234.5, 1, 'q', 65) }}"
  - "{{ '%(a)s %(b)05.1f' % {'a': [none], 'b': 2} }} {{ '%s' % [1] }} {{ '%s' % none }} {{ '%*d' % (4, 2) }} {{ '%s-%s' | format(1, true) }} {{ '%g' % 1e-5 }}"
  - "{{ '{} {} {x!r} {{}}'.format(1, none, x='y') }} {{ '{1:>5}|{0:<4}|{0:^5}|{2:08.3f}|{3:,}|{3:#x}|{3:b}'.format('a', 'b', 3.14159, 1234567) }}"
  - "{{ '{0[a]} {p.name} {1:{2}d} {3:.0%} {3:<7.1%}|{3:06.0%}'.format({'a': 1}, 5, 3, 0.25, p=pillar.ports[0]) }} {{ '{a}'.format_map({'a': 1}) }} {{ '{:02X}{:*^7s}{:.2}'.format(10, 'a', 1.234) }}"
  # Methods of text
  - "{{ ' a  b c '.split() }} {{ ' a  b c '.split(none, 1) }} {{ ' a  b c '.rsplit(maxsplit=1) }} {{ 'a/b//c'.split('/') }} {{ 'a/b/c'.rsplit('/', 1) }} {{ ''.split(',') }}"
  - '{{ "a\r\nb\n\nc".splitlines() }} {{ "a\nb\n".splitlines(true) }} {{ "a=b=c".partition("=") }} {{ "abc".rpartition("=") }} {{ "a\tb".expandtabs(4) }}'
  - "{{ 'xxaxx'.strip('x') }} [{{ ' a '.lstrip() }}] [{{ ' a '.rstrip() }}] {{ 'Eth1'.removeprefix('Eth') }} {{ 'a.j2'.removesuffix('.j2') }} {{ 'aaa'.replace('a', 'b', 2) }}"
  - "{{ 'Gi0/1'.startswith(('Te', 'Gi')) }} {{ 'abc'.endswith('b', 0, 2) }} {{ 'éabab'.find('b') }} {{ 'abab'.rfind('a') }} {{ 'abab'.index('a', 1) }} {{ 'abc'.find('z') }} {{ 'aaa'.count('a', 1) }}"
  - "{{ \"they're 2nd-rate\".title() }} {{ 'hELLO'.capitalize() }} {{ 'aB'.swapcase() }} {{ '-7'.zfill(4) }} {{ 'a'.center(4, '*') }} {{ 'ab'.center(5, '*') }} {{ 'a'.ljust(3) }}|{{ 'a'.rjust(3, '0') }}"
  - "{% for s in ['12', 'a1', 'Ab', 'AB', ' ', '', '_x'] %}{{ [s.isdigit(), s.isalpha(), s.isalnum(), s.islower(), s.isupper(), s.istitle(), s.isspace(), s.isidentifier()] }}{% endfor %}"
  - "{{ ', '.join(grains.roles) }} {{ '-'.join('abc') }} {{ 'é'.encode('utf-8').decode() }} {{ 'a'.encode().hex() }} {{ (255).bit_length() }}"
  # Lists and dicts that change
  - "{% set a = [] %}{% set b = a %}{% for n in range(3) %}{% do a.append(n) %}{% endfor %}{{ b }} {{ a.append(9) }} {{ b.pop() }} {{ b.pop(0) }} {{ a }}"
  - "{% set a = [3, 1] %}{% do a.extend((2, 1)) %}{% do a.insert(-1, 7) %}{% do a.remove(1) %}{{ a }}{% do a.sort(reverse=true) %}{{ a }}{% do a.reverse() %}{{ a }} {{ a.index(3) }} {{ a.count(1) }}"
  - "{% set d = {'a': {'n': []}} %}{% set c = d.copy() %}{% do c.a.n.append(1) %}{% do c.update({'b': 1}, z=2) %}{% do d.setdefault('l', []).append(5) %}{{ d }} {{ c }} {{ c.pop('b') }} {{ c.pop('q', 0) }} {{ c.popitem() }} {{ c }}"
  - "{% for n in range(2) %}{% set fresh = [] %}{% do fresh.append(n) %}{{ fresh }}{% endfor %} {% set cell = [] %}{% set row = [cell] * 2 %}{% do row[0].append(1) %}{{ row }}"
  - "{% macro add(list) %}{% do list.append(1) %}{% endmacro %}{% set l = [] %}{{ add(l) }}{% set _ = l.append(2) %}{% if l.append(3) %}{% endif %}{% do [l.append(4)] %}{{ l }}"
  - "{% set d = {'items': 1, 'x': 2} %}{{ d['items'] }} {{ d.items() | list }} {{ d.get('y') }} {{ d.get('y', 3) }} {{ d.keys() | list }} {{ d.keys() - ['x'] }} {{ {}.fromkeys('ab', 0) }}"
  - "{% set d = {'a': {'b': 1}} %}{% set inner = d.a %}{% do salt.slsutil.update(d, {'a': {'c': 2}}) %}{{ d }} {{ inner }}{% do salt.defaults.merge(d, {'z': 1}, in_place=false) %}{{ d }}"
  - "{% set hosts = {'a': {'l': [1]}, 'b': none} %}{% do salt['defaults.update'](hosts, {'l': [0], 'm': 1}) %}{{ hosts }} {% set c = salt.defaults.deepcopy(hosts) %}{% do c.a.l.clear() %}{{ hosts.a }}"
  - "{% set d = {} %}{% do d | set_dict_key_value('a:b', 1) %}{% do d | append_dict_key_value('a:l', 2) %}{% do d | extend_dict_key_value('a:l', [3]) %}{{ d | update_dict_key_value('a/u', {'x': 1}, delimiter='/') }}"
  # Statements and scope
  - "{% set x = 1 %}{% for n in [1, 2] %}{% set x = x + n %}{{ x }}{% endfor %}{{ x }}{% if true: %}{% set y = 2 %}{% else: %}{% endif %}{{ y }}{% with x = 5, z = x %}{{ x }}{{ z }}{% endwith %}{{ z is defined }}"
  - "{% set ns = namespace(n=0) %}{% for p in pillar.ports if p.up %}{% set ns.n = ns.n + p.vlan %}{{ loop.index }}/{{ loop.length }} {% endfor %}{{ ns.n }}"
  - "{% for c in 'aab' %}{{ [loop.index0, loop.revindex, loop.revindex0, loop.first, loop.last, loop.cycle('x', 'y'), loop.changed(c), loop.previtem | default('-'), loop.nextitem is defined] }}{% endfor %}"
  - "{% for n in range(9) %}{% if n == 1 %}{% continue %}{% elif n == 3 %}{% break %}{% endif %}{{ n }}{% endfor %}{% for n in [] %}{% else %}empty{% endfor %}"
  - "{% for k, v in {'a': {'b': {'c': 1}}, 'd': 2}.items() recursive %}{{ loop.depth }}{{ k }}({{ loop(v.items()) if v is mapping else v }}){% endfor %}{% for (a, b), c in [((1, 2), 3)] %}{{ b }}{% endfor %}"
  - "{% macro m(a, b=a ~ '!') %}{{ a }}{{ b }}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(1) }} {{ m(1, 2, 3, k=4) }} {{ m(*[5], **{'b': 6}) }} {{ m.name }}"
  - "{% macro f(n) %}{{ n }}{{ f(n - 1) if n }}{{ later if not n }}{% endmacro %}{% set later = 'L' %}{{ f(30) }}{% macro g(a) %}{{ a is defined }}{% endmacro %}{{ g() }}"
  - "{% macro each(l) %}{% for x in l %}[{{ caller(x) }}]{% endfor %}{% endmacro %}{% set y = 'y' %}{% call(x) each([1, 2]) %}{{ x }}{{ y }}{% endcall %}"
  - "{% set t | upper | trim %} a{{ 1 }} {% endset %}{{ t }}{% filter replace('a', 'b') | title %}a a{% endfilter %}{% raw %}{{ x }}{% endraw %}{% profile as 'p' %}{% set q = 1 %}{% endprofile %}{{ q }}"
  - "{% set c = cycler('a', 'b') %}{% set j = joiner('|') %}{% for n in range(3) %}{{ j() }}{{ c.next() }}{{ c.current }}{% endfor %}"
  - "{{ nothing is defined }} {{ pillar.nothing | default('d') }} {{ '' | default('e', true) }} {{ none | d('f') }} {{ [][0] is undefined }} {{ none.x | default(1) }} {{ nothing | yaml | default('g') }}"
  # White space
  - "a\n  {%- if true %}\n b {# c -#}\n  {%+ endif -%}\n\n c {{- ' d ' -}} e\n"
  - "a\n\n"
  - "{% if true %}a{% endif %}\n"
  - "{% for n in [1, 2] -%}\n{{ n }}\n{% endfor -%}\n"
  - "a {%- raw -%} b {%- endraw -%} c {#- d #} e"
  - "#jinja2: {\"trim_blocks\": true, \"lstrip_blocks\": true}\n  {% if true %}\n  a\n  {# c #}\n  {%+ if true +%}\nb{% endif %}\n  {{ 1 }}\n  {% endif %}\nz\n"
  - "#jinja2: {\"line_statement_prefix\": \"%\", \"variable_start_string\": \"<<\", \"variable_end_string\": \">>\", \"keep_trailing_newline\": true}\n% for n in [1, 2]:\n<< n >> {{ n }}\n% endfor\nend\n"
  # Other files
  - "{% from 'tpl/macros.jinja' import port, where as w %}{% set suffix = '!' %}{{ port('e1') }} {{ w() }}"
  - "{% set suffix = '!' %}{% import 'tpl/macros.jinja' as m with context %}{{ m.port('e1', mtu=9000) }} {{ m.nothing is defined }}"
  - "{% import 'tpl/macros.jinja' as a %}{% import 'tpl/macros.jinja' as b %}{% import 'tpl/macros.jinja' as c with context %}{% do a.shared.append(1) %}{{ b.shared }}{{ c.shared }}"
  - "{% from 'tpl/map.jinja' import defaults with context %}{{ defaults }}"
  - "{% import_json 'tpl/data.json' as j %}{% import_text 'tpl/line.jinja' as t %}{{ j }} {{ [t] }}"
  - "{% load_yaml as y %}\na: [{{ 1 + 1 }}, yes, ~, 1:30]\n{% endload %}{%- load_json as j -%} {\"b\": 1} {%- endload %}{% load_text as t %} x {% endload %}{{ y }}{{ j }}{{ t }}{{ 'a: 1' | load_yaml }}{{ '[1]' | load_json }}"
  - "{% for item in [1] %}{% include 'tpl/line.jinja' %}|{% include 'tpl/line.jinja' without context %}|{% endfor %}{% include 'no' ignore missing %}{% include ['no', 'tpl/line.jinja'] %}"
  - "{% extends 'tpl/base.jinja' %}lost{% set x = 1 %}{% block a %}a{{ super() }}{% endblock %}"
  # Salt's functions
  - "{{ salt['pillar.get']('ntp:servers:1') }} {{ salt.grains.get('site') }} {{ salt.test.echo(text='x') }} {{ salt['test']['echo']('y') }} {{ salt.log.debug('m') }} {{ opts.id == grains.id }} {{ salt['no.such'] is defined }}"
  - "{{ salt.match.ifelse('G@site:fra', 1, 'G@site:ams', 2, 3) }} {{ salt.slsutil.renderer(string='{{ n + 1 }}', default_renderer='jinja', n=1) }}"
  # Jinja2's filters and tests
  - "{{ pillar.ports | map(attribute='name') | sort | join(' ') }} {{ pillar.ports | sort(attribute='vlan,name', reverse=true) | join(',', attribute='name') }} {{ ['b', 'A', 'a'] | sort(case_sensitive=true) }}"
  - "{{ pillar.ports | selectattr('up') | rejectattr('vlan', 'eq', 20) | map(attribute='mtu') | list }} {{ pillar.ports | map(attribute='mtu', default=1500) | sum }} {{ pillar.ports | selectattr('mtu', 'defined') | list | length }}"
  - "{{ range(9) | select('odd') | reject('in', [3]) | map('string') | map('replace', '1', 'x') | list }} {{ [0, 1, ''] | select | list }} {{ ['ab', 'b'] | select('match', 'b') | list }} {{ none | map('upper') | list }}"
  - "{% for role, ports in pillar.ports | groupby('role') %}{{ role }}={{ ports | length }} {% endfor %}{{ (pillar.ports | groupby('vlan'))[0].grouper }} {{ {'b': 1, 'A': 2} | dictsort }} {{ {'b': 1, 'A': 2} | dictsort(by='value', reverse=true) }} {{ pillar.vlans | items | list }}"
  - "{{ range(5) | batch(2, 'x') | list }} {{ range(7) | slice(3, 0) | list }} {{ [1, 2] | first }} {{ 'ab' | last }} {{ [1, 2] | reverse | list }} {{ 'ab' | reverse }} {{ [] | first | default('none') }} {{ [[1], [2]] | sum(start=[]) }} {{ pillar.vlans | list }}"
  - "{{ '42' | int }} {{ ' 4.7 ' | int }} {{ 'x' | int(9) }} {{ 'ff' | int(base=16) }} {{ '0b11' | int(0, 0) }} {{ none | int }} {{ true | int }} {{ '1e3' | float }} {{ 'x' | float }} {{ -3 | abs }} {{ '010' | int }}"
  - "{{ 2.5 | round }} {{ 2.675 | round(2) }} {{ 7 | round }} {{ 1.21 | round(1, 'ceil') }} {{ 7 | round(0, 'floor') }} {{ 1250 | round(-2) }} {{ 1500000 | filesizeformat }} {{ 2048 | filesizeformat(true) }} {{ 1 | filesizeformat }}"
  - '{{ "a\n\nb\n" | indent(2) }}|{{ "a\n\nb" | indent("> ", true, true) }}|{{ "" | indent(first=true) }}|{{ "a" | center(5) }}|{{ "xax" | trim("x") }}|{{ "it''s a-b (c)" | title }}|{{ 5 | lower }}|{{ "aB" | capitalize }}'
  - "{{ 'one two three four five' | truncate(12) }} {{ 'one two three four five' | truncate(12, true, '~', 0) }} {{ 'a b_c, d' | wordcount }} {{ 'a well-known line of averyveryverylongword text' | wordwrap(10) }} {{ 'aa bbbbbb c' | wordwrap(4, false, '|') }}"
  - "{{ '<a href=\"x\">&''' | e }} {{ 'a b/é' | urlencode }} {{ {'a': 'b c/', 'n': 1} | urlencode }} {{ 'x' | safe }} {{ pillar | attr('ntp') is defined }}"
  - "{{ pillar.ports | pprint }} {{ {'b': (1,), 'a': none} | python }}"
  - "{% for v in [1, 1.0, true, 'a', [], (), {}, none] %}{{ [v is number, v is integer, v is float, v is boolean, v is string, v is sequence, v is iterable, v is mapping, v is list, v is none, v is true] }}{% endfor %}"
  - "{{ 6 is divisibleby 3 }} {{ 2 is even }} {{ 'a' is lower }} {{ 1 is ne 2 }} {{ 1 is ge(1) }} {{ false is sameas false }} {{ 'upper' is filter }} {{ range is callable }} {{ 'Eth1' is match('eth', ignorecase=true) }} {{ 1 is not in [1] }}"
  # Salt's filters
  - "{{ pillar.ntp | yaml }} {{ pillar.ports | yaml(false) }} {{ 'a' | yaml }} {{ '1' | yaml }} {{ none | yaml }} {{ odict(b=1, a=(2,)) | yaml }} {{ pillar.ports | yaml }} {{ {'b': 1, 'a': [2]} | dict_to_sls_yaml_params }}"
  - "{{ {'b': 'é<', 'a': (1, none), } | json }} {{ {'b': 1, 'a': [{}]} | json(false, 2) }} {{ {'b': \"é<'😀\", 'a': 1} | tojson }} {{ {'b': 'x, y', 'a': [1, 2]} | tojson(sort_keys=true, separators=(',', ':')) }} {{ pillar.vlans | json }}"
  - '{{ "a\"b\né\\" | yaml_dquote }} {{ "it''s" | yaml_squote }} {{ "x" | yaml_encode }} {{ none | yaml_encode }} {{ 1.5 | yaml_encode }} {{ true | yaml_encode }} {{ "a b''c" | quote }} {{ "a/b" | quote }}'
  - '{{ "Gi0/12" | regex_search("(\d+)/(\d+)(x)?") }} {{ "Gi0" | regex_search("\d") }} {{ "Gi0" | regex_match("\d") }} {{ "a\nB" | regex_search("^b$", ignorecase=true, multiline=true) }} {{ "a.b-c d" | regex_escape }}'
  - '{{ "Gi0/1\n" | regex_replace("^(?P<k>[A-Z])i(\d)/1$", "\\g<k>e\\2\\n") }} {{ "abxd" | regex_replace("x*", "-") }} {{ "a1b2" | regex_replace("(?<=a)\d", "$0") }} {{ "AA" | regex_replace("a", "b", ignorecase=true) }}'
  - "{{ [3, 1, 3, [1], [1]] | unique }} {{ [1, 2] | union([2, 3]) }} {{ [1, 2] | intersect([2]) }} {{ [1, 2] | difference([2]) }} {{ [1, 2] | symmetric_difference([2, 3]) }} {{ ['a', 'B'] | min }} {{ [1, 2] | max }} {{ [1, 2] | avg }} {{ ['b', 'A'] | sorted_ignorecase }}"
  - "{{ [1, [2, [3, none]]] | flatten }} {{ [1, [2, [3]]] | flatten(1) }} {{ 1 | sequence }} {{ [1] | is_list }} {{ 'a' | is_iter }} {{ 'b' | substring_in_list(['abc']) }} {{ [0, 1] | exactly_one_true }} {{ [1, 1] | exactly_n_true(2) }} {{ [1, 2] | compare_lists([2, 3]) }} {{ {'a': 1} | compare_dicts({'a': 2}) }}"
  - "{{ [1, 2] | zip('ab') | list }} {{ [1] | zip_longest('ab', fillvalue=0) | list }} {{ 'ab' | product([1, 2]) | list }} {{ 'abc' | combinations(2) | list }} {{ 'ab' | combinations_with_replacement(2) | list }} {{ 'abc' | permutations(2) | list }} {{ 'abc' | compress([1, 0, 1]) | list }}"
  - "{{ pillar | traverse('vlans:10') }} {{ pillar | traverse('ports:1:name') }} {{ pillar | traverse('ports:mtu') }} {{ pillar | traverse('a:b', 'd') }} {{ pillar.vlans | to_entries }} {{ [{'Name': 'a', 'value': 1}] | from_entries }} {{ 'a b' | method_call('split') }}"
  - "{{ ['yes', 'on', 2, [], none] | map('to_bool') | list }} {{ ['5', '5.5', 'x'] | map('to_num') | list }} {{ '0xff' | is_hex }} {{ '1.5 KiB' | human_to_bytes }} {{ '2MB' | human_to_bytes(handle_metric=true) }} {{ 'myIPAddr' | to_snake_case }} {{ 'a_bc' | to_camelcase }} {{ '/a/' | path_join('/b', '../c') }} {{ 'a b' | contains_whitespace }}{{ 1 | skip }} {{ 'sw1' | check_whitelist_blacklist(whitelist=['sw*'], blacklist='sw[2-9]') }}"
  - "{{ 'é' | base64_encode }} {{ 'w6k=' | base64_decode }} {{ 'a' | md5 }} {{ 'a' | sha1 }} {{ 'a' | sha256 }} {{ 'a' | sha512 }} {{ 'a' | hmac_compute('k') }} {{ 'a' | hmac('k', 'x') }} {{ 'a' | uuid }} {{ 'a' | to_bytes }} {{ 86400000 | strftime('%Y-%m-%d %H:%M:%S.%f %b') }}"
  - "{{ 8 | random_str | length }} {{ 9 | random_hash | length }} {{ [1, 2, 3] | random_shuffle | sort }} {{ [1, 2, 3] | random_sample(2, seed='s') | length }} {{ [7] | random }} {{ 'AA:BB:CC' | gen_mac | length }} {{ '00-11-22-33-44-ff' | mac_str_to_bytes }}"
  - "{% set all = ['2001:DB8:0::1/64', '10.0.0.1', '10.0.0.1/255.255.255.0', '8.8.8.8/32', 'fe80::1', '224.0.0.5', '10.0.0.256', '010.0.0.1', 'x', '1.1.1.1/33'] %}{{ all | ipaddr }} {{ all | ipv4 }} {{ all | ipv6 }} {{ all | map('is_ip') | list }} {{ all | ip_host }} {{ all | network_size }} {{ ['2001:DB8:0::1', '10.0.0.1', 'x'] | ipwrap }}"
  - "{% for o in ['private', 'public', 'll', 'lo', 'multicast', 'reserved', 'unspecified', 'private, ll'] %}{{ ['10.0.0.1', '8.8.8.8', '169.254.0.1', '127.0.0.1', '224.0.0.5', '240.0.0.1', '0.0.0.0', '100.64.0.1', '::1', 'fe80::1', 'ff02::1', '2600::1'] | ipaddr(o) }}{% endfor %}"
  - "{{ '192.0.2.5/29' | network_hosts }} {{ '192.0.2.0/31' | network_hosts }} {{ '2001:db8::/126' | network_hosts }} {{ 'x' | ipaddr }} {{ 'x' | ip_host }} {{ '::1' | is_ipv4 }} {{ '::1' | is_ipv6 }} {{ {'e': ['10.0.0.1', '8.8.8.8']} | filter_by_networks(['10.0.0.0/8']) }}"

# Each must fail, with the same message and line.
errors:
  - "a\n\n{{ nothing }}"
  - "{% if false %}\n{% elif pillar.nothing %}{% endif %}"
  - "{{ pillar.ntp.key.x.y }}"
  - "{{ [1][3] }}"
  - "{% for x in nothing %}{% endfor %}"
  - "{{ nothing == 1 }}"
  - "{{ [nothing] | json }}"
  - "{{ salt['no.such']() }}"
  - "{% macro m(a) %}\n{{ a }}{% endmacro %}\n\n{{ m() }}"
  - "{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}"
  - "{{ 1 + 'a' }}"
  - "{{ 'a' + 1 }}"
  - "{{ 1 < 'a' }}"
  - "{{ 1 / 0 }}"
  - "{{ {[]: 1} }}"
  - "{{ '%d %d' % (1,) }}"
  - "{{ ','.join([1]) }}"
  - "{% for x in none %}{% endfor %}"
  - "{% set a, b = [1] %}"
  - "{{ {}.pop('k') }}"
  - "{{ range(100001) }}"
  - "\n{{ raise('no such VLAN') }}"
  - "{{ 1 | nothing }}"
  - "{% nothing %}"
  - "{% set d = {} %}{% set d.a = 1 %}"
  - "{{ salt.slsutil.findup('', 'nothing') }}"

# Each must succeed, with the same return.
jobs:
  - slsutil.renderer salt://tpl/sub/init.sls sls=tpl.sub
  - slsutil.renderer salt://tpl/line.jinja default_renderer=jinja item=5
  - slsutil.renderer salt://tpl/data.json default_renderer=jinja|json
  - slsutil.renderer salt://tpl/defaults.yaml
  - {fun: slsutil.renderer, kwarg: {string: "#!json\n{\"a\": \"{{ 1 }}\"}"}}
  - {fun: slsutil.renderer, kwarg: {string: "#!yaml\na: '{{ 1 }}'"}}
  - {fun: slsutil.renderer, kwarg: {string: "#!jinja|yaml\n{# nothing #}"}}
  - {fun: slsutil.renderer, kwarg: {string: "a: {{ pillar.x }}", context: {pillar: {x: 1}}}}
  - "slsutil.update '{a: {b: 1}, l: [1]}' '{a: {c: 2}, l: [2]}' merge_lists=True"
  - "slsutil.merge '{a: {b: 1}}' '{a: {c: 2}, d: 1}' strategy=overwrite"
  - "slsutil.merge '{a: 1, b: 1}' '{a: 2, d: 1}' strategy=list"
  - "slsutil.merge_all '[{a: {b: 1}}, {a: {c: 2}}]'"
  - "slsutil.serialize json '{b: [1], a: null}' sort_keys=True indent=1"
  - "slsutil.serialize yaml '{b: [1], a: {c: x}}'"
  - "slsutil.serialize yaml '{b: [1]}' default_flow_style=False"
  - "slsutil.deserialize yaml 'a: [1, yes]'"
  - slsutil.banner
  - slsutil.banner width=31 commentchar=! borderchar=- title=Edge blockend=end newline=True
  - slsutil.boolstr 0 false=no
  - slsutil.file_exists tpl/line.jinja
  - slsutil.dir_exists tpl/sub
  - slsutil.path_exists tpl
  - slsutil.findup tpl/sub defaults.yaml
  - defaults.get tpl/formula:a:b:1
  - defaults.get tpl/formula:x default=5
  - log.info text
  - cp.get_template salt://tpl/line.jinja <dir>/out/line makedirs=True item=7
  - cp.get_file_str <dir>/out/line
