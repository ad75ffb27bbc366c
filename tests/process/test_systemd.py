"""The shipped units, under a real systemd that sees only its own processes."""

import json
import shutil
import subprocess
import sys

import pytest
from harness.host import binary
from harness.life import read_pid, require_root, wait_answer
from harness.process import Process
from harness.util import ROOT, require, wait_for

pytestmark = pytest.mark.slow

# Runs each line's command inside the namespaces, and ends with its input.
AGENT = """
import json, subprocess, sys
for line in sys.stdin:
    words, text = json.loads(line)
    done = subprocess.run(words, input=text, capture_output=True, text=True)
    print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)
"""
UNITS = "/run/user/0/systemd/user"


class Systemd:
    def __init__(self, log):
        command = [ROOT / "tests/harness/with-systemd", sys.executable, "-c", AGENT]
        self.agent = Process(command, log, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, *words, input="", check=True):
        print(json.dumps([list(map(str, words)), input]), file=self.agent.stdin, flush=True)
        code, out, errors = json.loads(self.agent.stdout.readline())
        assert code == 0 or not check, f"{words}: {errors}"
        return out.strip()

    def ctl(self, *words, **options):
        return self.run("systemctl", "--user", *words, **options)

    def show(self, unit, name):
        return self.ctl("show", "--value", "-p", name, unit)

    def state(self, pid):
        """The process's state letter, or nothing if it is gone."""
        return self.run("ps", "-o", "state=", "-p", pid, check=False).replace("Z", "")


@pytest.fixture(scope="module")
def systemd(tmp_path_factory):
    require_root()
    require("/lib/systemd/systemd")
    manager = Systemd(tmp_path_factory.mktemp("systemd") / "log")
    yield manager
    manager.agent.stdin.close()
    manager.agent.wait(30)
    manager.agent.end()


@pytest.fixture
def start(systemd):
    """Starts a host as an instance of the shipped template, under a name of the test's own."""
    started = []

    def start(host, id, extra="", wrapper=""):
        text = (ROOT / "packaging/proxyhost@.service").read_text()
        text = text.replace(
            "/usr/bin/proxyhost run", f"{wrapper}{binary()} run -c {host.config_dir}"
        )
        # A user's manager takes no `User`, and may not raise a limit.
        text = text.replace("User=root\n", "").replace("LimitNOFILE=", "#")
        text += f"[Service]\nStandardError=append:{host.log_file}\n{extra}"
        systemd.run("tee", f"{UNITS}/edge@.service", input=text)
        systemd.ctl("daemon-reload")
        started.append((f"edge@{id}.service", host))
        systemd.ctl("start", started[-1][0])
        return started[-1][0]

    yield start
    for unit, host in started:
        systemd.ctl("stop", unit)
        print(host.log())


@pytest.mark.parametrize("scope", [True, False])
def test_a_commands_daemon_outlives_a_restart_only_in_a_scope(
    make_host, systemd, start, tmp_path, scope
):
    host = make_host(**({} if scope else {"systemd.scope": False}))
    unit = start(host, "sw1")
    script = tmp_path / "start-daemon"
    # It keeps the command's output, and writes to it.
    loop = f"echo $$ >{tmp_path}/pid; while echo tick; do touch {tmp_path}/beat; sleep 0.05; done"
    script.write_text(f"#!/bin/sh\nsetsid sh -c '{loop}' &\n")
    script.chmod(0o755)
    wait_answer(host)
    host.call("sw1", "cmd.run", script)
    daemon = wait_for(lambda: read_pid(tmp_path / "pid"))
    systemd.ctl("restart", unit)
    if scope:
        for _ in range(2):
            (tmp_path / "beat").unlink()
            wait_for((tmp_path / "beat").exists)
        systemd.run("kill", daemon)
    else:
        assert not systemd.state(daemon)


def test_a_scope_changes_nothing_about_a_command(make_host, systemd, start, tmp_path):
    host = make_host()
    start(host, "sw1")
    wait_answer(host)
    line = (
        "cat; echo ${A}$NOTIFY_SOCKET '${B}' '%h'; id -Gn; tail -n 1 /proc/self/cgroup >&2; exit 3"
    )
    options = ["stdin=in-", "env={A: a}", "runas=nobody", "clean_env=True"]
    got = host.call("sw1", "cmd.run_all", line, *options)["sw1"]
    assert (got["retcode"], got["stdout"]) == (3, "in-a ${B} %h\nnogroup")
    assert got["stderr"].endswith(".scope")
    got = host.call(
        "sw1", "cmd.run", "sleep 100 & echo $! >pid; wait", "timeout=1", f"cwd={tmp_path}"
    )
    assert "Timed out" in got["sw1"]
    wait_for(lambda: not systemd.state(read_pid(tmp_path / "pid")))


def test_with_no_scope_to_be_had_commands_run_once_with_one_warning(make_host, start, tmp_path):
    host = make_host()
    start(
        host,
        "sw1",
        f"Environment=XDG_RUNTIME_DIR={tmp_path}\nUnsetEnvironment=DBUS_SESSION_BUS_ADDRESS\n",
    )
    wait_answer(host)
    for count in ["1", "2"]:
        assert host.call("sw1", "cmd.run", "echo >>runs; wc -l <runs", f"cwd={tmp_path}") == {
            "sw1": count
        }
    assert host.log().count("systemd-run gave no scope") == 1
    failed = host.call("sw1", "minion.restart")["sw1"]
    assert failed["comment"][0].startswith("Not running in daemon mode")


@pytest.mark.parametrize("mode", ["mixed", "control-group"])
def test_restart_restarts_the_unit_and_its_return_arrives(make_host, master, systemd, start, mode):
    id, since = f"unit-{mode}", master.mark()
    unit = start(make_host(master=master), id, f"KillMode={mode}\n")
    master.wait_event(f"salt/minion/{id}/start", since)
    before, since = systemd.show(unit, "InvocationID"), master.mark()
    assert master.job(id, "minion.restart", expect=[id])[id]["return"] == {
        "killed": None,
        "restart": {},
        "service_restart": {"result": True},
        "retcode": 0,
        "comment": [f"Using systemctl to restart edge@{id}", "Service restart successful"],
    }
    master.wait_event(f"salt/minion/{id}/start", since)
    assert systemd.show(unit, "InvocationID") != before
    assert systemd.show(unit, "NRestarts") == "0"


def test_the_retry_timer_starts_a_unit_whose_restart_failed(make_host, systemd, start, tmp_path):
    host, block = make_host(), tmp_path / "block"
    # The first start after `block` appears fails.
    unit = start(host, "sw1", f"Restart=no\nExecStartPre=/bin/sh -c '! rm {block}'\n")
    worker = wait_answer(host)
    block.touch()
    got = host.call("sw1", "minion.restart", "schedule_retry=True", "retry_delay=3")["sw1"]
    assert got["comment"][1] == "Scheduled retry for minion restart in 3 seconds"
    retry = got["service_restart"]["schedule_retry"]
    assert retry["delay"] == 3 and ".timer" in retry["detail"]
    wait_for(lambda: not block.exists())
    assert wait_answer(host) != worker
    wait_for(lambda: systemd.show(unit, "ActiveState") == "active")


def test_a_restart_command_outlives_the_unit(make_host, systemd, start):
    script = "systemctl --user stop edge@sw1; systemctl --user start edge@sw1"
    host = make_host(minion_restart_command=["sh", "-c", script])
    start(host, "sw1")
    worker = wait_answer(host)
    assert host.call("sw1", "minion.restart")["sw1"]["killed"] == worker
    wait_for(lambda: wait_answer(host) != worker)


def test_another_programs_unit_is_not_restarted(make_host, start):
    host = make_host()
    start(host, "sw1", "Type=simple\nWatchdogSec=0\n", wrapper=f"{shutil.which('timeout')} 600 ")
    wait_answer(host)
    assert host.call("sw1", "minion.restart")["sw1"]["comment"][0].startswith(
        "Not running in daemon mode"
    )


def test_the_watchdog_is_fed_until_the_worker_hangs(make_host, systemd, start):
    host = make_host()
    unit = start(host, "sw1", "WatchdogSec=3\nRestartSec=0\nLimitCORE=0\n")
    worker, fed = wait_answer(host), systemd.show(unit, "WatchdogTimestampMonotonic")
    wait_for(lambda: systemd.show(unit, "WatchdogTimestampMonotonic") != fed)
    assert systemd.show(unit, "NRestarts") == "0"
    systemd.run("kill", "-STOP", worker)
    wait_for(lambda: systemd.show(unit, "NRestarts") == "1")
    assert wait_answer(host) != worker
