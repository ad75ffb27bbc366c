"""Which lines are typed before the earlier ones are answered, and what a failure leaves behind."""

import contextlib

import pytest
from harness.junos_cli import JunosCli
from harness.lab import Lab
from harness.sshd import Sshd, require_isolation
from harness.toy import Toy
from harness.vendors import Ios, load

LINES = [f"set interfaces ge-0/0/0 unit {unit} vlan-id {unit}" for unit in range(100, 200)]
UNDO = ["top", "rollback 0", "exit configuration-mode"]


def like_cisco(name):
    """A command line that rejects the word `bogus`, and whose prompt shows the section."""
    mode = [""]

    def answer(line):
        if "bogus" in line:
            return f"% Invalid input detected at '^' marker.\n{name}{mode[0]}#"
        modes = {"configure": "(config)", "interface": "(config-if)", "end": "", "abort": ""}
        mode[0] = modes.get(line.split()[0], mode[0])
        return f"{name}{mode[0]}#"

    return Toy(answer, f"{name}#")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    ios = Ios()
    with contextlib.ExitStack() as stack:
        mx, slow = (stack.enter_context(JunosCli()) for _ in range(2))
        xr, live = (stack.enter_context(like_cisco(name)) for name in ("RP/0/RP0/CPU0:xr", "sw"))
        tcl = stack.enter_context(Toy(ios.terminal, "sw#"))
        one_by_one = {"juniper_junos": {"ahead": ""}}
        everything = {"cisco_ios": {"ahead": ".", "show_config": ""}}
        napalm = {"proxytype": "napalm", "driver": "ios", "username": "lab", "timeout": 4}
        devices = {
            "mx": mx.settings("juniper_junos"),
            "slow": slow.settings("juniper_junos", cli_platforms=one_by_one),
            "xr": xr.settings("cisco_xr"),
            "live": live.settings("cisco_ios", cli_platforms=everything),
            "ios": tcl.settings("cisco_ios", **napalm),
        }
        lab = stack.enter_context(Lab(tmp_path_factory.mktemp("ahead"), devices))
        lab.mx, lab.slow, lab.xr, lab.live, lab.tcl, lab.ios = mx, slow, xr, live, tcl, ios
        yield lab.wait_ready()


@pytest.fixture
def lab(shared):
    shared.mx.reset()
    shared.slow.reset()
    yield shared
    shared.ok("mx", "netmiko.exit_config_mode")


def push(lab, device, lines, **options):
    return lab.job(device, "netmiko.call", "send_config_set", config_commands=lines, **options)


def longest(toy):
    return max(map(len, toy.bursts))


def test_lines_share_round_trips_and_the_transcript_is_the_same(lab):
    lines = [*LINES[:50], "delete vlans old", 'set a b [ c "d e" ] f', *LINES[50:]]
    succeeded, transcript = push(lab, "mx", lines)
    assert (succeeded, transcript) == (True, push(lab, "slow", lines)[1])
    assert lab.mx.heard == ["configure", *lines, "exit configuration-mode"]
    assert len(lab.mx.bursts) <= 10
    assert max(sum(len(line) + 2 for line in burst) for burst in lab.mx.bursts) <= 1000
    assert longest(lab.slow) == 1


@pytest.mark.parametrize("at", [0, 1, 30, 99])
def test_a_rejected_line_is_named_and_the_candidate_is_dropped(lab, at):
    lines = [*LINES[:at], "set bogus first", *LINES[at:], "set bogus second", "commit"]
    logins = lab.mx.logins
    succeeded, failure = push(lab, "mx", lines)
    assert (succeeded, failure) == (False, push(lab, "slow", lines)[1])
    assert f"line {at + 1} of 103. The candidate was discarded." in failure
    assert (lab.mx.candidate, lab.mx.running, lab.mx.heard[-3:]) == ([], [], UNDO)
    assert push(lab, "mx", ["set a"])[1].count("set a\n") == 1
    assert lab.mx.logins == logins


def test_a_line_that_may_act_or_ask_goes_alone(lab):
    alone = [
        *("commit", "com", "exit", "quit", "top commit", "up", "edit system", "run clear arp"),
        *("save f", "rollback 1", "load set terminal", "wildcard delete a", "delete", "se a"),
        *("# set a", "set a /* b", "set a?", 'set a "b?"', 'set a "b', "set a [ b", "set a\tb"),
        *("set a; commit", "set a | save f", "set a plain-text-password", "set a pl"),
        *("set a load-key-file f", 'set a "lab@mx# b"'),
    ]
    assert push(lab, "mx", [it for line in alone for it in (*LINES[:2], line)])[0]
    together = [burst for burst in lab.mx.bursts if len(burst) > 1]
    assert together == [LINES[:2]] * len(together)
    assert len(together) >= len(alone) - 1


def test_nothing_goes_ahead_into_a_candidate_that_cannot_be_dropped(lab):
    lab.mx.candidate = ["set theirs"]
    assert "was not discarded" in push(lab, "mx", [*LINES[:5], "set bogus", *LINES[5:]])[1]
    assert (lab.mx.candidate, longest(lab.mx)) == (["set theirs", *LINES[:5]], 1)


@pytest.mark.parametrize("mishap", [{LINES[9]: None}, {"rollback 0": "error: permission denied\n"}])
def test_lines_from_behind_a_rejected_one_are_never_committed(lab, mishap):
    lab.mx.replies = mishap
    assert "was discarded" not in push(lab, "mx", [*LINES[:5], "set bogus", *LINES[5:]])[1]
    assert LINES[5] in lab.mx.candidate
    assert "Nothing was committed" in lab.fails("mx", "netmiko.commit")
    assert lab.mx.running == []


def test_a_lost_character_fails_the_push(lab):
    lab.mx.garble = lambda line: line[:-1] if line == LINES[30] else line
    succeeded, failure = push(lab, "mx", [*LINES, "commit"], read_timeout=3)
    assert (succeeded, "may have lost characters" in failure) == (False, True)
    assert "line 31 of 101. The candidate was discarded." in failure
    assert (lab.mx.candidate, lab.mx.running) == ([], [])


def test_a_lost_end_of_a_batch_fails_the_push(lab):
    lab.mx.loses_ends = True
    succeeded, failure = push(lab, "mx", [*LINES, "commit"], read_timeout=3)
    assert (succeeded, "The candidate was discarded." in failure) == (False, True)
    assert (lab.mx.candidate, lab.mx.running) == ([], [])


def test_an_early_echo_hides_no_complaint(lab):
    lab.mx.replies = {LINES[3]: f"{LINES[5][9:]}\n{LINES[6]}\n"}
    assert push(lab, "mx", LINES[:9])[1] == push(lab, "slow", LINES[:9])[1]
    lab.mx.reset()
    lab.mx.replies = {LINES[3]: "set interfaerror: no room\n"}
    assert "line 4 of 9. The candidate was discarded." in push(lab, "mx", LINES[:9])[1]


def test_sections_go_ahead_only_into_a_candidate(lab):
    lines = [it for n in range(10, 30) for it in (f"interface Gi0/{n}", f" mtu 90{n}")]
    lines[20] = "interface bogus"
    assert "line 21 of 40. The candidate was discarded." in push(lab, "xr", lines)[1]
    assert (longest(lab.xr) > 10, lab.xr.bursts[-1]) == (True, ["abort"])
    assert "line 21 of 40. The lines before it are applied." in push(lab, "live", lines)[1]
    assert (longest(lab.live), lab.live.heard[-2:]) == (1, ["interface bogus", "end"])


@pytest.mark.parametrize("loses_text", [False, True])
def test_a_staged_file_goes_ahead_and_live_lines_do_not(lab, loses_text):
    lab.ios.reset("hostname sw\n")
    lab.tcl.bursts, lab.tcl.garble = [], str
    if loses_text:
        lab.tcl.garble = lambda line: line.replace(".33", ".3") if "puts" in line else line
    servers = [f"ntp server 192.0.2.{n}" for n in range(10, 50)]
    text = "\n".join(["version 15.2", "hostname sw", *servers, "end", ""])
    assert load(lab, text, replace=True)["result"]
    assert all(line in lab.ios.running().splitlines() for line in servers)
    assert any(it.startswith("configure replace") for it in lab.ios.commands) != loses_text
    together = [line for burst in lab.tcl.bursts if len(burst) > 1 for line in burst]
    assert len(together) > 10
    assert all(line.startswith("puts ") for line in together)


# `read -e` is a line editor that leaves the terminal to echo while a command runs.
SHELL = r"""#!/bin/bash
prompt='lab@mx> ' editor=-e
while IFS= read -r $editor -p "$prompt" line; do
    case $line in
        configure) prompt='lab@mx# ' ;;
        exit*) prompt='lab@mx> ' ;;
        'no editor') editor= ;;
        *bogus*) echo 'error: no such thing' ;;
    esac
    echo
    [[ $prompt == *'> ' ]] || echo '[edit]'
done
"""


def test_on_a_real_terminal_with_and_without_a_line_editor(tmp_path):
    require_isolation()
    server = Sshd()
    server.config["ForceCommand"] = server.install("cli", SHELL)
    lines = LINES * 3
    typed = "\n".join(lines)
    device = server.settings(proxytype="netmiko", device_type="juniper_junos")
    with server, Lab(tmp_path, {"mx": device}) as lab:
        lab.wait_ready()
        for _ in range(2):
            succeeded, transcript = push(lab, "mx", lines)
            assert succeeded, transcript
            *turns, end = transcript.split("lab@mx# ")
            assert end.split() == ["exit", "configuration-mode", "lab@mx>"]
            for line, turn in zip(["configure", *lines], turns, strict=True):
                echo, output = turn.split("\n", 1)
                assert (echo, output.count("[edit]")) == (line, 1)
                # The terminal may echo a piece of a later line within this answer.
                early = output.replace("[edit]", "").split()
                assert set("".join(early)) <= set(typed), turn
            failure = push(lab, "mx", [*lines[:70], "set bogus", *lines[70:]])[1]
            assert "at command: set bogus, matched" in failure and "error: no such thing" in failure
            assert "line 71 of 301. The candidate was discarded." in failure
            lab.ok("mx", "netmiko.send_command", "no editor")
