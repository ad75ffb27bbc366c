"""netmiko's further methods, napalm's pass-throughs to them, and session logs, on real FRR."""

import contextlib
import json

import pytest
from harness import frr, sshd
from harness.frr import Frr, listens
from harness.lab import Lab
from harness.process import Process
from harness.sshd import Sshd
from harness.util import CACHE, ROOT, free_port, require, wait_for

SHOW = "show ip prefix-list L"
SHOWN = "BGP: ip prefix-list L: 1 entries\n   seq 5 permit 10.0.0.0/8"
ASKS = "printf 'Sure? '; read -r x; echo \"got $x\""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    logs, terse_port = folder / "logs", free_port()
    with contextlib.ExitStack() as stack:
        router = stack.enter_context(Frr(config="ip prefix-list L seq 5 permit 10.0.0.0/8"))
        box = stack.enter_context(Sshd())
        terse = [require(CACHE / "fakenos/bin/python"), "-I", ROOT / "tests/harness/terse_sshd.py"]
        stack.callback(Process([*terse, terse_port], folder / "terse.log").end)
        wait_for(lambda: listens(terse_port), 120, (folder / "terse.log").read_text)
        (folder / "precious").write_text("mine\n")
        (folder / "link").symlink_to(folder / "planted")

        def logged(via, path, **changes):
            return router.settings(via, session_log=str(path), **changes)

        shell = box.settings(proxytype="netmiko", device_type="linux")
        devices = {
            "r1": router.settings(),
            "shell": shell
            | {"session_log": str(logs / "shell"), "session_log_record_writes": True},
            "napalm": router.settings(proxytype="napalm", driver="frr", device_type=None)
            | {"optional_args": {"secret": frr.SECRET, "conn_timeout": 20}},
            "terse": router.settings(port=terse_port, device_type="generic"),
            "telnet": logged("telnet", logs / "{host}-{port}", session_log_record_writes=True),
            "one": logged("openssh", logs / "shared"),
            "two": logged("dropbear", logs / "shared"),
            "precious": logged("openssh", folder / "precious"),
            "link": logged("openssh", folder / "link"),
        }
        lab = stack.enter_context(Lab(folder, devices))
        lab.router, lab.logs = router, logs
        yield lab.wait_ready(timeout=300)


def call(lab, device, method, *args, **kwargs):
    return lab.ok(device, "netmiko.call", method, *map(json.dumps, args), **kwargs)


def test_a_dialogue(lab):
    output = call(lab, "shell", "send_multiline", [[ASKS, r"Sure\? $"], ["yes", ""]])
    assert "\nSure? yes\ngot yes\n" in output
    bare = call(lab, "r1", "send_multiline_timing", [SHOW, SHOW], multiline=False)
    assert bare == SHOWN * 2


def test_keys_are_written_in_one_job_and_the_answer_is_read_in_others(lab):
    assert call(lab, "r1", "write_channel", f"{SHOW}\n") is None
    first = call(lab, "r1", "read_until_pattern", "ENTRIES", re_flags=2)
    assert first == f"{SHOW}\nBGP: ip prefix-list L: 1 entries"
    assert lab.ok("r1", "test.ping") is True
    assert call(lab, "r1", "read_until_prompt") == "\n   seq 5 permit 10.0.0.0/8\nr1"
    assert call(lab, "r1", "read_channel_timing", 0.01) == "# "
    assert call(lab, "r1", "read_channel") == ""


def test_a_mode_that_was_entered_by_hand_is_known(lab):
    call(lab, "r1", "write_channel", "configure terminal\n")
    call(lab, "r1", "read_until_pattern", r"\(config\). ")
    assert call(lab, "r1", "check_config_mode") is True
    assert call(lab, "r1", "check_config_mode", "config-if") is False
    assert call(lab, "r1", "set_base_prompt") == "r1"
    assert lab.ok("r1", "netmiko.exit_config_mode") == "end\nr1# "


def test_what_is_left_unread_is_not_the_next_commands(lab):
    call(lab, "r1", "write_channel", "show version\n")
    call(lab, "r1", "read_until_pattern", "Copyright(?=(?s:.*)\\nr1. )")
    assert lab.ok("r1", "netmiko.send_command", SHOW) == SHOWN


def test_a_config_from_a_local_or_a_served_file(lab):
    lines = [f"ip prefix-list F{n} description {{{{ kept }}}}" for n in (1, 2)]
    (lab.files / "served.cfg").write_text(lines[0])
    (lab.dir / "local.cfg").write_bytes(f"\ufeff{lines[1]}\r\n".encode())
    local = str(lab.dir / "local.cfg")
    assert call(lab, "r1", "send_config_from_file", local, test=True)["commands"] == lines[1:]
    assert lines[1] not in lab.router.running()
    call(lab, "r1", "send_config_from_file", "salt://served.cfg")
    method = {"name": "send_config_from_file", "kwargs": {"config_file": local}}
    assert lab.ok("r1", "netmiko.multi_call", json.dumps(method)) == [
        f"configure terminal\nr1(config)# {lines[1]}\nr1(config)# end\nr1# "
    ]
    assert all(line in lab.router.running() for line in lines)


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["read_until_pattern", "never", "0.2"], "waiting for the expected pattern"),
        (["read_until_pattern", "x", "re_flags=1"], "re_flags may be"),
        (["send_multiline", "[[a, b, c]]"], "a command and a pattern"),
        (["send_multiline", "[clear, true]"], "put yes or no in quotes"),
        (["send_multiline_timing", "[a]", "expect_string=x"], "argument 'expect_string'"),
        (["send_config_from_file", "/absent.cfg"], "Source file /absent.cfg not found"),
        (["send_command", "show version", "session_log=/log"], "argument 'session_log'"),
        (["run_ttp", "x"], "'run_ttp' is not a supported method"),
    ],
)
def test_bad_input(lab, args, complaint):
    assert complaint in lab.fails("r1", "netmiko.call", *args)


def test_napalms_pass_throughs_have_a_terminal_of_their_own(lab):
    assert lab.ok("napalm", "napalm.netmiko_commands", SHOW, SHOW) == [SHOWN, SHOWN]
    assert lab.ok("napalm", "napalm.netmiko_fun", "netmiko.send_command", SHOW) == SHOWN
    assert lab.ok("napalm", "napalm.netmiko_call", "config_mode").endswith("r1(config)# ")
    assert lab.ok("napalm", "napalm.netmiko_multi_call", "{name: find_prompt}") == ["r1#"]
    assert lab.ok("napalm", "napalm.netmiko_args") == {
        "host": "127.0.0.1",
        "username": sshd.USER,
        "timeout": 60,
        "conn_timeout": 20,
        "keepalive": 5,
        "device_type": "frr",
    }


def test_napalms_netmiko_config(lab):
    line, template = "ip prefix-list N description r", "ip prefix-list N description {{ word }}"
    given = {"context": {"word": "r"}}
    dry = lab.ok("napalm", "napalm.netmiko_config", json.dumps(template), test=True, **given)
    assert dry == {"test": True, "commands": [line]}
    assert line not in lab.router.running()
    (lab.dir / "n.jinja").write_text(template)
    lab.ok("napalm", "napalm.netmiko_fun", "send_config", lab.dir / "n.jinja", **given)
    assert line in lab.router.running()
    assert "Unknown command" in lab.fails("napalm", "napalm.netmiko_config", "no such thing")


def test_a_server_that_answers_a_probe_with_unimplemented_is_alive(lab):
    assert call(lab, "terse", "is_alive") is True
    assert lab.ok("terse", "netmiko.send_command", "who") == "login 1"


def test_a_session_log_has_the_login_and_no_secret(lab):
    config = lab.ok("telnet", "netmiko.send_command", "show running-config")
    assert frr.SECRET in config
    path = lab.logs / f"127.0.0.1-{lab.router.ports['telnet']}"
    log = path.read_text()
    assert log.startswith("# proxyhost session log, format 1\n\n# 127.0.0.1:")
    assert "Password: ********\n" in log
    assert "\nhostname r1\n" in log
    assert "sesame" not in log
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_session_log_masks_what_a_job_types(lab):
    asks = "printf 'New password: '; read -r x; echo \"${x}s\""
    call(lab, "shell", "send_multiline", [[asks, ": $"], ["hunter-22", ""]])
    lab.ok("shell", "netmiko.send_command", "echo snmp-server community marker-1 RO")
    lab.ok("shell", "netmiko.send_command", r"printf '\157pen ses\r\n\033[Kame-7Qx!\n'")
    log = (lab.logs / "shell").read_text()
    assert "\n********!\n" in log.replace(r"\r", "\n")
    assert not any(secret in log for secret in ("hunter", "marker-1", "\x1b"))


def test_devices_may_share_a_log(lab):
    for device in ("one", "two", "one"):
        lab.ok(device, "netmiko.send_command", SHOW)
    parts = (lab.logs / "shared").read_text().split("\n# 127.0.0.1:")[-2:]
    for part, via in zip(parts, ["dropbear", "openssh"], strict=True):
        assert part.startswith(f"{lab.router.ports[via]}, continued\n")
        assert SHOWN in part


@pytest.mark.parametrize("device", ["precious", "link"])
def test_a_log_takes_the_place_of_no_other_file(lab, device):
    assert lab.ok(device, "netmiko.send_command", SHOW) == SHOWN
    wait_for(lambda: f"cannot write the session_log {lab.dir / device}" in lab.log())
    assert (lab.dir / "precious").read_text() == "mine\n"
    assert not (lab.dir / "planted").exists()
