"""`minion.*` through a real master, by each route but systemd's."""

import os
import signal

import pytest
from harness.host import binary, is_alive
from harness.life import DUMMY, daemon, read_pid, wait_answer, wait_gone
from harness.util import wait_for


def ask(master, id, fun, *arg, **kwarg):
    return master.job(id, fun, arg, kwarg, expect=[id])[id]["return"]


def restarted(killed, *comment, restart=None):
    fields = {"restart": restart or {}, "service_restart": {}, "retcode": 0}
    return {"killed": killed, "comment": list(comment)} | fields


def test_kill_returns_and_then_ends_both_processes(make_host, master):
    with make_host(id="kill-1", master=master) as host:
        worker = host.wait_ready().worker_pid
        assert ask(master, "kill-1", "minion.kill") == {"killed": worker, "retcode": 0}
        assert host.wait() == 0 and not is_alive(worker)


def test_a_local_caller_gets_the_return_even_with_no_time_allowed(make_host):
    with make_host() as host:
        worker = host.wait_ready().worker_pid
        assert host.call("sw1", "minion.kill", "timeout=0") == {
            "sw1": {"killed": worker, "retcode": 0}
        }
        assert host.wait() == 0


def test_restart_in_the_foreground_only_kills(make_host, master):
    with make_host(id="restart-1", master=master) as host:
        worker = host.wait_ready().worker_pid
        bad = ask(master, "restart-1", "minion.restart", schedule_retry=True, retry_delay="soon")
        assert (bad["killed"], bad["retcode"]) == (None, 70)
        why = "Invalid retry_delay value: soon. Must be a number of seconds."
        assert bad["service_restart"] == {"schedule_retry": {}, "result": False, "stderr": why}
        comment = "Not running in daemon mode - will not restart process after killing"
        assert ask(master, "restart-1", "minion.restart") == restarted(worker, comment)
        assert host.wait() == 0


@pytest.mark.parametrize("flags", [[], ["--disable-keepalive"]], ids=str)
def test_a_daemon_restarts_with_the_same_argv(make_host, master, tmp_path, flags):
    id, file = f"restart-d{len(flags)}", tmp_path / "pid"
    host = make_host(id=id, master=master)
    flags = ["-d", "--pid-file", str(file), "--proxytype", "dummy", "--set", "password=pw", *flags]
    with daemon(file):
        since = master.mark()
        assert host.run("run", *flags).returncode == 0
        master.wait_event(f"salt/minion/{id}/start", since)
        first, worker, since = read_pid(file), wait_answer(host, id), master.mark()
        argv = [binary(), "run", "-c", host.config_dir, *flags]
        lines = [f"    {word}".replace("=pw", "=********") for word in argv]
        output = {"stdout": "", "stderr": ""}
        expected = restarted(worker, "Restart using process argv:", *lines, restart=output)
        assert ask(master, id, "minion.restart") == expected
        master.wait_event(f"salt/minion/{id}/start", since)
        wait_gone(first, worker)
        assert ask(master, id, "grains.get", "pid") != worker and is_alive(read_pid(file))


def test_the_restart_command_runs_once_the_worker_is_gone(make_host, master, tmp_path):
    script = tmp_path / "restart"
    with make_host(
        id="restart-c", master=master, minion_restart_command=[str(script), "a b"]
    ) as host:
        worker = host.wait_ready().worker_pid
        comment = ["Using configuration minion_restart_command:", f"    {script}", "    a b"]
        failed = ask(master, "restart-c", "minion.restart")
        assert (failed["killed"], failed["retcode"]) == (None, 127)
        assert failed["comment"] == [*comment, "Restart failed"]

        # A process that has exited has no `exe`, even before it is reaped.
        script.write_text(f'#!/bin/sh\necho "$1:$(readlink /proc/{worker}/exe)" >&2\n')
        script.chmod(0o755)
        output = {"stdout": "", "stderr": ""}
        assert ask(master, "restart-c", "minion.restart") == restarted(
            worker, *comment, restart=output
        )
        assert host.wait() == 0
        wait_for(lambda: "a b:\n" in (tmp_path / "var/log/salt/proxy").read_text())


def test_grains_cannot_name_the_restart_command(make_host, tmp_path):
    with make_host() as host:
        host.wait_ready().call(
            "sw1", "grains.setval", "minion_restart_command", f"touch {tmp_path}/ran"
        )
        assert host.call("sw1", "minion.restart")["sw1"]["comment"][0].startswith(
            "Not running in daemon"
        )


def test_in_a_fleet_only_the_control_id_means_the_process(make_host, master):
    master.set_pillar(
        "life-control", {"proxy": {"proxytype": "deltaproxy", "ids": ["life-a", "life-b"]}}
    )
    for id in ["life-a", "life-b"]:
        master.set_pillar(id, {"proxy": DUMMY})
    since = master.mark()
    with make_host(id="life-control", master=master, proxy=None, metaproxy="deltaproxy") as host:
        for id in ["life-a", "life-b"]:
            master.wait_event(f"salt/minion/{id}/start", since)
            ask(master, id, "pkg.install", "marker")
        worker, since = host.worker_pid, master.mark()

        assert ask(master, "life-a", "minion.restart")["retcode"] == 0
        master.wait_event("salt/minion/life-a/start", since)
        assert "marker" not in ask(master, "life-a", "pkg.list_pkgs")
        assert "marker" in ask(master, "life-b", "pkg.list_pkgs")

        assert ask(master, "life-a", "minion.kill")["retcode"] == 0
        assert sorted(host.status()) == ["life-b", "life-control"]
        assert ask(master, "life-b", "grains.get", "pid") == worker
        since = master.mark()
        os.kill(host.pid, signal.SIGHUP)
        master.wait_event("salt/minion/life-a/start", since)

        assert ask(master, "life-control", "minion.kill") == {"killed": worker, "retcode": 0}
        assert host.wait() == 0


def test_list_reads_a_masters_keys_beside_its_own(make_host, tmp_path):
    keys = tmp_path / "pki/master/minions"
    (keys / "folder").mkdir(parents=True)
    for name in ["b", "C", "a", ".hidden"]:
        (keys / name).touch()
    done = make_host(pki_dir=str(tmp_path / "pki/minion")).call(
        "sw1", "minion.list", flags=["--proxytype", "dummy"]
    )
    others = {"minions_pre": [], "minions_rejected": [], "minions_denied": []}
    assert done == {"sw1": {"minions": ["a", "b", "C"]} | others}
