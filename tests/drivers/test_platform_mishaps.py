"""What the bundled platforms do when a login, a push, a commit or a save goes wrong."""

import contextlib
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from harness.device_types.detection import detect
from harness.device_types.device import BOGUS, LOGIN, SHOW, SHOWN, Ask, Move
from harness.device_types.scripts import ASA, SCRIPTS, asks, gain
from harness.device_types.telnet import TelnetDevice
from harness.host import Host

HALF = ["first line", BOGUS]
REFUSAL = "Nothing was committed"
PENDING = "check pending-changes"
NO_LOCAL_ACCOUNT = replace(
    ASA,
    moves=ASA.moves
    | {
        "user: login": Move(say="%Login failed", asks=LOGIN),
        "user: enable": gain(asks=(Ask("Password: ", ""),)),
    },
)
DEVICES = {
    "cisco_asa": NO_LOCAL_ACCOUNT,
    "cisco_xr": SCRIPTS["CiscoXr"],
    "eltex_esr": SCRIPTS["EltexEsr"],
    "extreme_exos": SCRIPTS["ExtremeExos"],
    "flexvnf": SCRIPTS["Flexvnf"],
    "hp_comware": SCRIPTS["HPComware"],
    "hp_procurve": SCRIPTS["HPProcurve"],
    "huawei_vrpv8": SCRIPTS["HuaweiVrpv8"],
    "juniper_junos": SCRIPTS["JuniperTelnet"],
    "mikrotik_routeros": replace(SCRIPTS["MikrotikRouterOs"], telnet_login=()),
    "nokia_srl": SCRIPTS["NokiaSrl"],
    "paloalto_panos": SCRIPTS["PaloAltoPanos"],
    "vyos": SCRIPTS["VyOS"],
}


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        devices, inventory = {}, {}
        for name, script in DEVICES.items():
            own = replace(script, moves=dict(script.moves))
            devices[name] = stack.enter_context(TelnetDevice(own))
            inventory[name] = devices[name].settings(name, read_timeout_override=60)
        del inventory["cisco_asa"]["secret"]
        host = Host(tmp_path_factory.mktemp("mishaps"), config={}, inventory=inventory)
        yield stack.enter_context(host).wait_ready(), devices


@pytest.fixture
def lab(shared_lab, monkeypatch):
    host, devices = shared_lab

    def call(id, method, *args, **kwargs):
        """The method's result, or the error with `failed: ` before it."""
        job = json.dumps({"name": method, "args": args, "kwargs": kwargs})
        found = host.call(id, "netmiko.multi_call", job)[id]
        return found[0] if isinstance(found, list) else f"failed: {found}"

    def answer(id, line, move):
        move = Move(say=move) if isinstance(move, str) else move
        monkeypatch.setitem(devices[id].script.moves, line, move)

    def typed(id):
        return [text for session in devices[id].sessions for _, text, _ in session.log]

    return SimpleNamespace(call=call, answer=answer, typed=typed)


def test_an_asa_that_refuses_login_is_used_without_it(lab):
    assert lab.call("cisco_asa", "send_command", SHOW) == SHOWN
    assert "sw1(config)#first line" in lab.call("cisco_asa", "send_config_set", "first line")
    assert lab.typed("cisco_asa").count("login") == 1


def test_panos_discards_only_a_candidate_that_was_clean(lab):
    id = "paloalto_panos"
    lab.answer(id, "commit", "There are no changes to commit.")
    lab.answer(id, PENDING, "no\n")
    assert "The candidate was discarded" in lab.call(id, "send_config_set", HALF)
    assert lab.typed(id)[-2:] == ["revert config", "exit"]
    for answer in ("yes\n", "Invalid syntax."):
        lab.answer(id, PENDING, answer)
        assert "The candidate was not discarded" in lab.call(id, "send_config_set", HALF)
        assert REFUSAL in lab.call(id, "commit")
    assert (lab.typed(id).count("revert config"), lab.typed(id).count("commit")) == (1, 0)
    lab.answer(id, PENDING, "no\n")
    assert not lab.call(id, "commit").startswith("failed")


@pytest.mark.parametrize("id", ["eltex_esr", "juniper_junos", "nokia_srl"])
def test_half_a_push_that_is_left_is_committed_only_on_request(lab, id):
    lab.answer(id, "outer: configure", Move("config", "It has been changed but not committed"))
    lab.answer(id, "enter candidate private", Move("edited"))
    lab.answer(id, "commit", "commit complete")
    assert "The candidate was not discarded" in lab.call(id, "send_config_set", HALF)
    assert REFUSAL in lab.call(id, "commit")
    assert not any(line.startswith("commit") for line in lab.typed(id))
    assert not lab.call(id, "commit", anyway=True).startswith("failed")
    assert not lab.call(id, "commit").startswith("failed")


def test_xr_replaces_its_config_only_with_a_push(lab):
    assert "The candidate was discarded" in lab.call("cisco_xr", "send_config_set", HALF)
    assert "would commit an empty config" in lab.call("cisco_xr", "commit", replace=True)
    lab.call("cisco_xr", "send_config_set", "first line")
    lab.call("cisco_xr", "commit", replace=True)
    lab.call("cisco_xr", "commit", confirm=True, confirm_delay=30, comment="a b")
    commits = [line for line in lab.typed("cisco_xr") if line.startswith("commit")]
    assert commits == ["commit replace", "commit confirmed 30 comment a b"]


@pytest.mark.parametrize(
    ("id", "method", "line", "answer"),
    [
        ("hp_comware", "save_config", "save force", "Failed to save the current configuration."),
        ("vyos", "save_config", "save", "Warning: you have uncommitted changes.\nDone"),
        ("vyos", "commit", "commit", "Configuration system temporarily locked"),
        ("mikrotik_routeros", "send_config_set", "a line", "not enough permissions (9)"),
        ("extreme_exos", "send_config_set", "a line", "This user does not have permissions"),
        ("hp_procurve", "send_config_set", "a line", "Module not present for port: 99"),
    ],
)
def test_a_failure_is_not_read_as_a_success(lab, id, method, line, answer):
    lab.answer(id, line, answer)
    found = lab.call(id, method, *[line] * (method == "send_config_set"))
    assert found.startswith("failed")
    assert answer in found


def test_vyos_may_save_in_silence(lab):
    lab.answer("vyos", "save", "")
    assert not lab.call("vyos", "save_config").startswith("failed")


def test_flexvnf_keeps_a_push_until_it_is_told_to_leave(lab):
    question = "There are uncommitted changes.\nDiscard changes and continue? [yes,no] "
    lab.answer("flexvnf", "config: exit configuration-mode", asks(question, "yes", to="outer"))
    lab.call("flexvnf", "send_config_set", "first line")
    assert lab.typed("flexvnf")[-1] == "first line"
    assert lab.call("flexvnf", "exit_config_mode").endswith("lab@vnf-cli> ")


def test_a_save_does_not_agree_to_a_commit(lab):
    question = "Warning: Uncommitted configurations found. Commit them? [Y(yes)/N(no)/C(cancel)]:"
    lab.answer("huawei_vrpv8", "save", asks(question, "N"))
    lab.call("huawei_vrpv8", "save_config")
    assert lab.typed("huawei_vrpv8")[-2:] == ["save", "N"]


def test_no_login_changes_the_config_while_the_option_test_is_set(tmp_path):
    with TelnetDevice(SCRIPTS["F5Tmsh"]) as device:
        inventory = {"f5": device.settings("f5_tmsh")}
        with Host(tmp_path, config={"test": True}, inventory=inventory) as host:
            host.wait_ready()
            assert device.typed()[2:] == ["tmsh", 'run /util bash -c "stty cols 255"']


def test_autodetect_is_not_misled_by_a_host_name(tmp_path):
    answers = {
        "cisco_ios": ("show version", "Cisco IOS Software, C2960\nEdgeSwitch1 uptime is 1 day"),
        "juniper_junos": ("show version", "Hostname: onyx\nJunos: 21.4R3"),
        "huawei_vrpv8": ("display version", "VRP (R) software, Version 8.180 (CE6850)"),
    }
    assert detect(tmp_path, answers) == {name: name for name in answers}
