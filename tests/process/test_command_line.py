"""No password stays where `ps` or a command can show it."""

import json
import os
import signal
from pathlib import Path

import pytest
from harness.host import Host, binary, environment, proxyhost
from harness.life import DUMMY, daemon, read_pid, wait_answer, wait_gone
from harness.process import Process
from harness.util import wait_for

SETTINGS = [
    *("--set", "password=sesame 1"),
    "--set=word=sesame=2",
    *("--se", "pillar.pin=sesame-é"),
    "--se=other=sesame4",
]
KEPT = ["proxy:password:sesame 1", "proxy:word:sesame=2", "pin:sesame-é", "proxy:other:sesame4"]


def shown(pid):
    return b"".join(Path(f"/proc/{pid}/{place}").read_bytes() for place in ("cmdline", "environ"))


def test_settings_outlast_a_crash_and_restarts_and_show_nowhere(make_host, tmp_path):
    file = tmp_path / "pid"
    host = make_host("--proxytype", "dummy", *SETTINGS, cmd_on_proxy=True)

    def check():
        worker = wait_answer(host)
        for pattern in KEPT:
            assert host.call("sw1", "match.pillar", pattern) == {"sw1": True}
        for pid in (worker, read_pid(file)):
            assert b"sesame" not in shown(pid) and b"password=***" in shown(pid)
        assert "sesame" not in host.call("sw1", "cmd.run", "env")["sw1"]
        return worker

    with daemon(file):
        assert host.run("run", *host.args, "-d", "--pid-file", file).returncode == 0
        os.kill(worker := check(), signal.SIGKILL)
        wait_gone(worker)
        for _ in range(2):
            worker = check()
            assert "sesame" not in str(host.call("sw1", "minion.restart"))
            wait_gone(worker)
        check()


@pytest.mark.parametrize("words", [["--set", "password=sesame"], ["sesame"], ["word=sesame"]])
def test_a_long_call_shows_neither_settings_nor_arguments(tmp_path, words):
    command = [binary(), "call", "-c", tmp_path, "--proxytype", "dummy", "*"]
    command += ["test.sleep,test.arg", "600", ",", *words]
    call = Process(command, tmp_path / "log", env=environment(tmp_path))
    try:
        wait_for(lambda: b"test.sleep" in shown(call.pid) and b"sesame" not in shown(call.pid))
        assert call.poll() is None
    finally:
        call.end()


@pytest.mark.parametrize("source", ["inventory", "set"])
def test_no_command_gets_a_variable_that_holds_a_secret(tmp_path, source):
    env = {"LOGIN": "sesame-1", "OTHERS": "sesame-2", "USER": "ann", "PLAIN": "kept"}
    login = {"username": "secret:env:USER", "password": "secret:env:LOGIN"}
    other = {"pillar": {"keys": ["secret:env:OTHERS"]}}
    if source == "inventory":
        devices = {"sw1": DUMMY | login, "never-opened": DUMMY | other}
        (tmp_path / "devices.json").write_text(json.dumps(devices))
        flags = ["--inventory", tmp_path / "devices.json"]
    else:
        settings = login | {"pillar.key": "secret:env:OTHERS"}
        flags = ["--proxytype", "dummy", "--proxyid", "sw1"]
        flags += [f"--set={key}={value}" for key, value in settings.items()]
    for call in (["cmd.run"], ["state.single", "cmd.run"]):
        words = [*flags, "sw1", *call, "echo $USER/$PLAIN/$LOGIN/$OTHERS/end"]
        assert "ann/kept///end" in proxyhost("call", "-c", tmp_path, *words, env=env).stdout


def test_no_event_holds_a_variable_that_holds_a_secret(tmp_path, master):
    flags = ["--proxytype", "dummy", "--proxyid", "environ", "--set=password=secret:env:LOGIN"]
    with Host(tmp_path, *flags, master=master, env={"LOGIN": "sesame", "PLAIN": "kept"}) as host:
        host.wait_ready().call("environ", "event.send", "environ/sent", "with_env=[LOGIN, PLAIN]")
        assert master.wait_event("environ/sent")["data"]["environ"] == {"PLAIN": "kept"}


def test_a_secret_variable_outlasts_a_restart(make_host, tmp_path):
    file, flags = tmp_path / "pid", ["--proxytype", "dummy", "--set=password=secret:env:LOGIN"]
    host = make_host(*flags)
    host.env = {"LOGIN": "sesame"}
    with daemon(file):
        assert host.run("run", *host.args, "-d", "--pid-file", file).returncode == 0
        worker = wait_answer(host)
        host.call("sw1", "minion.restart")
        wait_gone(worker)
        wait_answer(host)
        assert host.call("sw1", "match.pillar", "proxy:password:sesame") == {"sw1": True}
