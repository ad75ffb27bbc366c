"""The functions and states for NTP, accounts, SNMP and probes, on simulators."""

import contextlib
import json
import re

import pytest
from harness import serviced
from harness.lab import Lab
from harness.vendors import vendors
from harness.xr import Xr, _Agent

KEY, OTHER_KEY = "ssh-rsa AAAAone a@example.net", "ssh-ed25519 AAAAtwo"
HASH = "0123456789ABCDEF0123456789ABCDEF"
OWN = "username lab privilege 15 secret 5 $1$a$lab\n"
JUNOS_OWN = "set system login user lab class super-user\n"
RPM = "set services rpm probe up test a "


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        devices, inventory = stack.enter_context(vendors(eos=serviced.Eos()))
        devices["junos"], inventory["junos"] = stack.enter_context(serviced.junos(JUNOS_OWN))
        inventory["junos"]["optional_args"] |= {
            "config_lock": [False],
        }
        inventory["eos"]["optional_args"]["eos_autoComplete"] = True
        devices["iosxr"] = stack.enter_context(Xr())
        inventory["iosxr"] = devices["iosxr"].settings("iosxr")
        lab = stack.enter_context(Lab(tmp_path_factory.mktemp("services"), inventory))
        lab.devices = devices
        yield lab.wait_ready(timeout=300)


def start(lab, driver, config):
    device = lab.devices[driver]
    if driver == "junos":
        return device.load(config or JUNOS_OWN)
    if driver == "iosxr":
        device.reset().commits[0] += config
        return device
    return device.reset(f"hostname sw\n{config}")


def case(driver, config, fun, arguments, *lines):
    return pytest.param(driver, config, fun, arguments, list(lines), id=f"{driver}-{fun}")


@pytest.mark.parametrize(
    ("driver", "config", "fun", "arguments", "lines"),
    [
        case(
            "ios",
            "ntp server vrf M 2001:DB8::1 prefer\n",
            "ntp.delete_servers",
            ["2001:db8:0::1", "b.example"],
            "no ntp server vrf M 2001:DB8::1",
            "no ntp server b.example",
        ),
        case(
            "ios",
            "ntp peer 192.0.2.1 key 1\n",
            "ntp.set_peers",
            [["192.0.2.1", "vrf M 192.0.2.2"]],
            "ntp peer 192.0.2.1 key 1",
            "ntp peer vrf M 192.0.2.2",
        ),
        case("nxos", "", "ntp.set_servers", ["192.0.2.1"], "ntp server 192.0.2.1"),
        case(
            "nxos_ssh",
            "ntp distribute\n",
            "ntp.set_servers",
            ["192.0.2.1"],
            "ntp server 192.0.2.1",
            "ntp commit",
        ),
        case(
            "iosxr",
            "ntp\n server vrf M 192.0.2.1 burst\n",
            "ntp.delete_servers",
            ["192.0.2.1"],
            "no ntp server vrf M 192.0.2.1",
        ),
        case(
            "ios",
            "username a view V secret 9 $9$a$b\n",
            "users.set_users",
            [{"a": {"level": 7, "sshkeys": [f"ssh-rsa {HASH}"]}}],
            "username a privilege 7 view V secret 9 $9$a$b",
            "ip ssh pubkey-chain",
            " username a",
            f"  key-hash ssh-rsa {HASH}",
            "exit",
        ),
        case(
            "ios",
            "username a access-class 5 privilege 15 password 7 0822455D0A16\n",
            "users.set_users",
            [{"a": {"password": "0822455D0A16"}}],
            "username a privilege 15 access-class 5 password 7 0822455D0A16",
        ),
        case(
            "iosxr",
            "username a\n secret 10 $6$a$b\n"
            "username b\n secret 5 $1$a$b\n password 7 0822455D0A16\n",
            "users.set_users",
            [{"a": {"password": "7 0822455D0A16"}, "b": {"password": "*"}}],
            "username a password 7 0822455D0A16",
            "no username a secret",
            "no username b secret",
            "no username b password",
        ),
        case(
            "junos",
            "set system login user lab class automation",
            "users.set_users",
            [{"lab": {"level": 0, "sshkeys": [OTHER_KEY]}}],
            f'set system login user lab authentication ssh-ed25519 "{OTHER_KEY}"',
        ),
        case(
            "iosxr",
            "snmp-server community encrypted 0822455D0A16 RO SystemOwner IPv4 FOUR IPv6 SIX\n",
            "snmp.update_config",
            [None, {"cisco": {"mode": "rw"}}],
            "snmp-server community encrypted 0822455D0A16 RW SystemOwner IPv4 FOUR IPv6 SIX",
        ),
        case(
            "ios",
            "",
            "users.set_users",
            [{"a": {"password": "7 0822455D0A16"}, "b": {"password": "$8$a$b"}}],
            "username a password 7 0822455D0A16",
            "username b secret 8 $8$a$b",
        ),
        case(
            "eos",
            "",
            "users.set_users",
            [{"a": {"role": "noc", "sshkeys": [KEY, OTHER_KEY]}}],
            "username a role noc secret *",
            f"username a ssh-key {KEY}",
            f"username a ssh-key secondary {OTHER_KEY}",
        ),
        case(
            "eos",
            f"username a secret 5 $1$a$b\nusername a ssh-key {KEY}\n",
            "users.delete_users",
            [{"a": {"password": "x", "sshkeys": [KEY]}}],
            "username a secret *",
            "no username a ssh-key",
        ),
        case(
            "nxos",
            "username a password 5 $5$a$b role network-admin\n",
            "users.set_users",
            [{"a": {"level": 1}, "b": {"level": 5, "password": "$5$c$d"}}],
            "username a role priv-1",
            "no username a role network-admin",
            "username b password 5 $5$c$d role priv-5",
        ),
        case(
            "iosxr",
            "username a\n group root-lr\n group cisco-support\n",
            "users.set_users",
            [{"a": {"level": 5, "password": "$6$a$b"}}],
            "username a secret 10 $6$a$b",
            "username a group operator",
            "no username a group root-lr",
        ),
        case(
            "junos",
            "",
            "users.set_users",
            [{"a": {"sshkeys": [OTHER_KEY]}, "root": {"password": "$6$a$b"}}],
            "set system login user a class unauthorized",
            f'set system login user a authentication ssh-ed25519 "{OTHER_KEY}"',
            'set system root-authentication encrypted-password "$6$a$b"',
        ),
        case(
            "ios",
            "snmp-server community c view V RO ipv6 SIX 10\n",
            "snmp.update_config",
            ["id 1", {"c": {"mode": "read-write"}}, "A <a@example.net>"],
            "snmp-server chassis-id id 1",
            "snmp-server contact A <a@example.net>",
            "snmp-server community c view V RW ipv6 SIX 10",
        ),
        case(
            "nxos",
            "",
            "snmp.update_config",
            [None, {"c": {"acl": "NMS"}}],
            "snmp-server community c group network-operator",
            "snmp-server community c use-ipv4acl NMS",
        ),
        case(
            "iosxr",
            "",
            "snmp.update_config",
            [None, ["b", {"c": {"acl": "NMS"}}]],
            "snmp-server community b RO",
            "snmp-server community c RO IPv4 NMS",
        ),
        case(
            "junos",
            "",
            "snmp.update_config",
            ["r1", None, 'x"; delete system; "'],
            "set snmp name r1",
            r'set snmp contact "x\"; delete system; \""',
        ),
        case(
            "junos",
            "",
            "probes.set_probes",
            [{"up": {"a": {"target": "2001:db8::1", "source": "2001:db8::2"}}}],
            f"{RPM}target inet6-address 2001:db8::1",
            f"{RPM}inet6-options source-address 2001:db8::2",
        ),
        case("junos", "", "probes.delete_probes", [{"up": None}], "delete services rpm probe up"),
        case(
            "iosxr",
            "",
            "probes.set_probes",
            [{"7": {"a": {"target": "192.0.2.1", "test_interval": 3}}}],
            "no ipsla schedule operation 7",
            *(
                f"ipsla operation 7 type icmp echo {it}"
                for it in ("tag a", "destination address 192.0.2.1", "timeout 2000", "frequency 3")
            ),
        ),
        case(
            "iosxr",
            "",
            "probes.schedule_probes",
            [{"7": {}}],
            "ipsla schedule operation 7 start-time now",
            "ipsla schedule operation 7 life forever",
        ),
        case(
            "iosxr",
            "",
            "probes.delete_probes",
            [{"7": {"a": {}}}],
            "no ipsla schedule operation 7",
            "no ipsla operation 7",
        ),
    ],
)
def test_the_lines(lab, driver, config, fun, arguments, lines):
    start(lab, driver, config)
    loaded = lab.ok(driver, fun, *map(json.dumps, arguments), test=True, debug=True)
    assert loaded["loaded_config"].splitlines() == lines


@pytest.mark.parametrize(
    ("driver", "fun", "arguments", "reason"),
    [
        ("ios", "ntp.set_servers", ["192.0.2.1\nno ip routing"], "is not an address or a name"),
        ("ios", "snmp.update_config", [None, None, "a\nreload"], "contact must be one line"),
        ("ios", "snmp.update_config", [None, None, "a\rreload"], "contact must be one line"),
        ("ios", "snmp.update_config", [None, "a RW"], "must be one word"),
        ("nxos", "snmp.update_config", [None, None, "a ; reload"], "must not hold ';'"),
        ("nxos", "snmp.update_config", ["id"], "NX-OS has no chassis_id"),
        ("eos", "snmp.update_config", [None, {"a": {"mode": "wr"}}], "must be ro or rw"),
        ("eos", "users.set_users", [{"a privilege 15": {}}], "must be one word"),
        ("eos", "users.set_users", [{"a": {"sshkeys": [f"{KEY}\nreload"]}}], "must be one line"),
        ("eos", "users.set_users", [{"a": {"levle": 1}}], "it has level, password"),
        ("eos", "users.set_users", [{"a": {"password": "$9$a$b"}}], "no password hash of the kind"),
        ("ios", "users.set_users", [{"a": {"level": 15}}], "without a password lets anyone in"),
        ("ios", "users.delete_users", [{"lab": {}}], "the proxy logs in with it"),
        ("ios", "users.set_users", [{"lab": {"level": 1}}], "the proxy logs in with it"),
        ("eos", "users.delete_users", [{"lab": {"password": "x"}}], "the proxy logs in with it"),
        ("ios", "probes.set_probes", [{}], "template is not available for the 'ios' driver"),
        ("ios", "ntp.set_servers", ["192.0.2.1", "replace=True"], "'replace'"),
        ("ios", "ntp.set_servers", ["192.0.2.1", "tset=True"], "'tset'"),
        ("ios", "ntp.set_servers", ["192.0.2.1", "test=ture"], "'test' must be true or false"),
    ],
)
def test_a_refusal_comes_before_any_line(lab, driver, fun, arguments, reason):
    device = start(lab, driver, OWN)
    words = [it if isinstance(it, str) and "=" in it else json.dumps(it) for it in arguments]
    assert reason in lab.fails(driver, fun, *words) and device.typed == []


@pytest.mark.parametrize("driver", ["ios", "nxos_ssh", "nxos", "eos"])
def test_the_states_converge_and_a_dry_run_only_reads(lab, driver):
    before = (
        f"{OWN}username old secret 5 $1$a$old\nntp server 192.0.2.1 prefer\nntp server 192.0.2.2\n"
    )
    device = start(
        lab, driver, f'{before}snmp-server location "Oslo"\nsnmp-server community old RO\n'
    )
    for fun, arguments, removed in [
        ("netntp.managed", {"servers": ["192.0.2.1", "192.0.2.3"], "peers": []}, "192.0.2.2"),
        (
            "netusers.managed",
            {"users": {"lab": {"password": "$1$a$lab"}, "new": {"password": "$1$a$new"}}},
            "username old",
        ),
        ("netsnmp.managed", {"config": {"location": "Oslo", "community": "new"}}, "community old"),
    ]:
        config = device.config.text()
        forecast = lab.state(driver, fun, arguments, test=True)
        assert (forecast["result"], device.config.text()) == (None, config)
        done = lab.state(driver, fun, arguments)
        assert (done["result"], done["changes"]) == (True, forecast["changes"]), done
        assert removed in config and removed not in device.config.text()
        again = lab.state(driver, fun, arguments)
        assert (again["result"], again["changes"]) == (True, {})
    assert "ntp server 192.0.2.1 prefer" in device.config.tree


def test_a_state_keeps_our_account_and_shows_no_secret(lab):
    device = start(lab, "ios", OWN)
    refused = lab.state("ios", "netusers.managed", {"users": {"a": {"password": "$1$a$b"}}})
    assert "the account 'lab' would be removed" in refused["comment"] and device.typed == []
    assert lab.state("ios", "netsnmp.managed", {"config": {}})["result"] is False

    users = {"lab": {"level": 15}, "a": {"password": "plain-9Xz"}, "b": {"password": "bogus-4Kp"}}
    failed = lab.state("ios", "netusers.managed", {"users": users})
    assert (failed["result"], failed["changes"]) == (False, {})
    assert "username b secret 0 <hidden>" in failed["comment"]
    assert device.config.text() == f"hostname sw\n{OWN}"
    del users["b"]
    done = lab.state("ios", "netusers.managed", {"users": users})
    assert done["changes"]["added"] == {"a": {"password": "<hidden>"}}
    assert not re.search("9Xz|4Kp", f"{failed}{done}{lab.log()}")


@pytest.mark.parametrize(("driver", "form"), [("ios", "7"), ("iosxr", "encrypted")])
def test_a_community_in_disguise_is_known_by_its_name(lab, driver, form):
    kept, unwanted = (
        f"snmp-server community {form} {it}" for it in ("0822455D0A16", "00273A352774")
    )
    device = start(lab, driver, f"{kept} RO NMS\n{unwanted} RW\n")
    done = lab.state(driver, "netsnmp.managed", {"config": {"community": "cisco"}})
    assert done["changes"] == {"removed": {"community": {"CISCO": {"mode": "rw"}}}}
    config = device.running if driver == "iosxr" else device.config.text()
    assert re.findall("snmp.*", config) == [f"{kept} RO NMS"]


def test_a_community_that_cannot_be_read_is_not_set_anew(lab):
    device = start(lab, "ios", "snmp-server community 6 QbZfHXaa RO NMS\n")
    refused = lab.state("ios", "netsnmp.managed", {"config": {"community": "cisco"}})
    assert "would drop its access list" in refused["comment"] and device.typed == []


def test_blanks_from_pillar_remove_nothing(lab):
    device = start(lab, "eos", f"{OWN}username lab ssh-key {KEY}\nntp server 192.0.2.1\n")
    config = device.config.text()
    assert lab.state("eos", "netntp.managed", {"servers": [""]})["result"] is False
    same = lab.state("eos", "netusers.managed", {"users": {"lab": {"sshkeys": ""}}})
    assert (same["result"], same["changes"], device.config.text()) == (True, {}, config)


def test_ios_compares_what_it_shows_in_its_own_way(lab):
    device = start(lab, "ios", f"{OWN}username a password 7 0822455D0A16\n")
    device.config.tree["ip ssh pubkey-chain"] = {"username a": {f"key-hash ssh-rsa {HASH}": {}}}
    wanted = {"password": "cisco", "sshkeys": [f"ssh-rsa {HASH.lower()}"]}
    same = lab.state("ios", "netusers.managed", {"users": {"lab": {"level": 15}, "a": wanted}})
    assert (same["result"], same["changes"], device.typed) == (True, {}, [])
    removal = lab.ok("ios", "users.delete_users", '{"a": {}}', test=True, debug=True)
    assert removal["loaded_config"] == "ip ssh pubkey-chain\n no username a\nexit\nno username a\n"


def test_nxos_keeps_admin_and_a_removed_password_is_not_shown(lab):
    start(
        lab,
        "nxos",
        f"{OWN}username admin password 5 $5$a$b\n"
        "username k password 5 !\nusername old password 0 plain 7Qw\n",
    )
    users = {"lab": {"password": "$1$a$lab"}, "k": {"password": "*"}}
    done = lab.state("nxos", "netusers.managed", {"users": users})
    assert done["changes"]["updated"] == {}
    assert done["changes"]["removed"] == {
        "old": {"level": 0, "password": "<hidden>", "sshkeys": []}
    }


@pytest.mark.parametrize(
    ("account", "users", "reason"),
    [
        ("remote class super-user", {"a": {"level": 1}}, "'remote' would be removed"),
        ("remote class super-user", {"remote": {"level": 1}}, "'remote' would lose rights"),
        ("remote class super-user", {"lab": {"password": "$6$a$b"}}, "'lab' would lose rights"),
        ("lab class automation", {"lab": {"level": 1}}, "'lab' would lose rights"),
    ],
)
def test_junos_keeps_what_our_login_depends_on(lab, account, users, reason):
    router = start(lab, "junos", f"set system login user {account}")
    assert reason in lab.state("junos", "netusers.managed", {"users": users})["comment"]
    assert len(router.commits) == 1


def test_a_change_may_revert_unless_it_is_confirmed(lab):
    device = start(lab, "eos", "")
    id = lab.ok("eos", "ntp.set_servers", "192.0.2.1", revert_in="5m")["commit_id"]
    assert device.timer[1] == "00:05:00" and device.params["autoComplete"] is True
    confirmed = lab.state("eos", "netconfig.commit_confirmed", {"name": id})
    assert (confirmed["changes"], device.timer) == ({f"__napalm_commit_{id}": "removed"}, None)


def test_junos_keeps_root_and_owns_up_to_what_it_inherits(lab):
    router = start(lab, "junos", f"{JUNOS_OWN}set system login user old class operator")
    done = lab.state("junos", "netusers.managed", {"users": {"lab": {"level": 15}}})
    assert list(done["changes"]["removed"]) == ["old"] and router.running == [JUNOS_OWN.strip()]
    assert router.holder is None

    router.inherited = ["set system ntp server 192.0.2.1"]
    failed = lab.state("junos", "netntp.managed", {"servers": []})
    assert failed["result"] is False and "may inherit" in failed["comment"]


def test_probes_converge_with_the_nearest_defaults(lab):
    router = start(
        lab,
        "junos",
        "".join(f"{it}target address 192.0.2.1\n" for it in (RPM, RPM.replace("up", "old"))),
    )
    probes = {"up": {"defaults": {"probe_count": 3}, "a": {"target": "192.0.2.1"}}}
    arguments = {"probes": probes, "defaults": {"probe_count": 9, "test_interval": 5}}
    assert list(lab.state("junos", "probes.managed", arguments)["changes"]["removed"]) == ["old"]
    assert router.running == [
        f"{RPM}probe-count 3",
        f"{RPM}target address 192.0.2.1",
        f"{RPM}test-interval 5",
    ]
    assert lab.state("junos", "probes.managed", arguments)["changes"] == {}


def test_ios_xr_starts_a_probe_in_a_second_commit(lab):
    router = start(lab, "iosxr", "")
    assert lab.state("iosxr", "probes.managed", {"probes": {7: {"a": {"target": "192.0.2.1"}}}})[
        "result"
    ]
    assert [("tag a" in config, "start-time now" in config) for config in router.commits[1:]] == [
        (True, False),
        (True, True),
    ]
    named = lab.state("iosxr", "probes.managed", {"probes": {"up": {"a": {"target": "192.0.2.1"}}}})
    assert "the number of its operation" in named["comment"]


def test_ios_xr_starts_a_stopped_probe_and_keeps_its_kind(lab, monkeypatch):
    monkeypatch.setattr(
        _Agent,
        "FACTS",
        "<IPSLA><Operation><DefinitionTable><Definition><Naming><OperationID>7</OperationID></Naming>"
        "<OperationType><UDPEcho><Tag>a</Tag><DestAddress>192.0.2.1</DestAddress></UDPEcho>"
        "</OperationType></Definition></DefinitionTable></Operation></IPSLA>",
    )
    router = start(lab, "iosxr", "")
    arguments = {"probes": {7: {"a": {"target": "192.0.2.1"}}}}
    assert list(lab.state("iosxr", "probes.managed", arguments)["changes"]["updated"]) == ["7"]
    assert "ipsla schedule operation 7 start-time now" in router.running
    assert lab.state("iosxr", "probes.managed", arguments)["changes"] == {}

    lab.state("iosxr", "probes.managed", {"probes": {7: {"a": {"target": "192.0.2.2"}}}})
    assert "type udp echo destination address 192.0.2.2" in router.running
