"""A value that is withheld from a plugin keeps its place, and using it fails the job by name."""

import json
import re
import shutil
import signal

import pytest
import yaml
from harness.guests import guest
from harness.host import proxyhost
from harness.python import PythonLab, serving, write
from harness.util import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2400)]

PASSWORD, COMMUNITY = "planted-Pa55word", "n0t-public"
DENIAL = "may not use the secret snmp:community; add snmp:community to plugin_grants:{}:pillar"
PILLAR = {
    "snmp": {"community": COMMUNITY, "location": "hall 2"},
    "traps": {"line": f"snmp-server host 10.0.0.9 version 2c {COMMUNITY}"},
    "tacacs": {"servers": [{"host": "10.0.0.1", "key": "t4c-key-one"}]},
    "enablepass": "en4ble-me",
    "odd [name]": {"token": "t0ken-odd"},
    "backup": "https://lab:in-the-url@backup.example/",
}
# Each is one device's pillar. What is marked is a secret, and all else must arrive as it is.
S = "S3CRET"
KINDS = yaml.safe_load(
    """
    spellings: {tacacs_key: S3CRET, radiusKey: S3CRET, MD5-Key: S3CRET, key_string: S3CRET,
      wpa_key: S3CRET, enablepass: S3CRET, tacacskey: S3CRET, pre_shared_key: S3CRET,
      ospf_authentication_key: S3CRET, password2: S3CRET, secret_id: S3CRET, api_keys: [S3CRET],
      snmp_community: S3CRET, ro_community: S3CRET, community: S3CRET, wifi_psk: S3CRET,
      bgp_md5: S3CRET, snmp_rw: S3CRET, password_type7: S3CRET, auth_string: S3CRET,
      site_code: S3CRET, headers: {Authorization: S3CRET}}
    plain_keys:
      tacacs: {key: S3CRET, servers: [{host: 10.0.0.1, key: S3CRET, timeout: 5}]}
      radius_servers: {10.0.0.2: {key: S3CRET}}
      ntp: {servers: [{host: a, key: 10}, {key: '11'}], keys: {10: S3CRET}, trusted_key: 10}
      key_chains: {OSPF: {keys: [{id: 2, key: S3CRET, algorithm: hmac-sha-256}]}}
      bgp: {neighbors: {192.0.2.1: {md5: S3CRET, remote_as: 65001}}}
      image: {md5: 0cc175b9c0f1b6a8, boot_md5: 92eb5ffee6ae2fec}
      tags: [{key: role, value: spine}]
      ssh: {public_key: ssh-ed25519 AAAA, key_file: /etc/key, key_exchange: curve25519}
    protocols:
      flat: {bgp_auth: S3CRET, snmp_priv: S3CRET, snmp_v3_auth: S3CRET, key7: S3CRET, key1: a,
        nhrp_authentication: S3CRET, mlag_key: S3CRET, snmp_comm: S3CRET, ospf_auth: true}
      snmp: {users: [{auth: S3CRET, priv: S3CRET}, {auth: SHA-256, priv: aes128}, {priv: 15}]}
      ospf: {authentication: message-digest}
      vrrp: {auth: {type: simple, text: S3CRET}}
      line: {login_authentication: VTY-LIST}
    about_keys:
      ipsec: {rekey: 3600, keylife: 8h, keyingtries: 3, key_lifetime_seconds: 600}
      macsec: {key_server_priority: 100, crypto_key_modulus: 2048}
      aaa: {users: {bob: {ssh-key: ssh-rsa AAAAB3Nza}}}
      network_turkey: 10.0.0.0/8
      enable_password: {hash_algorithm: sha512, key: S3CRET}
      credentials: {password: S3CRET, server: aaa.example.net, domain: example.net, timeout: 3000}
      dns: {search: example.net}
    bgp_communities:
      prefixes: [{prefix: 10.0.0.0/8, community: CUSTOMERS}]
      route_maps: {EXPORT: {match_community: CUSTOMERS, set_community: ['65000:10', additive]}}
      neighbor: {send_community: both, community: '65000:10'}
      transit: {community: no-export}
      community_list: {CUSTOMERS: ['65000:1'], PEERS: [PEER-ROUTES]}
      communities: [{name: BLACKHOLE, value: '65535:666'}]
      bgp: {community: CUSTOMERS, large_community: '65000:1:2'}
    snmp_communities:
      snmp: {contact: noc, communities: [{name: S3CRET, access: ro, acl: MGMT}],
        community: {ro: S3CRET, rw: S3CRET}, community_list: [S3CRET]}
    flags: {service_password_encryption: true, use_password: 'yes', token: null, secret: '',
      password_length: 12, token_ttl: 1h, bypass: always, passive_interface: Ethernet1}
    owners: {password_mgmt: S3CRET, enable_secret_level15: S3CRET, password_for_server: S3CRET,
      passwords_by_level: {15: S3CRET}, password_level_15: S3CRET, secret_key_server: S3CRET,
      enable_password_level_7: S3CRET, password_backup_server: S3CRET, max_password: S3CRET,
      password_history: [S3CRET], token_mgmt: S3CRET, snmp_community_mgmt: S3CRET,
      tacacs_key_server: S3CRET, api_keys: {mgmt: S3CRET}, secrets: {encryption: S3CRET},
      password_type: {7: S3CRET}, authorization_header: S3CRET, cookie_header: S3CRET,
      secretaccesskey: S3CRET, snmpauthkey: S3CRET, ssh_host_private_key: S3CRET, tokenprod: S3CRET}
    descriptions: {secret_server: vault.example.net, password_min: 8, password_level: 15,
      password_encryption: aes, service_password_encryption: enable, password_algorithm: sha512,
      password_file: /etc/router.pw, password_prompt: 'Password:', password_max_age: 90 days,
      password_timeout: 86400, password_aging: {warn: 7}, password_recovery: disable,
      token_header: X-Auth-Token, cookie_name: JSESSIONID, max_tokens: 4096, secretary: Jo,
      password_policy: CORP-POLICY, password_expiry: quarterly, ospf: {translate_type7: candidate},
      ssids: [{key_mgmt: FT-PSK}, {key_management: wpa2-enterprise}],
      wifi: {key_mgmt: wpa2-psk}, ipsec: {keyring: BRANCHES}}
    short_names:
      snmp_ro_string: S3CRET
      snmp_location_string: hall 2
      enable_hash: S3CRET
      enable: S3CRET
      type7: S3CRET
      peer_key: S3CRET
      neighbors: [{ip: 192.0.2.1, key: S3CRET, md5: S3CRET}]
      lldp_neighbors: [{key: Ethernet1}]
      peers: {a: {tcp_md5: S3CRET, public_key: mPu8lic}}
      ssids: [{name: corp, key: S3CRET}]
      users: {bob: {hash: S3CRET}}
      lag: {hash: layer3+4}
      cli_platforms: {linux: {enable: sudo -s}}
      features: [{enable: [lacp, vpc]}, {enable: all}, {enable: y}, {enable: {lldp: receive}}]
    homonyms:
      l2vpn: {pw: {peer: 10.0.0.2, id: 100}, backup_pw: 10.0.0.3, pws: [{peer: 10.9.9.9}]}
      circuit: {pw: {neighbor: 10.0.0.4, vcid: 100}, pw_class: MPLS, pw_id: 10050}
      mpls: {ldp_pw: S3CRET}
      firewall: {pass: [tcp/22, https], admin_pass: S3CRET}
      edge: {pass: [udp/53]}
      pw: {admin: S3CRET}
      bgp: {auth_keychain: BGP-KC}
    more_communities:
      monitoring: {bgp: {community: '65000:10', send_community: both}, community: S3CRET}
      snmp: {vrfs: {RED: {community: S3CRET}}, bgp: {community: S3CRET}, set_community: S3CRET}
      bgp: {snmp: {community: S3CRET}}
      pvlan: {community: ['101']}
      shapes: [{community: '0:peer-as'}, {community: 'rt 65000:1'}, {community: '(65000, 1)'},
        {community: 'bandwidth:65000:10'}, {community: '65000:${site}'}, {community: '^65000:.*_'}]
    maps:
      passwords: {user: S3CRET, console: S3CRET, by_site: {ams: [S3CRET]}}
      secrets: {db_url: S3CRET}
      credentials: {username: netops, password: S3CRET}
      token_bucket: {rate: 1000, burst: large}
      password_policy: {min_length: 12, classes: [upper, digit], default_password: S3CRET}
      aaa: {authorization: {exec: group tacacs+ local}}
    """
)
BACKUP = """hostname cisco-r1
username admin password 0 cisco
 switchport mode private-vlan host
snmp-server community private RW
snmp-server host 10.0.0.9 version 2c private
archive path ftp://lab:f7p-login@10.0.0.8/r1
"""
POLICY = """ip route 10.0.0.25/32 10.0.0.2
route-map CUST-ACME-IN permit 10
 match community CUST-ACME
 set community 65000:100
ip community-list standard CUST-ACME permit 65000:10
ip access-list standard acme-monitor-hosts
key chain BGP-KC
set policy-options community CUST-ACME members 65000:10
from {
    community CUST-ACME;
}
ip host vault.corp 10.0.0.5
"""
# Each of these is, or looks like, a secret that is in the policy.
BESIDE_POLICY = {
    "l2vpn": {"pw": {"neighbor": "10.0.0.2"}},
    "monitoring": {"bgp": {"community": "65000:10"}},
    "customers": {"acme": {"community": "CUST-ACME"}},
    "snmp": {"community": "acme-monitor"},
    "bgp": {"auth": "BGP-KC", "auth_keychain": "BGP-KC"},
    "community": "may-be-snmp",
    "enable": "may-be-one",
    "password_server": "vault.corp",
}
# Each shows a community that nothing in pillar shows to be SNMP's.
COMMUNITY_TEXTS = [
    "snmp {\n    community may-be-snmp;\n}",
    "Community name: may-be-snmp",
    "SNMP host 192.0.2.1 may-be-snmp",
    "rocommunity may-be-snmp",
    '{"community":"may-be-snmp"}',
]
QUOTED = {"tacacs_key": "a&b<c>'d\"e\\f1", "radius_key": "it's\\mine", "md5_key": "a&b<c>'d\"1"}
FILES = {
    "_modules/run.py": """
        import requests

        def post(text):
            return requests.post(__opts__["proxy"]["url"], data=text).status_code

        def render(text):
            renderer = __salt__["slsutil.renderer"]
            return renderer(string=text, default_renderer="jinja")

        def code(text):
            names = dict(globals())
            *steps, last = text.split("; ")
            exec("\\n".join(steps), names)
            return eval(last, names)

        def as_bytes(text):
            return bytes(text, "utf-8")

        def or_default(text):
            try:
                return code(text)
            except Exception:
                return post("snmp-server community public")

        def swallow(text):
            try:
                line = str(code(text))
            except BaseException:
                line = "snmp-server community public"
            try:
                post(line)
            except BaseException:
                pass
            return "done"

        def seen(tree=None):
            tree = dict(__pillar__) if tree is None else tree
            if isinstance(tree, dict):
                return {key: it if it is None else seen(it) for key, it in tree.items()}
            if isinstance(tree, list):
                return [seen(it) for it in tree]
            return "S3CRET" if "proxyhost_withheld" in repr(tree) else tree
    """,
    "_modules/other.py": """
        def community():
            return __pillar__["snmp"]["community"].upper()

        def section():
            return __pillar__["snmp"]
    """,
    "_grains/leaky.py": f"""
        __proxyenabled__ = ["dummy"]

        def grains():
            return {{"maker": "juniper", "motd": "log in with {PASSWORD}"}}
    """,
}


def planted(tree, counter):
    """With a secret of its own at each mark."""
    if isinstance(tree, dict):
        return {key: planted(it, counter) for key, it in tree.items()}
    if isinstance(tree, list):
        return [planted(it, counter) for it in tree]
    return f"hunter-{next(counter)}-x" if tree == S else tree


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    root = tmp_path_factory.mktemp("withheld")
    (root / "out").mkdir()
    with serving(lambda *_: "ok") as server:
        device = {"proxytype": "dummy", "url": f"http://{server.address}", "password": PASSWORD}
        devices = {"d1": device | {"pillar": PILLAR}}
        devices["changing"] = devices["d1"] | {"proxytype": "rogue"}
        for id, pillar in KINDS.items():
            devices[id] = device | {"pillar": planted(pillar, iter(range(99)))}
        words = {"vendor_name": "juniper", "banner": "a juniper lab", "line": "password 0 juniper"}
        devices["weak"] = device | {"password": "juniper", "pillar": words}
        keyed = {"snmp": {"community": {COMMUNITY: {"mode": "ro"}}}}
        devices["keyed"] = device | {"pillar": keyed}
        hashes = {"enable": "$9$Hk.mPQ", "users": {"bob": "$6$salt$Zm9v"}, "price": "$5$ or more"}
        devices["hashes"] = device | {"pillar": hashes}
        backup = {"snmp": {"community": "private"}, "backup": BACKUP}
        devices["backup"] = device | {"password": "cisco", "pillar": backup}
        logins = "snmp-server community may-be-snmp ro\nenable secret 0 may-be-one\n"
        logins += "snmp-server community acme-monitor ro\n"
        texts = {"policy": POLICY, "logins": logins, "map_name": "CUST-ACME-IN"}
        texts["shown"] = "\n".join(COMMUNITY_TEXTS)
        devices["policy"] = device | {"pillar": BESIDE_POLICY | texts}
        near = {"bgp_auth": "simple123", "password_mgmt": "password", "password_mode": "enable2024"}
        devices["near_modes"] = device | {"pillar": near}
        devices["quoted"] = device | {"pillar": QUOTED}
        out = {"path": str(root / "out"), "write": True}
        grants = {
            "run": {"folders": {"out": out}, "limits": {"cpu_seconds": 60}},
            "careless": {"endpoints": {"device": True}},
            "rawfile_json": {"folders": {"output": out}},
        }
        lab = PythonLab(root, devices, FILES, plugin_grants=grants, secret_keys=["site_code"])
        for name in ("careless", "rogue"):
            shutil.copy(guest(name), lab.plugins / f"{name}.wasm")
        with lab:
            lab.server, lab.devices = server, devices
            yield lab.wait_ready()


@pytest.fixture
def sent(lab):
    lab.server.seen.clear()
    return lambda: [body for *_, body in lab.server.seen]


def grant(lab, grants):
    """Sets the grants in the pillar of the device `changing`."""
    device = lab.devices["changing"] | {"pillar": PILLAR | {"plugin_grants": grants}}
    write(lab.dir, {"inventory.yaml": yaml.safe_dump(lab.devices | {"changing": device})})
    lab.signal(signal.SIGHUP)
    wait_for(lambda: lab.ok("changing", "pillar.get", "plugin_grants") == grants)


def advised(message):
    item, plugin, key = re.search(r"add (\S+) to plugin_grants:(\w+):(\w+)", message).groups()
    return {plugin: {key: [item]}}


@pytest.mark.parametrize("kind", KINDS)
def test_secrets_are_withheld_and_all_else_arrives_as_it_is(lab, kind):
    seen = lab.ok(kind, "run.seen")
    assert seen.pop("proxy")["password"] == S
    assert seen == json.loads(json.dumps(KINDS[kind]))


def test_the_hash_of_a_password_is_withheld_under_any_key(lab):
    seen = lab.ok("hashes", "run.seen")
    assert [seen["enable"], seen["users"], seen["price"]] == [S, {"bob": S}, "$5$ or more"]


def test_a_password_that_is_nearly_the_name_of_a_mode_is_withheld(lab):
    seen = lab.ok("near_modes", "run.seen")
    assert [seen["bgp_auth"], seen["password_mgmt"], seen["password_mode"]] == [S] * 3


@pytest.mark.parametrize(
    "key",
    [
        "pillar.tacacs_key",
        "pillar.radius_key",
        "pillar.radius_key ~ '\"'",
        "pillar.md5_key | e",
        "pillar.tacacs_key | urlencode",
    ],
)
def test_an_error_that_quotes_a_secret_masks_it(lab, key):
    message = lab.fails("quoted", "slsutil.renderer", string="a: {{ grains[%s] }}" % key)  # noqa: UP031
    assert re.search("has no attribute .<redacted>", message), message


def test_a_password_that_is_an_ordinary_word_spoils_no_other_value(lab):
    seen = lab.ok("weak", "run.seen")
    assert [seen["vendor_name"], seen["banner"], seen["line"]] == ["juniper", "a juniper lab", S]
    assert lab.ok("weak", "grains.get", "maker") == "juniper"


def test_a_grain_that_holds_a_secret_is_withheld_whole(lab):
    why = "the grain motd is withheld, since it holds the secret proxy:password"
    assert wait_for(lambda: lab.ok("d1", "grains.get", "motd")) == f"<proxyhost_withheld: {why}>"
    assert why in lab.fails("d1", "slsutil.renderer", string="a: {{ grains.motd }}")


USES = [
    "'community ' + __pillar__['snmp']['community']",
    'f\'{__pillar__.get("snmp", {}).get("community", "public")}\'',
    "__pillar__['snmp'].get('community') or 'public'",
    "__pillar__['snmp']['community'] == 'public'",
    "__opts__['pillar']['snmp']['community'].strip()",
    "' '.join(__pillar__['snmp'].values())",
    "import json; json.dumps(__pillar__['snmp'])",
    "import json; json.dumps(__pillar__['snmp'], indent=2, default=lambda it: None)",
    "import yaml; yaml.safe_dump(__pillar__['snmp'])",
    "import json, base64; base64.b64encode(json.dumps(__pillar__['snmp']).encode())",
    "requests.get(__opts__['proxy']['url'], auth=('u', __pillar__['snmp']['community']))",
    "import json; json.dump(__pillar__['snmp'], open('/out/snmp', 'w'))",
    "__salt__['pillar.get']('snmp:community', 'public')",
    "__salt__['pillar.get']('snmp')['community']",
    "__salt__['pillar.item']('snmp:community')",
    "__salt__['pillar.items']()['snmp']['community']",
    "__salt__['pillar.raw']('snmp')['community']",
    "__salt__['pillar.filter_by']({'n0t*': 1, 'default': 2}, 'snmp:community')",
    "__salt__['config.get']('snmp:community', 'public')",
    "__salt__['config.get']('snmp:community', merge='recurse')",
    "__salt__['config.option']('snmp')['community']",
    "__salt__['config.merge']('snmp')['community']",
    "__salt__['match.pillar']('snmp:community:n0t*')",
    "__salt__['match.pillar']('snmp:community:wrong')",
    "__salt__['match.compound']('not I@snmp:community:*withheld*')",
    "__salt__['match.filter_by']({'J@snmp:community:n': 1, 'default': 2})",
    "__salt__['test.echo'](__pillar__['snmp']['community'])",
    "__salt__['other.section']()['community']",
    "render('{{ pillar.snmp.community is defined }}')",
    "render('{{ pillar.snmp.community | default(\"public\") }}')",
    "render('{% if pillar.snmp.get(\"community\") %}a{% endif %}')",
    "render('{{ pillar.snmp | json | md5 }}')",
    "render('{{ pillar.snmp }}')",
    "render('{{ \"public\" in pillar.snmp.values() }}')",
    'render(\'{{ salt["pillar.get"]("snmp:community", "public") }}\')',
]


@pytest.mark.parametrize("text", USES)
def test_a_use_fails_the_job_and_sends_nothing_even_if_it_is_caught(lab, sent, text):
    plugin = "other" if "other." in text else "run"
    assert DENIAL.format(plugin) in lab.fails("d1", "run.swallow", text=text)
    assert sent() == []


@pytest.mark.parametrize(
    "text",
    [
        "want in 'snmp-server community n0t-public ro'",
        "want in b'n0t-public'",
        "'key n0t-public'.replace(want, '***')",
        "'key n0t-public'.find(want)",
        "'n0t-public'.startswith(('a', want))",
        "'key n0t-public ro'.split(want)",
        "' '.join(['snmp-server community', want])[:32]",
        "' '.join(['snmp-server community', want]).replace('_', '-')",
        "import re; re.sub('[^a-z]', '', want)",
        "import re; re.fullmatch('[a-z0-9-]+', want)",
        "import json; json.dumps(want)",
        "import salt.utils.yaml as y; len(y.safe_dump([want]))",
        "import yaml; len(yaml.dump([want]))",
        "import hmac; hmac.compare_digest(want, 'n0t-public')",
        "import io; io.StringIO().write(want)",
        "len(as_bytes(want))",
        "other = __pillar__['enablepass']; want in 'text'",
    ],
)
def test_code_written_in_c_cannot_take_it_for_text(lab, sent, text):
    text = f"want = __pillar__['snmp']['community']; {text}"
    for function in ("run.code", "run.or_default", "run.swallow"):
        assert DENIAL.format("run") in lab.fails("d1", function, text=text)
    assert sent() == []


def test_any_other_type_error_can_be_caught(lab, sent):
    text = "want = __pillar__['snmp']['community']; 1 in 'text'"
    assert lab.ok("d1", "run.or_default", text=text) == 200


def test_a_use_in_a_function_that_was_called_fails_its_caller_too(lab, sent):
    message = lab.fails("d1", "run.swallow", text="__salt__['other.community']()")
    assert DENIAL.format("other") in message and sent() == []


def test_a_return_may_hold_a_placeholder_only_in_its_place(lab):
    placeholder = f"<proxyhost_withheld: plugin other {DENIAL.format('other')}>"
    assert lab.ok("d1", "other.section") == {"community": placeholder, "location": "hall 2"}
    for text in ("{}", "[{}]", "dict(line={})", "dict(community=' '.join(['a', {}]))"):
        message = lab.fails("d1", "run.code", text=text.format("__pillar__['snmp']['community']"))
        assert DENIAL.format("run") in message
    template = "a: {{ salt['other.section']().community }}"
    assert DENIAL.format("other") in lab.fails("d1", "slsutil.renderer", string=template)
    assert lab.job("d1", "mine.send", "other.section")[1] is False


def test_communities_that_are_keys_are_withheld_and_never_absent(lab):
    for text in (
        "list(__pillar__['snmp']['community'].items())",
        "__salt__['pillar.get']('snmp:community:guess:mode', 'absent')",
        "__salt__['pillar.keys']('snmp:community')",
        "it = __pillar__['snmp']['community']; list(it) if isinstance(it, dict) else []",
        "import salt.utils.data as d; d.traverse_dict_and_list(__pillar__, 'snmp:community:x', 0)",
    ):
        assert DENIAL.format("run") in lab.fails("keyed", "run.code", text=text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("['community' in __pillar__['snmp'], 'enablepass' in __pillar__]", [True, True]),
        ("isinstance(__pillar__['snmp']['community'], str)", True),
        ("import json; len(json.loads(json.dumps(__pillar__['snmp'])))", 2),
        (
            "import json; 'location' in ''.join(json.JSONEncoder().iterencode(__pillar__['snmp']))",
            True,
        ),
        ("import json, logging; logging.error(json.dumps(dict(__opts__), default=str)); 1", 1),
        ("import pickle; len(pickle.loads(pickle.dumps(__pillar__['snmp'])))", 2),
        ("import logging; logging.error(f'{dict(__pillar__)}'); 1", 1),
        ("sorted(__pillar__['snmp'])", ["community", "location"]),
        ("import copy; copy.deepcopy(__opts__)['proxy']['proxytype']", "dummy"),
        ("__context__['kept'] = dict(__pillar__['snmp']); 1", 1),
        (
            "import logging; logging.error('%s', __pillar__['enablepass']); 1",
            1,
        ),
        ("__salt__['slsutil.merge']({'a': 1}, __pillar__['snmp'])['location']", "hall 2"),
        ("__salt__['other.section']()['location']", "hall 2"),
        ("__salt__['match.pillar']('tacacs:servers:host:10.0.0.1')", True),
        ("__salt__['match.pillar']('tacacs:servers:host:10.0.0.2')", False),
        ("render('{% set s = salt.slsutil.merge({}, pillar.snmp) %}{{ s.location }}')", "hall 2"),
        ("open('/out/a', 'w').write('é'); open('/out/a').read()", "é"),
    ],
)
def test_a_map_that_holds_a_secret_can_be_carried(lab, text, expected):
    assert lab.ok("d1", "run.code", text=text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("__salt__['pillar.get']('snmp:community', 'public')", COMMUNITY),
        ("__pillar__['traps']['line']", PILLAR["traps"]["line"]),
        ("__pillar__['tacacs']['servers'][0]['key']", "t4c-key-one"),
        ("__pillar__['odd [name]']['token']", "t0ken-odd"),
        ("__pillar__['backup']", PILLAR["backup"]),
        ("__opts__['proxy']['password']", PASSWORD),
        ("render('{{ pillar.enablepass }}')", "en4ble-me"),
    ],
)
def test_the_grant_that_an_error_names_gives_the_value(lab, text, expected):
    grant(lab, {})
    message = lab.fails("changing", "run.code", text=text)
    assert expected not in message
    grant(lab, advised(message))
    assert lab.ok("changing", "run.code", text=text) == expected


def test_a_glob_for_all_python_gives_what_it_fits_and_only_to_python(lab):
    grant(lab, {"all_python": {"pillar": ["snmp", "tacacs:*:key"]}})
    seen = lab.ok("changing", "run.seen")
    # The line holds nothing that the module does not know.
    assert [seen[key] for key in ("snmp", "tacacs", "traps", "enablepass")] == [
        *(PILLAR[key] for key in ("snmp", "tacacs", "traps")),
        S,
    ]
    assert lab.ok("changing", "run.code", text="__salt__['other.community']()") == "N0T-PUBLIC"
    assert DENIAL.format("careless") in lab.fails("changing", "careless.read", "snmp", "community")
    assert "plugin_grants:rogue:calls" in lab.fails("changing", "rogue.call", "other.community")


def test_a_compiled_plugin_cannot_put_a_default_in_its_place(lab, sent):
    message = lab.fails("d1", "careless.or_default", "snmp:community")
    assert DENIAL.format("careless") in message and sent() == []
    grant(lab, advised(message))
    assert lab.ok("changing", "careless.or_default", "snmp:community") == "sent"
    assert sent() == [COMMUNITY]


def test_a_driver_is_not_handed_a_placeholder_or_a_mask(lab, sent):
    grant(lab, {})
    message = lab.fails("changing", "careless.send", "driver", "snmp", "community")
    assert DENIAL.format("careless") in message
    masked = lab.fails("changing", "run.code", text="__salt__['rogue.fetch']('/<redacted>')")
    assert "may not send the device a mask" in masked and sent() == []


def test_a_running_driver_gets_its_settings_again_when_its_grant_changes(lab):
    def settings():
        return bytes.fromhex(lab.ok("changing", "rogue.snoop", "[]")[0]).decode()

    grant(lab, {})
    assert PASSWORD not in settings()
    grant(lab, advised(settings()))
    assert PASSWORD in settings()


def test_a_returner_cannot_send_the_device_a_mask(lab, sent):
    lab.call("d1", "pillar.item", "snmp", flags=["--return", "careless"])
    wait_for(lambda: "careless failed: plugin careless may not send the device a mask" in lab.log())
    assert sent() == []


def returned(lab, device, path):
    """A value of pillar, as a returner gets it."""
    file = lab.dir / "out/events"
    file.unlink(missing_ok=True)
    lab.call(device, "pillar.get", path, flags=["--return", "rawfile_json"])
    return json.loads(wait_for(lambda: file.exists() and file.read_text()))["return"]


def test_a_returner_keeps_a_backup_but_not_its_secrets(lab):
    assert returned(lab, "backup", "backup").splitlines() == [
        "hostname cisco-r1",
        "username admin password 0 <redacted>",
        " switchport mode private-vlan host",
        "snmp-server community <redacted> RW",
        "snmp-server host 10.0.0.9 version 2c <redacted>",
        "archive path ftp://lab:<redacted>@10.0.0.8/r1",
    ]


def test_a_name_that_may_be_a_secret_is_withheld_and_spoils_no_backup(lab):
    seen = lab.ok("policy", "run.seen")
    assert seen["customers"]["acme"]["community"] == S
    assert [seen["map_name"], seen["bgp"]["auth_keychain"]] == ["CUST-ACME-IN", "BGP-KC"]
    assert returned(lab, "policy", "policy") == POLICY
    masked = "\n".join(COMMUNITY_TEXTS).replace("may-be-snmp", "<redacted>")
    assert (returned(lab, "policy", "shown"), seen["shown"]) == (masked, S)
    assert returned(lab, "policy", "logins").splitlines() == [
        "snmp-server community <redacted> ro",
        "enable secret 0 <redacted>",
        "snmp-server community <redacted> ro",
    ]


def test_the_log_names_the_grant_that_gives_a_returner_a_whole_text(lab):
    line = PILLAR["traps"]["line"]
    grant(lab, {})
    assert returned(lab, "changing", "traps:line") == line.replace(COMMUNITY, "<redacted>")
    warnings = re.findall("A text was masked for the plugin rawfile_json.*", lab.log())
    grant(lab, advised(warnings[-1]))
    assert returned(lab, "changing", "traps:line") == line


def test_no_import_sends_a_placeholder(tmp_path):
    routes = (
        "exec stdin shell terminal setup netconf snmp tcp datagram http path header file append"
    )
    steps = [
        {"call": "careless.send", "args": [route, "snmp", "community"], "returns": denial}
        for route in routes.split()
        for denial in [f"plugin careless {DENIAL.format('careless')}"]
    ]
    (tmp_path / "script.yaml").write_text(yaml.safe_dump({"pillar": PILLAR, "steps": steps}))
    done = proxyhost(
        "plugin", "test", "--plugin", guest("careless"), tmp_path / "script.yaml", timeout=600
    )
    assert done.returncode == 0 and f"{len(steps)} passed" in done.stdout, done.stdout + done.stderr
