"""The netmiko driver on real servers: FRR by three routes, a shell, a jump host, an old sshd."""

import contextlib
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from harness import frr, sshd
from harness.frr import Frr
from harness.host import Host
from harness.sshd import Sshd
from harness.util import wait_for

ROUTES = ["openssh", "dropbear", "telnet"]
LISTS = "".join(f"ip prefix-list L{n} seq 5 permit 10.{n}.0.0/16\n" for n in range(12))
TEMPLATE = """Value SEQ (\\d+)
Value PREFIX (\\S+)

Start
  ^\\s+seq ${SEQ} permit ${PREFIX} -> Record
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory = tmp_path_factory.mktemp("netmiko")
    with contextlib.ExitStack() as stack:
        router = stack.enter_context(Frr(config=LISTS))
        box = stack.enter_context(Sshd({"LogLevel": "DEBUG1"}))
        legacy = stack.enter_context(Sshd(sshd.LEGACY, key_types=["rsa"]))
        (directory / "index").write_text(
            "Template, Hostname, Platform, Command\n"
            "lists.textfsm, .*, cisco_ios, sh[[ow]] ip pre[[fix-list]]\n"
        )
        (directory / "lists.textfsm").write_text(TEMPLATE)
        (directory / "ssh_config").write_text(
            f"\ufeffHost jumped chained commanded\r\n  HostName 127.0.0.1\r\n"
            f"  Port={router.ports['openssh']}\n"
            f"Host jumped\n  ProxyJump bastion\n"
            f"Host chained\n  proxyjump bastion,lab@bastion:{box.port}\n"
            f"Host commanded\n  ProxyCommand ssh -q -W %h:%p bastion\n"
            f"Host odd\n  ProxyCommand socat - TCP:%h:%p\n"
            f'Host bastion\n  HostName 127.0.0.1\n  Port {box.port}\n  IdentityFile "{box.key}"\n'
            f"Host *\n  SendEnv LANG\n  User lab\n"
        )

        def shell(server, **changes):
            return server.settings(proxytype="netmiko", device_type="linux", **changes)

        def by_config(name):
            return router.settings(
                host=name, port=None, ssh_config_file=str(directory / "ssh_config")
            )

        devices = {via: router.settings(via) for via in ROUTES}
        devices |= {name: by_config(name) for name in ("jumped", "chained", "commanded", "odd")}
        devices |= {
            "lowly": router.settings("telnet", secret=None),
            "paged": router.settings(
                "telnet", cli_platforms={"cisco_ios": {"setup": "terminal length 4"}}
            ),
            "bad-secret": router.settings("telnet", secret="wrong-marker-1"),
            "bad-password": router.settings("telnet", password="wrong-marker-2"),
            "unknown": router.settings(device_type="acme_os"),
            "shell": shell(box, secret=sshd.PASSWORD),
            "idle": shell(box, keepalive=1),
            "old": shell(legacy, timeout=4),
            "su": shell(box, secret=sshd.PASSWORD, cli_platforms={"linux": {"enable": "su"}}),
            "too-old": shell(legacy, legacy_algorithms=False),
            "disabled": shell(legacy, disabled_algorithms={"ciphers": ["aes128-cbc"]}),
        }
        config = {"textfsm_path": str(directory), "proxy_keep_alive_interval": 0.02}
        host = Host(directory, "-l", "debug", config=config, inventory=devices)
        stack.enter_context(host).wait_ready(*ROUTES, "shell", "idle", "old")
        wait_for(lambda: all(it["state"] in ("ready", "backoff") for it in host.status().values()))

        def call(id, function, *args):
            return host.call(id, f"netmiko.{function}", *args)[id]

        yield SimpleNamespace(
            router=router, box=box, legacy=legacy, host=host, call=call, dir=directory
        )


def lines(*commands):
    return f"config_commands={json.dumps(commands)}"


@pytest.mark.parametrize("via", ROUTES)
def test_a_command_gives_its_bare_output(lab, via):
    expected = "BGP: ip prefix-list L1: 1 entries\n   seq 5 permit 10.1.0.0/16"
    assert lab.call(via, "send_command", "show ip prefix-list L1") == expected
    keep = ["strip_prompt=False", "strip_command=False"]
    whole = lab.call(via, "send_command_timing", "show ip prefix-list L1", *keep)
    assert whole == f"show ip prefix-list L1\n{expected}\nr1# "
    rows = lab.call(via, "send_command", "sh ip prefix-list L1", "use_textfsm=True")
    assert rows == [{"seq": "5", "prefix": "10.1.0.0/16"}]
    assert lab.host.call(via, "test.ping") == {via: True}


@pytest.mark.parametrize("via", ROUTES)
def test_s7_jobs_at_once_keep_their_own_output(lab, via):
    with ThreadPoolExecutor(12) as pool:
        show = [f"show ip prefix-list L{n}" for n in range(12)]
        found = list(pool.map(lambda line: lab.call(via, "send_command", line), show))
    assert found == [
        f"BGP: ip prefix-list L{n}: 1 entries\n   seq 5 permit 10.{n}.0.0/16" for n in range(12)
    ]


def test_s10_keepalives_type_nothing(lab):
    lab.call("idle", "send_command", "tee keys | sh -i +m")
    assert lab.call("idle", "send_command", "echo before") == "before"
    probes = lab.box.log().count("keepalive@openssh.com")
    wait_for(lambda: lab.box.log().count("keepalive@openssh.com") >= probes + 3, 15)
    assert lab.call("idle", "send_command", "echo after") == "after"
    keys = lab.box.home / "keys"
    wait_for(lambda: b"after" in keys.read_bytes())
    assert keys.read_bytes() == b"echo before\necho after\n"


def test_s13_legacy_algorithms_are_per_device(lab):
    assert lab.call("old", "send_command", "echo hello") == "hello"
    refusal = lab.call("too-old", "send_command", "echo hello")
    assert "offers diffie-hellman-group14-sha1" in refusal
    assert "legacy_algorithms: true" in refusal
    assert "no cipher algorithm in common" in lab.call("disabled", "send_command", "echo hello")


def test_s14_jump_hosts(lab):
    for id in ("jumped", "chained", "commanded"):
        assert "hostname r1" in lab.call(id, "send_command", "show running-config")
    assert lab.box.log().count(f"target 127.0.0.1 port {lab.router.ports['openssh']}") >= 3
    assert f"target 127.0.0.1 port {lab.box.port}" in lab.box.log()
    assert "ssh_config, line 11: ProxyCommand is supported only as" in lab.call("odd", "commit")


@pytest.mark.parametrize("via", ROUTES)
def test_s19_a_rejected_line_stops_the_push(lab, via):
    good, later = (f"ip prefix-list {via}{n} seq 5 permit 192.0.2.0/24" for n in (1, 2))
    done = lab.host.run("call", via, "netmiko.send_config", lines(good, "no such thing", later))
    assert done.returncode != 0
    assert "at command: no such thing, matched error: %" in done.stdout
    assert "Unknown command" in done.stdout
    running = lab.router.running()
    assert good in running
    assert later not in running
    assert lab.call(via, "call", "check_config_mode") is False


def test_s19_through_a_master(lab, master, tmp_path):
    master.set_pillar("s19", {"proxy": lab.router.settings(), "net": "198.51.100.0/24"})
    (master.file_roots / "s19.jinja").write_text(
        "ip prefix-list {{ name }} seq 5 permit {{ pillar.net }}\n\nno such thing\n"
    )
    (master.file_roots / "s19.sls").write_text(
        "push:\n  module.run:\n    - netmiko.send_config:\n"
        "      - config_file: salt://s19.jinja\n      - context: {name: SERVED}\n"
    )
    (master.file_roots / "s19").mkdir()
    for name in ("index", "lists.textfsm"):
        (master.file_roots / "s19" / name).write_text((lab.dir / name).read_text())
    config = {"textfsm_path": "salt://s19"}
    with Host(tmp_path, "--proxyid", "s19", master=master, config=config) as host:
        host.wait_ready("s19")
        job = master.job("s19", "state.apply", ["s19"])["s19"]
        [state] = job["return"].values()
        assert state["result"] is False
        assert "Unknown command" in state["comment"]
        assert job["retcode"] != 0
        show = ["show ip prefix-list SERVED"]
        rows = master.job("s19", "netmiko.send_command", show, {"use_textfsm": True})["s19"]
        assert rows["return"] == [{"seq": "5", "prefix": "198.51.100.0/24"}]


def test_a_push_gives_the_transcript_and_a_dry_run_types_nothing(lab):
    template = lines("ip prefix-list {{ name }} description why not?")
    line, before = "ip prefix-list L1x description why not?", lab.router.running()
    dry = lab.call("openssh", "send_config", template, "context={name: L1x}", "test=True")
    assert dry == {"test": True, "commands": [line]}
    assert "does not support 'commit()'" in lab.call(
        "openssh", "send_config", lines(line), "commit=True"
    )
    assert lab.router.running() == before
    transcript = lab.call("openssh", "send_config", template, "context={name: L1x}")
    assert transcript == f"configure terminal\nr1(config)# {line}\nr1(config)# end\nr1# "
    assert line in lab.router.running()


def test_the_mode_lasts_between_jobs_and_the_prompt_may_change(lab):
    assert lab.call("dropbear", "enter_config_mode") == "configure terminal\nr1(config)# "
    renamed = lab.call("dropbear", "send_config", lines("hostname r2", "hostname r1"))
    assert renamed == "hostname r2\nr2(config)# hostname r1\nr1(config)# end\nr1# "
    assert lab.call("dropbear", "exit_config_mode") == ""


@pytest.mark.parametrize("via", ["openssh", "dropbear"])
def test_a_dropped_connection_is_noticed_before_the_command(lab, via):
    lab.router.drop_connections(via)
    assert "hostname r1" in lab.call(via, "send_command", "show running-config")


def test_a_connection_that_went_silent_is_noticed_too(lab):
    lab.legacy.signal_connections(signal.SIGSTOP)
    # One that spoke within the last second is trusted.
    time.sleep(1.1)
    assert lab.call("old", "send_command", "echo again") == "again"


def test_pages_are_turned(lab):
    whole = lab.call("telnet", "send_command", "show running-config")
    assert whole.count("\n") > 12
    assert lab.call("paged", "send_command", "show running-config") == whole


def test_enable_and_refused_logins(lab):
    assert lab.call("lowly", "call", "find_prompt") == "r1>"
    assert "Failed to enter enable mode: set secret" in lab.call("lowly", "call", "enable")
    assert "the secret was refused" in lab.call("bad-secret", "call", "find_prompt")
    assert "the login was refused" in lab.call("bad-password", "call", "find_prompt")
    assert "Unsupported 'device_type' 'acme_os'" in lab.call("unknown", "call", "find_prompt")
    for marker in ("wrong-marker", frr.SECRET, frr.TELNET_PASSWORD, sshd.PASSWORD):
        assert marker not in lab.host.log()


def test_sudo_and_a_staged_password_prompt(lab):
    staged = "printf 'Password: '; read -r x; echo \"got [$x]\""
    assert (
        lab.call("shell", "send_command", json.dumps(staged), "expect_string=Password")
        == "Password: "
    )
    methods = ["{name: send_command, args: ['']}", "{name: enable}"]
    methods += ["{name: send_command, args: [id -u]}", "{name: exit_enable_mode}"]
    answers = lab.call("shell", "multi_call", *methods)
    assert (answers[0], answers[2]) == ("got []", "0")
    assert "set enable_command" in lab.call("su", "call", "enable")


def test_output_of_many_megabytes(lab):
    output = lab.call("shell", "send_command", "seq -f %0100.0f 40000", "read_timeout=100")
    assert output.split("\n") == [f"{n:0100}" for n in range(1, 40001)]


def test_a_late_answer_is_not_the_next_jobs(lab):
    late = lab.call("shell", "send_command", "sleep 1; echo late", "read_timeout=0.2")
    assert "timed out after 200ms waiting for the prompt" in late
    assert lab.call("shell", "send_command", "echo next") == "next"


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["send_command", '"show version\\nconfigure terminal"'], "must be one line"),
        (["send_command", "show version", "colour=1"], "unexpected keyword argument 'colour'"),
        (["call", "reload"], "'reload' is not a supported method"),
        (["send_config", lines("banner motd ^C", "open")], "has no ^C to end it"),
        (
            ["send_command", "show version", "use_textfsm=True", "textfsm_template=../x.textfsm"],
            "a template must be",
        ),
    ],
)
def test_bad_input(lab, args, complaint):
    assert complaint in lab.call("openssh", *args)
