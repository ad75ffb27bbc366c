"""What a newcomer types first: the flags for one device, and mistakes that must say what to do."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import termios

import pytest
from harness import agents, doctor
from harness.guests import bundled
from harness.host import Host, binary, environment, proxyhost
from harness.python import serving, write
from harness.sshd import PASSWORD, USER, Sshd
from harness.util import ROOT, free_port, wait_for

DRIVERS = sorted(folder.name for folder in (ROOT / "plugins/drivers").iterdir())
EXTENSIONS = sorted(folder.name for folder in (ROOT / "plugins/extensions").iterdir())
PING = ["*", "test.ping"]
# The words that end each command, and its exit code for a wrong command line.
COMMANDS = {"run": ([], 64), "call": (PING, 2)}


@pytest.fixture
def lab(tmp_path):
    """A home whose config leads to no master, and to none of this machine's Salt trees."""
    roots = {f"{kind}_roots": {"base": [str(tmp_path / kind)]} for kind in ("file", "pillar")}
    return Host(tmp_path, config=roots)


@pytest.fixture(scope="module")
def sshd():
    with Sshd() as server:
        yield server


def run(lab, command, *args):
    """In a session of its own, so with no terminal."""
    return lab.run(command, *args, cwd=lab.dir, start_new_session=True)


def refusal(lab, command, *flags):
    """What a wrong command line is told."""
    words, code = COMMANDS[command]
    done = run(lab, command, *flags, *words)
    assert (done.returncode, done.stdout) == (code, ""), done.stderr
    return done.stderr


def type_answer(lab, answer, *args):
    """Runs `call` on a terminal. Gives its prompt and how it ended."""
    ours, theirs = pty.openpty()
    command = ["setsid", "--wait", "--ctty", binary(), "call", "-c", lab.config_dir, "--out=json"]
    streams = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, *args], env=environment(lab.home), **streams) as process:
        assert select.select([ours], [], [], 60)[0], "nothing was asked"
        prompt = os.read(ours, 100).decode()
        wait_for(lambda: not termios.tcgetattr(theirs)[3] & termios.ECHO, 10)
        os.write(ours, f"{answer}\n".encode())
        output = process.communicate(timeout=120)
    os.close(ours)
    os.close(theirs)
    return prompt, subprocess.CompletedProcess(args, process.returncode, *output)


def answer_prompt(lab, answer, *args):
    """The prompt of `call`, and its returns."""
    prompt, done = type_answer(lab, answer, *args)
    assert done.stdout, done.stderr
    return prompt, json.loads(done.stdout)


def login(sshd):
    return ["--proxytype=ssh", "--host=127.0.0.1", f"--port={sshd.port}", f"--username={USER}"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("driver", [name for name in DRIVERS if name != "dummy"])
def test_a_device_with_no_address_ends_the_command_and_shows_the_flags(lab, command, driver):
    said = refusal(lab, command, "--proxytype", driver)
    assert said.count("--host HOST") == 1 and "--ask-pass" in said and "--username" in said
    over_ssh = {"junos", "napalm", "netconf", "netmiko", "nxos", "ssh", "ssh_sample"}
    assert ("-i FILE" in said) == (driver in over_ssh)
    assert ("The driver says" in said) == (driver in ("napalm", "netmiko"))


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("driver", "flag"),
    [("netmiko", "--set device_type="), ("napalm", "--set driver="), ("snmp", "--ask-pass")],
)
def test_a_driver_shows_what_it_needs_beyond_an_address(lab, command, driver, flag):
    said = refusal(lab, command, "--proxytype", driver, "--host", "127.0.0.1")
    assert flag in said and "--host" not in said


def test_a_driver_under_another_name_needs_the_same(lab):
    shutil.copy(bundled("rest_sample"), lab.dir / "acme.wasm")
    assert "--host HOST" in refusal(lab, "call", "--plugins-dir", ".", "--proxytype", "acme")


@pytest.mark.parametrize("folder", ["etc/plugins", "file/_proxy"])
def test_a_driver_that_replaces_a_bundled_one_is_not_held_to_its_needs(lab, folder):
    (lab.dir / folder).mkdir(parents=True)
    shutil.copy(bundled("dummy"), lab.dir / folder / "ssh.wasm")
    assert lab.call("*", "test.ping", flags=["--proxytype=ssh"]) == {"ssh": True}


def test_a_misspelt_address_is_named(lab):
    said = refusal(lab, "call", "--proxytype=ssh", "--set=hots=127.0.0.1")
    assert "did you mean 'host'?" in said


@pytest.mark.parametrize("source", ["config", "pillar", "master"])
def test_a_device_with_another_source_of_settings_is_tried_again(tmp_path, request, source):
    config, master, settings = {}, None, {"proxy": {"proxytype": "ssh", "username": "ann"}}
    if source == "config":
        config = settings
    elif source == "pillar":
        (tmp_path / "top.sls").write_text("base: {'*': [login]}")
        (tmp_path / "login.sls").write_text(json.dumps(settings))
        config = {"pillar_roots": {"base": [str(tmp_path)]}}
    else:
        master = request.getfixturevalue("master")
        master.set_pillar("first-late", settings)
    flags = ["--proxytype=ssh", "--proxyid=first-late"]
    with Host(tmp_path, *flags, config=config, master=master) as host:
        wait_for(lambda: "backoff" in host.run("status").stdout, 120, host.log)
        assert "set host" in host.status()["first-late"]["error"]


def test_ask_pass_logs_in_with_what_is_typed(lab, sshd):
    asked = answer_prompt(lab, PASSWORD, *login(sshd), "--ask-pass", "*", "cmd.run", "id -un")
    assert asked == ("password for 127.0.0.1: ", {"127.0.0.1": USER})


def test_a_key_logs_in_for_call_and_for_run(lab, sshd):
    shutil.copy(sshd.key, lab.home / "key")
    for key in ["-i", "home/key"], ["--identity=~/key"]:
        done = run(lab, "call", *login(sshd), *key, "*", "cmd.run", "id -un")
        assert done.stdout == f"127.0.0.1:\n    {USER}\n", done.stderr
    lab.args = [*login(sshd), "-i", sshd.key]
    with lab:
        assert lab.wait_ready().call("*", "cmd.run", "id -un") == {"127.0.0.1": USER}


@pytest.mark.parametrize("form", ["url", "address"])
def test_host_serves_a_driver_that_reads_a_url(lab, form):
    with serving(lambda *_: {"ret": True}) as server:
        host, port = server.address.split(":")
        flags = {
            "url": ["--host", f"http://{server.address}/"],
            "address": ["--host", host, "--port", port, "--set=transport=http"],
        }[form]
        flags += ["--proxytype=rest_sample", "--proxyid=r1"]
        assert lab.call("*", "test.ping", flags=flags) == {"r1": True}


@pytest.mark.parametrize(
    ("flags", "answer"), [([], agents.COMMUNITY), (["--username=ann"], agents.AUTH_PASSWORD)]
)
def test_ask_pass_gives_snmp_its_community_or_its_users_password(lab, flags, answer):
    with agents.snmpd(lab.dir, {"ann": ("SHA", None)}) as port:
        device = ["--proxytype=snmp", "--host=127.0.0.1", f"--port={port}", "--ask-pass", *flags]
        _, returns = answer_prompt(lab, answer, *device, "*", "grains.get", "hostname")
    assert returns == {"127.0.0.1": "agent1"}


def test_ask_pass_is_no_community_where_pillar_may_name_an_snmp_user(lab):
    write(lab.dir / "pillar", {"top.sls": "base: {'*': [a]}", "a.sls": "proxy: {username: ann}"})
    device = ["--proxytype=snmp", "--host=127.0.0.1", f"--port={free_port()}", "--ask-pass"]
    done = type_answer(lab, agents.AUTH_PASSWORD, *device, *PING)[1]
    assert (done.returncode, done.stdout) == (2, b"") and b"give --username" in done.stderr


def test_a_username_is_sent_as_typed(lab):
    flags = ["--proxytype=dummy", "--username=007", "--host=sw1", "--port=2222"]
    settings = lab.call("*", "pillar.get", "proxy", flags=flags)["sw1"]
    assert settings == {"proxytype": "dummy", "host": "sw1", "port": 2222, "username": "007"}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--host a", "--host needs --proxytype"),
        ("--port 22", "--port needs --proxytype"),
        ("--username a", "--username needs --proxytype"),
        ("--ask-pass", "--ask-pass needs --proxytype"),
        ("--set a=b", "--set needs --proxytype"),
        ("-i hosts", "For an inventory, give --inventory FILE"),
        ("-i lab.YAML", "For an inventory, give --inventory lab.YAML"),
        ("--proxytype ssh -i lab.csv", "For an inventory, give --inventory lab.csv"),
        ("--inventory lab.csv --username a", "--username describes the one device of --proxytype"),
        ("--proxytype ssh -i absent", "absent is not a file"),
        ("--proxytype ssh -i key.pub", "try -i key\n"),
        ("--proxytype ssh --port 0", "0 is not in 1..=65535"),
        ("--proxytype ssh --host a --set ip=192.0.2.1", "--host conflicts with --set"),
        ("--proxytype redfish --host a --set url=http://b", "--host conflicts with --set url"),
        ("--proxytype ssh --port 1 --set optional_args.port=2", "--port conflicts with --set port"),
        ("--proxytype ssh --username a --set user=b", "--username conflicts with --set user"),
        (
            "--proxytype ssh --ask-pass --set passwd=sesame",
            "--ask-pass conflicts with --set passwd",
        ),
        ("--proxytype ssh -i key --set key_file=b", "-i conflicts with --set key_file"),
        ("--proxytype ssh --host ann:sesame@127.0.0.1", "give --username NAME, and --ask-pass"),
        ("--proxytype ssh --password=sesame", "use --ask-pass"),
        ("--proxytype ssh --host ssh://127.0.0.1", "not a URL"),
        ("--proxytype redfish --host http://127.0.0.1 --port 1", "write the port in it"),
        ("--proxytype redfish --host 127.0.0.1 -i key", "redfish does not use SSH"),
    ],
)
def test_flags_that_cannot_be_meant_are_refused(lab, command, flags, said):
    (lab.dir / "key").touch()
    told = refusal(lab, command, *flags.split())
    assert said in told and "sesame" not in told


@pytest.mark.parametrize("flag", ["-u", "--us", "--user"])
def test_user_is_still_salts_and_points_to_username(lab, flag):
    done = run(lab, "run", "--proxytype=dummy", flag, "no-such-user")
    assert done.returncode == 67 and "the device's login is --username" in done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_a_prompt_with_no_terminal_names_the_other_ways(lab, command):
    done = run(lab, command, "--proxytype=dummy", "--ask-pass", *COMMANDS[command][0])
    assert done.returncode == 1
    assert "there is no terminal" in done.stderr and "password=secret:env:NAME" in done.stderr


def test_an_unwritable_log_says_how_to_choose_another(lab):
    (lab.dir / "taken").touch()
    done = run(lab, "run", "--proxytype=dummy", "--log-file", "taken/log")
    assert done.returncode == 1
    assert "cannot open the log file taken/log" in done.stderr and "--log-file" in done.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "proxyhost call '*' test.ping"),
        (["test.ping"], "proxyhost call '*' test.ping"),
        (["--proxytype=dummy", "test.echo", "hello"], "proxyhost call '*' test.echo"),
        (["--proxytype=dummy", "etc", "home", "test.ping"], "put it in quotes"),
        (["--proxytype=dummy", "sw1.example", "test.ping"], "the target '*' matches it"),
    ],
)
def test_a_missing_or_wrong_target_says_what_to_type(lab, words, said):
    done = run(lab, "call", *words)
    assert done.returncode == 2 and said in done.stderr, done.stderr


def test_with_nothing_to_work_on_each_command_shows_a_way_to_start(lab):
    assert "proxyhost call --proxytype dummy '*' test.ping" in proxyhost().stderr
    assert "--proxytype DRIVER --host HOST" in refusal(lab, "run")
    assert "With --proxytype or --inventory" in run(lab, "call", *PING).stderr


def test_a_wrong_port_is_named(lab):
    port = free_port()
    done = run(lab, "call", "--proxytype=ssh", "--host=127.0.0.1", f"--port={port}", *PING)
    assert done.returncode == 1
    assert f"127.0.0.1:{port}" in done.stdout and "Connection refused" in done.stdout


def test_sys_doc_shows_parameters_above_the_text(lab):
    def doc(function, *names):
        return lab.call("*", function, *names, flags=["--proxytype=dummy"])["dummy"]

    docs = doc("sys.doc", "grains.get", "test.arg", "service.start", "test.ping")
    assert re.match(r"grains\.get\(key, default='', delimiter=':'.*\)\n\n\w", docs["grains.get"])
    assert docs["test.arg"].startswith("test.arg(*args, **kwargs)\n\n")
    assert docs["service.start"].startswith("service.start(name")
    assert not docs["test.ping"].startswith("test.ping(")
    assert doc("sys.state_doc", "file.absent")["file.absent"].startswith("file.absent(name")


def test_inspect_takes_a_bundled_name_unless_a_file_has_it(tmp_path):
    def inspect(*args):
        return proxyhost("plugin", "inspect", *args, cwd=tmp_path)

    (tmp_path / "dummy").mkdir()
    assert inspect("dummy", "--out=json").stdout == inspect(bundled("dummy"), "--out=json").stdout
    assert re.match(r"ssh \S+, a driver\n", inspect("ssh").stdout)
    shutil.copy(bundled("dummy"), tmp_path / "ssh")
    assert inspect("ssh").stdout.startswith("dummy ")
    done = inspect("nosuch")
    assert done.returncode == 1 and "one of: dummy, junos" in done.stderr


def groups(listing):
    """`{title: names}` of one part of `plugin list`."""
    parts = [part.splitlines() for part in listing.strip().split("\n\n")]
    return {title: sorted(row.split()[0] for row in rows) for title, _, *rows in parts}


def test_list_tells_drivers_from_other_plugins(lab):
    (lab.config_dir / "plugins").mkdir()
    (lab.config_dir / "plugins/half.wasm").write_bytes(bundled("dummy").read_bytes()[:5000])
    lab.args = ["--proxytype=dummy"]
    with lab:
        listing = lab.wait_ready().run("plugin list").stdout
    expected = {
        "Drivers, which a proxytype can name:": DRIVERS,
        "Other plugins:": EXTENSIONS,
        "Files that are not in use:": ["half"],
    }
    assert [groups(part) for part in listing.split("Running in dummy:")] == [expected, expected]


def test_an_unknown_proxytype_is_shown_the_drivers_and_the_nearest(lab):
    said = lab.call(*PING, flags=["--proxytype=shh"])["shh"]
    assert "Did you mean ssh?" in said and f"The drivers are {', '.join(DRIVERS)}" in said
    assert "webhook" not in said


def test_an_unknown_proxytype_that_is_another_kind_of_plugin_is_told_so(lab):
    assert "not a driver" in lab.call(*PING, flags=["--proxytype=syslog"])["syslog"]


def test_the_columns_of_doctor_stay_aligned_around_remedies_and_long_paths(tmp_path):
    unknown = "a:\n  no.such: []\n"
    files = {"salt/a.sls": unknown, f"salt/{'b' * 70}.sls": unknown, "salt/ccc.sls": "{{ 1 | no }}"}
    doctor.write(tmp_path, files)
    header, *lines = doctor.doctor(tmp_path).stdout.split("\n\n")[0].splitlines()
    assert re.fullmatch(r"LEVEL {4}WHERE +KIND {7}PROBLEM", header)
    rows = [line for line in lines if not line.startswith(" " * 9 + "Fix: ")]
    assert len(lines) > len(rows) >= 3
    for row in rows:
        _, place, kind, _ = row.split(maxsplit=3)
        column = len("blocker  ") + len(place) + 2 if "bbb" in place else header.index("KIND")
        assert row[column:].startswith(kind), row
