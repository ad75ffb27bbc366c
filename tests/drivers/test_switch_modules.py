"""The nxos module's users, lines and upgrades, and the pyeapi module through napalm."""

import contextlib
import re
import subprocess

import pytest
from harness.lab import Lab
from harness.sshd import PASSWORD
from harness.switch_boxes import EosBox, NexusBox, address
from harness.toy import Toy
from harness.util import require, wait_for
from harness.vendor_config import Config

both_links = pytest.mark.parametrize("device", ["nxapi", "ssh"])


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        box, eos = stack.enter_context(NexusBox()), stack.enter_context(EosBox())
        toy = stack.enter_context(Toy(box.terminal, "nx1# "))
        devices = {
            "nxapi": address(box, "nxos", connection="nxapi", cookie="admin", no_save_config=True),
            "ssh": toy.settings("cisco_nxos", proxytype="nxos"),
            "pyeapi": address(eos, "pyeapi", return_node=False, timeout=5),
            "eos": address(eos, "napalm", driver="eos"),
        }
        refused = {
            "wrong-con": address(eos, "pyeapi", context="ssl"),
            "wrong-tra": address(eos, "pyeapi", transport="socket"),
            "wrong-use": address(eos, "pyeapi", username=None),
            "wrong-rpc": address(box, "nxos_api", rpc_version="1.0"),
        }
        lab = stack.enter_context(Lab(tmp_path_factory.mktemp("switches"), devices | refused))
        lab.box, lab.eos = box, eos
        yield lab.wait_ready(*devices, timeout=300)


@pytest.fixture
def lab(shared):
    shared.box.reset()
    return shared


@pytest.mark.parametrize("key", ["context", "transport", "username", "rpc_version"])
def test_a_setting_that_cannot_be_honoured_is_named(lab, key):
    device = f"wrong-{key[:3]}"
    wait_for(lambda: key in lab.fails(device, "test.ping"))


def test_nxapi_takes_pipes_and_keeps_its_cookie(lab, monkeypatch):
    monkeypatch.setattr(lab.box, "reply_headers", [("Set-Cookie", "nxapi_auth=expired; Secure")])
    assert lab.ok("nxapi", "nxos.sendline", "show a | json ; show b") == ["show a | json", "show b"]
    monkeypatch.setattr(lab.box, "reply_headers", [("Set-Cookie", "nxapi_auth=good; Secure")])
    for _ in range(2):
        assert lab.ok("nxapi", "nxos.cmd", "sendline", "show c") == ["show c"]
    assert lab.box.cookies[-3:] == ["nxapi_auth=expired", None, "nxapi_auth=good"]


@pytest.mark.parametrize(("algorithm", "flag"), [("md5", "-1"), ("sha256", "-5"), ("sha512", "-6")])
def test_a_password_has_the_hash_that_openssl_gives(lab, algorithm, flag):
    password = "pässword of more than sixteen bytes"
    lab.ok("nxapi", "nxos.set_password", "bob", password, algorithm=algorithm)
    hashed = lab.box.users["bob"][0]
    command = [require("openssl"), "passwd", flag, "-salt", hashed.split("$")[2], "-stdin"]
    assert subprocess.check_output(command, input=password, text=True).strip() == hashed
    assert lab.job("nxapi", "nxos.check_password", "bob", password)[1] is True
    assert lab.job("nxapi", "nxos.check_password", "bob", "other")[1] is False


@both_links
def test_a_user_is_made_once(lab, device):
    state = {"name": "bob", "password": "words-7Yx", "roles": ["vdc-admin", "dev-ops"]}
    assert lab.state(device, "nxos.user_present", state, test=True)["result"] is None
    assert not lab.box.typed
    assert lab.state(device, "nxos.user_present", state)["comment"] == "User set correctly"
    assert (lab.box.users["bob"][1], lab.box.saves) == (state["roles"], 1)
    assert lab.state(device, "nxos.user_present", state)["changes"] == {}
    assert "words-7Yx" not in str(lab.box.typed) + lab.log()
    failed = lab.state(device, "nxos.user_present", {"name": "bob", "roles": ["bogus"]})
    assert failed["result"] is False and "Invalid role" in failed["comment"]
    assert lab.state(device, "nxos.user_absent", {"name": "bob"})["comment"] == "User removed"


def test_nothing_is_sent_in_a_dry_run_or_for_a_name_with_a_command_in_it(lab):
    for words in (
        ["nxos.set_role", "ann", "dev-ops"],
        ["nxos.replace", "old", "new"],
        ["nxos.sendline", "show clock ; reload"],
        ["nxos.cmd", "remove_user", "ann"],
        ["nxos.upgrade", "new.bin"],
    ):
        assert "no dry run" in lab.fails("nxapi", *words, test=True)
    assert "one word" in lab.fails("nxapi", "nxos.remove_user", "bob ; no username ann")
    assert "one word" in lab.fails("nxapi", "nxos.upgrade", "new.bin ; reload")
    assert lab.ok("nxapi", "nxos.get_user", "a.n") == ""
    assert not lab.box.typed and not lab.box.installs


@both_links
def test_a_line_is_replaced_in_its_section(lab, device):
    assert lab.state(device, "nxos.replace", {"name": "old", "repl": "new"})["result"] is True
    assert lab.box.config.tree["interface Ethernet1/1"] == {"description to new core": {}}
    assert "snmp-server community new group network-operator" in lab.box.config.tree
    assert "old" not in lab.box.text() and lab.box.saves == 1


def test_a_line_is_present_only_as_whole_words(lab):
    assert lab.state("nxapi", "nxos.config_present", {"name": "ntp server 192.0.2.1"})["changes"]
    assert not lab.state("nxapi", "nxos.config_present", {"name": "ntp server 192.0.2.1"})[
        "changes"
    ]
    assert lab.state("nxapi", "nxos.config_absent", {"name": "ntp server 192.0.2.1"})["changes"]
    assert re.findall("ntp server (.*)", lab.box.text()) == ["192.0.2.10"]
    assert lab.state("nxapi", "nxos.config_absent", {"name": "description"})["result"] is False


def test_the_name_of_a_line_never_stands_for_other_lines(lab):
    lab.box.config = Config("ip as-path access-list A permit ^1$\nsnmp-server contact a_b\n")
    for state in ("nxos.config_absent", "nxos.config_present"):
        outcome = lab.state("nxapi", state, {"name": "ip as-path access-list A permit .*"})
        assert outcome["result"] is False and "only as a pattern" in outcome["comment"]
    outcome = lab.state("nxapi", "nxos.config_absent", {"name": "snmp-server contact a.b"})
    assert outcome["comment"] == "Config is already absent"
    assert not lab.box.typed


def test_replace_types_nothing_that_would_do_more_than_it_shows(lab, monkeypatch):
    config = (
        "banner motd ^\nfeature telnet is off\n^\ncli alias name bye show clock ; reload\n"
        "vlan 100\nrouter bgp 65001\n  router-id 192.0.2.1\n"
        "interface Ethernet1/1\n  description uplink\n  switchport access vlan 10\n"
    )
    monkeypatch.setattr(lab.box, "text", lambda: config)
    for old, new, complaint in [
        ("bye", "ciao", "what follows the ';'"),
        ("uplink", "up ; shutdown", "what follows the ';'"),
        ("65001", "65002", "'router bgp 65001' would remove the lines in it"),
        ("is off", "is on", "'banner motd ^' would remove the lines in it"),
    ]:
        assert complaint in lab.fails("nxapi", "nxos.replace", old, new)
    found = lab.ok("nxapi", "nxos.replace", "vlan 10", "vlan 20", full_match=True)
    assert found == {"old": [], "new": []}
    assert "what follows the ';'" in lab.fails("nxapi", "nxos.delete_config", "vlan 5 ; vlan 6")
    assert not lab.box.typed


@both_links
def test_a_line_of_config_may_hold_several_commands(lab, device):
    lab.ok(device, "nxos.config", "interface Ethernet1/1 ; description spare")
    assert lab.box.config.tree["interface Ethernet1/1"] == {"description spare": {}}


def test_a_user_with_a_newer_type_of_hash_is_removed(lab, monkeypatch):
    usual = lab.box.text
    monkeypatch.setattr(lab.box, "text", lambda: usual().replace("password 5", "password 8"))
    assert lab.state("nxapi", "nxos.user_absent", {"name": "ann"})["comment"] == "User removed"
    assert not lab.box.users


def test_json_rpc_only_shows_while_the_option_test_is_on(lab, tmp_path):
    with Lab(tmp_path, {"nx": address(lab.box, "nxos_api")}, test=True) as dry:
        dry.wait_ready(timeout=300)
        assert dry.ok("nx", "nxos_api.show", "show clock") == ["show clock"]
        for function in ("nxos_api.rpc", "nxos_api.show"):
            assert "no dry run" in dry.fails("nx", function, "feature telnet")
    assert not lab.box.typed


@both_links
def test_an_upgrade_is_made_only_if_it_is_safe(lab, device):
    def ensure(image, **kwargs):
        return lab.state(device, "nxos.image_running", {"system_image": image}, **kwargs)

    assert ensure("new.bin", test=True)["result"] is None
    assert ensure("hard.bin")["result"] is False
    assert "Pre-upgrade check failed" in ensure("absent.bin")["comment"]
    assert ensure("old.bin")["comment"] == "NX-OS Device Running Image: version 9.3(5)"
    assert not lab.box.installs
    assert "Install has failed" in ensure("broken.bin")["comment"]
    assert ensure("new.bin")["changes"]["module 1:image nxos"]["new_version"] == "9.3(9)"
    assert lab.box.installs[1:] == ["install all nxos bootflash:new.bin non-disruptive"]


def test_pyeapi_through_napalm(lab):
    before = lab.eos.running
    assert lab.ok("eos", "napalm.rpc", "show clock", encoding="text") == ["ran show clock\n"]
    assert lab.ok("eos", "napalm.pyeapi_config", "vlan 5", test=True) == "+ vlan 5"
    assert "no dry run" in lab.fails("eos", "napalm.pyeapi_call", "config", "vlan 5", test=True)
    assert "no dry run" in lab.fails("eos", "napalm.pyeapi_run_commands", "reload", test=True)
    assert "'api' is not supported" in lab.fails("pyeapi", "pyeapi.call", "api", "vlans")
    assert lab.ok("pyeapi", "pyeapi.section", "vrf red") == "   vrf red\n      rd 1:1\n"
    assert lab.eos.running == before
    arguments = lab.ok("eos", "napalm.pyeapi_nxos_api_args", more=1)
    assert (arguments["host"], arguments["more"]) == ("127.0.0.1", 1)
    assert PASSWORD not in str(arguments) and "password" not in arguments
