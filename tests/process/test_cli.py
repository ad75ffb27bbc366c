"""`call` and `status`, through the real binary and the dummy driver."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import tempfile
import termios
from pathlib import Path

import pytest
import yaml
from harness.guests import bundled
from harness.host import Host, binary, environment, proxyhost
from harness.util import ROOT, wait_for

INVENTORY = {
    "core1": {"proxytype": "dummy", "pillar": {"role": "core"}, "grains": {"ipv4": ["10.0.0.1"]}},
    "edge1": {"proxytype": "dummy", "pillar": {"role": "edge"}, "grains": {"site": "oslo"}},
    "edge2": {"proxytype": "dummy", "pillar": {"role": "edge"}, "grains": {"site": "rome"}},
}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    config = {"nodegroups": {"backbone": "I@role:core or edge2"}}
    with Host(tmp_path_factory.mktemp("cli"), config=config, inventory=INVENTORY) as running:
        yield running.wait_ready(*INVENTORY)


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """`proxyhost call` with no host."""
    home = tmp_path_factory.mktemp("home")
    return lambda *args, **options: proxyhost("call", "-c", home, *args, home=home, **options)


def write(path, inventory):
    path.write_text(yaml.safe_dump(inventory))
    return path


def spawn(host, *args, env=None, **streams):
    command = [binary(), "call", "-c", host.config_dir, *args]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(command, env=environment(host.home) | (env or {}), text=True, **streams)


def on_a_terminal(host, *args, **env):
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "NO_COLOR": ""} | env
    with spawn(host, *args, env=env, stdout=theirs, stderr=theirs), open(ours, "rb", 0) as screen:
        os.close(theirs)
        shown = b""
        try:
            while chunk := screen.read(4096):
                shown += chunk
        except OSError:
            pass  # How Linux says that the other end has closed.
    return shown.decode()


@pytest.mark.parametrize(
    ("target", "ids"),
    [
        (["edge*"], "edge1 edge2"),
        (["-L", "core1, edge2"], "core1 edge2"),
        (["-E", r"[a-z]+1$"], "core1 edge1"),
        (["-G", "site:OSLO"], "edge1"),
        (["-G", "--delimiter", "|", "dummy_grain_1|one"], "core1 edge1 edge2"),
        (["-P", "site:(oslo|rome)"], "edge1 edge2"),
        (["-I", "role:c*"], "core1"),
        (["-J", "role:e.ge"], "edge1 edge2"),
        (["-S", "10.0.0.1"], "core1"),
        (["-C", "I@role:edge and not G@site:rome"], "edge1"),
        (["-N", "backbone"], "core1 edge2"),
    ],
)
def test_targets_match_alike_with_a_host_and_without(host, target, ids):
    for source in [], ["--inventory", host.inventory]:
        done = host.run("call", *source, *target, "test.ping", "--out=json")
        assert (json.loads(done.stdout), done.returncode) == (dict.fromkeys(ids.split(), True), 0)


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        (["nobody", "test.ping"], 2, "No minions matched the target."),
        (["core1", "no.such"], 1, "ERROR: Minions returned with non-zero exit code"),
        (["core1", "test.ping,no.such"], 1, "ERROR: Minions returned with non-zero exit code"),
        (["-L", "core1,nobody", "test.ping"], 1, "No such device: nobody"),
        (["-C", "core1 edge1", "test.ping"], 1, "expected 'and' or 'or' before 'edge1'"),
        (["-N", "nothing", "test.ping"], 1, "unknown nodegroup 'nothing'"),
        (["-b", "0", "*", "test.ping"], 2, "a batch is a number of devices"),
        (["-t", "nan", "*", "test.ping"], 2, "expected seconds"),
        (["--proxyid", "other", "*", "test.ping"], 1, "no host of this user is running as 'other'"),
    ],
)
def test_failures_have_a_code_and_one_line(host, args, code, said):
    done = host.run("call", *args)
    assert (done.returncode, done.stderr.count(said)) == (code, 1), done.stderr


def test_arguments_and_several_functions(host):
    ret = host.call("core1", "test.arg_clean", "-1", "[a, 2]", "a: b", "k=no", "--", "--flag")
    assert ret == {"core1": {"args": [-1, ["a", 2], "a: b", "--flag"], "kwargs": {"k": False}}}
    ret = host.call("core1", "test.echo,pillar.get", "a,b", ",", "role")
    assert ret == {"core1": {"test.echo": "a,b", "pillar.get": "core"}}


def test_values_keep_their_types_across_the_socket(host):
    done = host.run("call", "--out", "yaml", "core1", "test.echo", "{10: .inf, 9: {$map: []}}")
    assert done.stdout == "core1:\n  9:\n    $map: []\n  10: .inf\n"


def test_a_device_that_is_late_is_reported(host):
    for source in [], ["--inventory", host.inventory]:
        done = host.run("call", *source, "-t", "1.5", "edge2", "test.sleep", "600")
        assert done.returncode == 1
        assert done.stdout.startswith("edge2:\n    Minion did not return. [No response]\n")
    host.call("edge2", "saltutil.kill_all_jobs")


def sleepers(host):
    running = host.call("*", "saltutil.is_running", "test.sleep")
    return sorted(id for id, jobs in running.items() if jobs)


def test_ctrl_c_ends_a_batch_and_leaves_started_jobs_running(host):
    with spawn(host, "--out", "json", "--batch", "2", "*", "test.sleep", "600") as process:
        wait_for(lambda: sleepers(host) == ["core1", "edge1"], 30)
        host.call("core1", "saltutil.kill_all_jobs")
        wait_for(lambda: sleepers(host) == ["edge1", "edge2"], 30)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    assert (process.returncode, list(json.loads(out))) == (130, ["core1"])
    assert "No answer had come from edge1, edge2" in err
    assert sleepers(host) == ["edge1", "edge2"]
    host.call("*", "saltutil.kill_all_jobs")


def test_no_device_starts_after_ctrl_c(host):
    with spawn(host, "--batch", "34%", "*", "test.sleep", "600") as process:
        wait_for(lambda: sleepers(host) == ["core1"], 30)
        process.send_signal(signal.SIGINT)
    host.call("core1", "saltutil.kill_all_jobs")
    assert sleepers(host) == []


def test_a_closed_pipe_does_not_stop_the_job_but_a_full_disk_is_reported(host):
    with spawn(host, "-b", "1", "*", "grains.setval", "piped", "done") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait(30)) == ("", 0)
    assert host.call("*", "grains.get", "piped") == dict.fromkeys(INVENTORY, "done")
    with open("/dev/full", "w") as full, spawn(host, "*", "test.ping", stdout=full) as process:
        assert "cannot write the output: No space left" in process.stderr.read()
        assert process.wait(30) == 1


def test_a_terminal_gets_colour_and_progress(host):
    shown = on_a_terminal(host, "core1", "test.sleep", "2.5")
    assert "0/1 done, 0 failed" in shown
    assert "waiting for core1" in shown
    assert "\r\x1b[K\x1b[0;36mcore1\x1b[0;0m:\r\n    \x1b[0;1;33mTrue\x1b[0;0m\r\n" in shown
    shown = on_a_terminal(host, "core1", "test.echo", "\x1b]0;title\x07", NO_COLOR="1")
    assert "core1:\r\n    ?]0;title?\r\n" in shown
    done = host.run("call", "core1", "test.sleep", "1.2")
    assert (done.stdout, done.stderr) == ("core1:\n    True\n", "")


def test_status(host):
    rows = [line.split() for line in host.run("status").stdout.splitlines()]
    assert rows[0] == ["ID", "DRIVER", "VERSION", "STATE", "SINCE", "ERROR"]
    assert rows[1:] == [
        [id, "dummy", row["version"], "ready", row["since"], "-"]
        for id, row in host.status().items()
    ]
    assert len(rows) == 4


def test_the_status_table_is_aligned_in_colour_and_keeps_text_as_text(tmp_path):
    inventory = {"東京": {"proxytype": "dummy"}, "a-long-name": {"proxytype": "x\ty\x1b[2Jz"}}
    with Host(tmp_path, config={}, inventory=inventory) as host:
        host.wait_ready("東京")
        wait_for(lambda: host.status()["a-long-name"]["error"])
        plain, coloured = host.run("status").stdout, host.run("status", "--force-color").stdout
    assert "\x1b[0;32mready" in coloured and re.sub(r"\x1b\[0;[\d;]+m", "", coloured) == plain
    assert "x y?[2Jz" in plain and "\t" not in plain
    # Each of the two characters takes two columns.
    header, *rows = plain.replace("東京", "WIDE").splitlines()
    assert sorted(row[header.index("STATE") :].split()[0] for row in rows) == ["ready", "waiting"]


def test_s25_a_masterless_run_targets_by_pillar(call, tmp_path):
    # The other device is never opened, or its missing secret would be reported.
    other = {"proxytype": "dummy", "password": "secret:env:NO_SUCH", "grains": {"site": "oslo"}}
    core = INVENTORY["core1"] | {"grains": {"site": "rome"}}
    inventory = write(tmp_path / "two.yaml", {"core1": core, "edge1": other})
    for target in ["-I", "role:core"], ["-G", "site:rome"]:
        done = call("--inventory", inventory, *target, "test.ping")
        assert (done.stdout, done.stderr, done.returncode) == ("core1:\n    True\n", "", 0)
    done = call("--inventory", inventory, "*", "test.ping")
    assert (done.stdout, done.returncode) == ("core1:\n    True\n", 1)
    assert "device 'edge1': 'password': the environment variable NO_SUCH is not set" in done.stderr


@pytest.mark.parametrize(("start", "cause"), [(0, "it is truncated"), (1, "component")])
def test_s23_a_driver_that_cannot_load_is_reported_with_its_cause(call, tmp_path, start, cause):
    driver = tmp_path / "acme.wasm"
    driver.write_bytes(Path(bundled("dummy")).read_bytes()[start:20_000])
    done = call("--plugins-dir", tmp_path, "--proxytype", "acme", "*", "test.ping")
    _, named, said = done.stdout.partition(f"could not be loaded: {driver}: ")
    assert (done.returncode, bool(named), cause in said, "init" in said) == (1, True, True, False)


def test_an_unknown_proxytype_fails_alone(call, tmp_path):
    inventory = write(tmp_path / "a.yaml", {"bad": {"proxytype": "nosuch"}} | INVENTORY)
    done = call("--inventory", inventory, "--out", "json", "*", "test.ping")
    returns = json.loads(done.stdout)
    assert "nosuch" in returns.pop("bad")
    assert (returns, done.returncode) == (dict.fromkeys(INVENTORY, True), 1)
    done = call("--inventory", inventory, "-G", "dummy_grain_1:one", "test.ping")
    assert (done.stdout.count("True"), done.returncode) == (3, 1)
    assert "Cannot tell whether the target matches bad" in done.stderr


def test_a_bad_entry_fails_only_a_call_that_may_have_meant_it(call, tmp_path):
    inventory = tmp_path / "a.csv"
    inventory.write_text("id;proxytype\ngood;dummy\nbad;\n")
    for target, code in ("good", 0), ("*", 1):
        done = call("--inventory", inventory, target, "test.ping")
        assert (done.stdout, done.returncode) == ("good:\n    True\n", code)
        assert done.stderr == f"{inventory}: line 3: device 'bad': it has no proxytype\n"


@pytest.mark.parametrize("command", [["run"], ["call", "*", "test.ping"]])
def test_broken_yaml_gets_one_message_without_the_secret(tmp_path, command):
    cause = "line 2, column 19: mapping values are not allowed in this context"
    for name, prefix, glue in (
        ("a.yaml", "", ":"),
        ("proxy", "Error parsing configuration file: ", " -"),
    ):
        (tmp_path / name).write_text("a:\n  password: hunter: 2\n")
        done = proxyhost(*command, "-c", tmp_path, "--inventory", tmp_path / "a.yaml")
        assert (done.returncode, done.stdout) == (1, "")
        assert done.stderr == f"proxyhost: {prefix}{tmp_path / name}{glue} {cause}\n"


def test_a_prompt_is_asked_once_for_a_label_and_not_echoed(host, tmp_path):
    entry = {"proxytype": "dummy", "pillar": {"motto": "secret:prompt:Motto"}}
    inventory = write(tmp_path / "a.yaml", {"a": entry, "b": entry})
    ours, theirs = pty.openpty()
    command = ["setsid", "--wait", "--ctty", binary(), "call", "-c", tmp_path]
    command += ["--inventory", inventory, "-I", "proxy:proxytype:dummy", "pillar.get", "motto"]
    with subprocess.Popen(
        command, env=environment(host.home), stdin=theirs, stdout=subprocess.PIPE
    ) as process:
        assert os.read(ours, 100) == b"Motto: "
        wait_for(lambda: not termios.tcgetattr(theirs)[3] & termios.ECHO, 10)
        os.write(ours, b"0123\n")
        assert process.communicate(timeout=60)[0].count(b"    0123\n") == 2
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("name", ["inventory.yaml", "inventory.csv"])
def test_the_examples_work(call, name):
    done = call("--inventory", ROOT / "examples" / name, "-I", "role:core", "grains.get", "site")
    assert done.stdout == "core1:\n    zürich\n"


@pytest.mark.parametrize("xdg", [False, True])
def test_an_ordinary_user_keeps_state_in_xdg_folders(xdg):
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        home, program, user = Path(scratch), binary(), None
        if os.geteuid() == 0:
            program, user = shutil.copy(program, home), 65534
            os.chown(home, user, user)
        env = {"HOME": scratch}
        if xdg:
            env |= {"XDG_STATE_HOME": f"{home}/state", "XDG_CACHE_HOME": f"{home}/cache"}

        def run(*args):
            command = [program, "call", "-c", home, "--proxytype", "dummy", "*", *args]
            return subprocess.check_output(command, env=env, user=user, cwd=home, text=True)

        run("grains.setval", "rack", "7")
        assert run("grains.get", "rack") == "dummy:\n    7\n"
        state, cache = ("state", "cache") if xdg else (".local/state", ".cache")
        assert any((home / state).glob("proxyhost/configs/*/devices/dummy/grains"))
        assert any((home / cache / "proxyhost").iterdir())
        assert (home / ".local").exists() != xdg


def test_call_prints_what_salt_prints(master, tmp_path):
    pillar = {"tree": {"ports": {10: [1, [2.5, None]], 9: {"up": True}}, "motd": "a\nb", "é": "no"}}
    master.set_pillar("cli-twin", {"proxy": {"proxytype": "dummy"}} | pillar)
    with Host(tmp_path, "--proxyid", "cli-twin", master=master) as twin:
        twin.wait_ready()
        master.job("cli-twin", "test.ping", expect=["cli-twin"])
        for args in [
            ["--force-color", "-C", "cli-twin and I@tree:ports:9:up:true", "pillar.get", "tree"],
            ["--out=yaml", "cli-twin", "pillar.get", "tree"],
            ["--out=json", "cli-twin", "test.arg_clean,test.echo", "01", "k=[a]", ",", "b: c"],
            ["--force-color", "cli-twin", "no.such"],
        ]:
            theirs, ours = master.cli("salt", *args), twin.run("call", *args)
            assert (ours.stdout, ours.returncode) == (theirs.stdout, theirs.returncode)


def test_the_example_config_runs(tmp_path):
    example = Host(tmp_path, "--proxyid", "core1")
    shutil.copy(ROOT / "examples/proxy", example.config_dir)
    with example:
        ret = example.wait_ready().call("backbone", "grains.get", "site", flags=["-N"])
    assert ret == {"core1": "oslo"}
