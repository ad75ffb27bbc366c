"""The vendors' rows: on fakenos for prompts and enable, and on a toy for what fakenos lacks."""

import contextlib
import json
from types import SimpleNamespace

import pytest
from harness.fakenos import LOGIN, Fakenos
from harness.host import Host
from harness.toy import Toy

# A command that each platform knows, and part of its output.
SHOWS = {
    "cisco_ios": ("show version", "Cisco IOS"),
    "cisco_xr": ("show version", "IOS XR"),
    "cisco_nxos": ("show version", "Core Plugin"),
    "cisco_asa": ("show version", "Adaptive Security"),
    "arista_eos": ("show version", "cEOSLab"),
    "juniper_junos": ("show version", "JUNOS"),
}
EDIT, SHELL = "\n[edit]\nlab@mx# ", "\n{master:0}\nlab@mx> "
SCRIPTS = {
    "cisco_ios": {
        "configure terminal": "sw(config)#",
        "banner motd #": "Enter TEXT message.\n",
        "% Keep out?": "",
        "no username old": "This removes the user. Continue? [confirm]",
        "crypto key zeroize": "Really? [yes/no]: ",
        "switchport access vlan 9": "% Access VLAN does not exist. Creating vlan 9\nsw(config)#",
        "cut": None,
        "end": "sw#",
    },
    "cisco_xr": {
        "configure terminal": "RP/0/RP0/CPU0:sw(config)#",
        "bad": "   ^\n% Invalid input detected at '^' marker.\nRP/0/RP0/CPU0:sw(config)#",
        "abort": "RP/0/RP0/CPU0:sw#",
    },
    "juniper_junos": {
        "show system uptime": f"up 3 days\n{SHELL}",
        "configure": f"Entering configuration mode\n{EDIT}",
        "bad": f"     ^\nunknown command.\n{EDIT}",
        'commit confirmed 5 comment "a b"': f"commit complete\n{EDIT}",
        "commit": f"error: configuration check-out failed\n{EDIT}",
        "exit configuration-mode": SHELL,
        "cut": None,
    },
}
PROMPTS = {"cisco_ios": "sw#", "cisco_xr": "RP/0/RP0/CPU0:sw#", "juniper_junos": "lab@mx> "}


def scripted(platform):
    """It accepts any line that its script lacks."""
    shown = [PROMPTS[platform]]

    def answer(line):
        if line.startswith(("terminal length", "set cli")):
            shown[0] = PROMPTS[platform]
        text = SCRIPTS[platform].get(line, shown[0])
        if text and text.endswith(("#", "# ", "> ")):
            shown[0] = text.rpartition("\n")[2]
        return text

    return Toy(answer, PROMPTS[platform])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory = tmp_path_factory.mktemp("platforms")
    with contextlib.ExitStack() as stack:
        fake = stack.enter_context(Fakenos(directory, SHOWS))
        toys = {name: stack.enter_context(scripted(name)) for name in SCRIPTS}
        devices = {name: fake.settings(name, secret=LOGIN["password"]) for name in SHOWS}
        devices |= {f"toy-{name}": toy.settings(name) for name, toy in toys.items()}
        host = stack.enter_context(Host(directory, inventory=devices)).wait_ready()

        def call(id, function, *args):
            return host.call(id, f"netmiko.{function}", *args)[id]

        def push(platform, commands, *args):
            """The return, and the lines that were typed."""
            call(f"toy-{platform}", "call", "find_prompt")
            toys[platform].heard.clear()
            config = f"config_commands={json.dumps(commands)}"
            return call(f"toy-{platform}", "send_config", config, *args), toys[platform].heard

        yield SimpleNamespace(call=call, push=push, toys=toys)


@pytest.mark.parametrize("platform", SHOWS)
def test_fakenos(lab, platform):
    command, part = SHOWS[platform]
    methods = ["{name: find_prompt}", f"{{name: send_command, args: [{command}]}}"]
    prompt, output = lab.call(platform, "multi_call", *methods)
    assert prompt.endswith(">" if platform == "juniper_junos" else "#")
    assert part in output
    assert prompt not in output
    assert not output.startswith(command)


def test_a_vendors_rejection_is_recognised(lab):
    failure = lab.call("arista_eos", "send_config", "config_commands=no such thing")
    assert "at command: no such thing, matched error: % Invalid input" in failure


def test_banners_notices_and_questions(lab):
    banner = ["banner motd ^C", "% Keep out?", "^C"]
    rest = ["switchport access vlan 9", "no username old", "crypto key zeroize", "yes"]
    transcript, heard = lab.push("cisco_ios", banner + rest)
    typed = [line.replace("^C", "#") for line in banner]
    assert heard == ["configure terminal", *typed, *rest[:2], "", *rest[2:], "end"]
    assert transcript.endswith("end\nsw#")
    failure, heard = lab.push("cisco_ios", ["crypto key zeroize", "not an answer"])
    assert "matched error: Really? [yes/no]:" in failure
    assert "not an answer" not in heard


def test_a_push_that_is_cut_off_is_not_replayed(lab):
    failure, heard = lab.push("cisco_ios", ["first", "cut", "last"])
    assert "the push stopped at line 2 of 3, and is not repeated" in failure
    assert lab.call("toy-cisco_ios", "call", "find_prompt") == "sw#"
    assert [heard.count(line) for line in ("first", "cut", "last")] == [1, 1, 0]


def test_a_failed_push_leaves_no_candidate(lab):
    failure, heard = lab.push("cisco_xr", ["good", "bad", "later"], "commit=True")
    assert heard == ["configure terminal", "good", "bad", "abort"]
    assert "The candidate was discarded." in failure
    undo = ["top", "rollback 0", "exit configuration-mode"]
    assert lab.push("juniper_junos", ["good", "bad"])[1] == ["configure", "good", "bad", *undo]
    failure, heard = lab.push("juniper_junos", ["good"], "commit=True")
    assert "configuration check-out failed" in failure
    assert heard == ["configure", "good", "commit", *undo]


def test_half_a_push_in_a_shared_candidate_is_never_committed(lab, monkeypatch):
    assert "the push stopped at line 2 of 2" in lab.push("juniper_junos", ["half", "cut"])[0]
    with monkeypatch.context() as patch:
        edited = f"The configuration has been changed but not committed\n{EDIT}"
        patch.setitem(SCRIPTS["juniper_junos"], "configure", edited)
        failure, heard = lab.push("juniper_junos", ["next"], "commit=True")
        assert "may hold part of a push that was cut off" in failure
        assert heard == ["configure", "exit configuration-mode"]
    assert "commit" in lab.push("juniper_junos", ["next"], "commit=True")[1]


def test_junos_context_lines_and_commit_options(lab):
    assert lab.call("toy-juniper_junos", "send_command", "show system uptime") == "up 3 days\n"
    options = ["confirm=True", "confirm_delay=5", "comment=a b"]
    assert "commit complete" in lab.call("toy-juniper_junos", "commit", *options)
    assert lab.call("toy-juniper_junos", "exit_config_mode").endswith("lab@mx> ")
