"""`sanitized=True` hides secrets, or is refused. `getters` tests the lines of each platform."""

import contextlib

import pytest
from harness.frr_lab import FrrLab
from harness.lab import Lab
from harness.scripted import ENABLE_PASSWORD, Eos, Junos

# Each secret starts with `zq`.
FRR = {
    "": ["password zqvty", "enable password zqenable"],
    "router bgp 65001": ["neighbor 192.0.2.77 remote-as 1", "neighbor 192.0.2.77 password zqbgp"],
    "key chain chain": ["key 1", "key-string zqchain", "exit"],
    "interface eth1": [
        "ip ospf authentication-key zqospf",
        "ip ospf message-digest-key 1 md5 zqdigest",
        "ip rip authentication string zqrip",
        "ip router isis one",
        "isis password md5 zqisis",
    ],
    "router isis one": ["area-password clear zqarea", "domain-password md5 zqdomain"],
    "route-map out permit 10": ["match community blue", "set community 65001:10 additive"],
}


def test_frr_shows_no_secret_and_all_else(tmp_path):
    routers = FrrLab("8")
    routers.r1.daemons[-1:-1] = ["ospfd", "ripd", "isisd"]
    with routers, Lab(tmp_path, {"r1": routers.settings()}) as lab:
        for section, lines in FRR.items():
            answers = routers.r1.configure([section, *lines])
            assert not any("%" in answer for answer in answers), answers
        lab.wait_ready(timeout=300)
        plain = lab.ok("r1", "net.config", "running")["out"]["running"]
        words = " ".join(line for lines in FRR.values() for line in lines).split()
        assert all(word in plain for word in words if word.startswith("zq"))
        for call in [("net.config", "running"), ("napalm.call", "get_config", "retrieve=running")]:
            hidden = lab.ok("r1", *call, sanitized=True)["out"]["running"]
            assert "zq" not in hidden
            pairs = zip(plain.splitlines(), hidden.splitlines(), strict=True)
            assert all(old == new for old, new in pairs if "zq" not in old)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        eos, junos = stack.enter_context(Eos()), stack.enter_context(Junos())
        enable = {"enable_password": ENABLE_PASSWORD}
        devices = {
            "eos": eos.settings("napalm", driver="eos", optional_args=enable),
            "mx": junos.sshd.settings(proxytype="napalm", driver="junos"),
            "junos": junos.sshd.settings(proxytype="junos"),
        }
        lab = stack.enter_context(Lab(tmp_path_factory.mktemp("sanitized"), devices))
        lab.eos, lab.junos = eos, junos
        yield lab.wait_ready(timeout=300)


def test_what_eos_itself_leaves_is_hidden(lab):
    lab.eos.running = ["daemon TerminAttr", "   exec /usr/bin/TerminAttr -cvauth=key,zq1"]
    shown = lab.ok("eos", "net.config", "running", sanitized=True)["out"]["running"]
    assert "exec /usr/bin/TerminAttr <removed>" in shown


def test_junos_in_set_commands(lab):
    config = "<configuration-set>set snmp trap-group zq1 version v2</configuration-set>"
    lab.junos.replies["get-configuration"] = config
    shown = lab.ok("mx", "net.config", "running", sanitized=True, format="set")["out"]["running"]
    assert shown == "set snmp trap-group <removed> version v2"


@pytest.mark.parametrize(
    "call",
    [
        ("eos", "net.config", "sanitised=True"),
        ("eos", "net.config", "sanitize=True"),
        ("eos", "net.cli", "show running-config", "sanitized=True"),
        ("mx", "net.compare_config", "sanitized=True"),
        ("mx", "napalm.junos_rpc", "get-configuration", "sanitized=True"),
        ("junos", "junos.rpc", "get-config", "sanitized=True"),
        ("junos", "junos.cli", "show configuration", "sanitized=True"),
    ],
)
def test_it_is_never_ignored(lab, call):
    assert call[-1].partition("=")[0] in lab.fails(*call)


@pytest.mark.parametrize("key", ["sanitize", "sanitised", "Sanitized", "santized"])
def test_a_backup_is_not_written_without_it(lab, tmp_path, key):
    lab.eos.running = ["snmp-server community zq1 ro"]
    saved = ["eos", "state.single", "netconfig.saved", str(tmp_path / "backup")]
    assert "did you mean 'sanitized'?" in lab.fails(*saved, **{key: True})
    assert not (tmp_path / "backup").exists()
    lab.ok(*saved, sanitized=True)
    assert "snmp-server community <removed>" in (tmp_path / "backup").read_text()


@pytest.mark.parametrize("key", ["sanitized", "sanitize"])
def test_a_template_does_not_take_it_for_a_variable(lab, key):
    push = {"template_source": "snmp-server community zq9 ro", "test": True, key: True}
    for call in (["net.load_template"], ["state.single", "netconfig.managed", "snmp"]):
        said = lab.fails("eos", *call, **push)
        assert f"'{key}'" in said and "zq" not in said
