"""Standing connections: masters, lost connections, keepalive and always_alive."""

import contextlib
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from harness import sshd
from harness.host import Host, proxyhost
from harness.salt import EACH_VERSION, Master
from harness.sshd import Sshd
from harness.util import wait_for


@pytest.fixture(scope="module")
def box():
    with Sshd() as server:
        yield server


def uname(server):
    here = os.uname()
    name = server.hostname if server.isolated else here.nodename
    return f"{here.sysname} {name} {here.release} {here.version}"


@pytest.mark.parametrize("version", EACH_VERSION)
def test_the_main_job_from_each_master(box, version, tmp_path_factory):
    # Short, since the master's sockets go in it.
    tmp_path = tmp_path_factory.mktemp("main")
    with Master(tmp_path / "master", version=version) as master:
        master.set_pillar("box", {"proxy": box.settings()})
        (master.file_roots / "hello.sh").write_text("#!/bin/sh\necho hello $1\n")
        with Host(tmp_path / "host", "--proxyid", "box", master=master) as host:
            host.wait_ready("box")
            done = master.cli("salt", "--out=json", "-t", "30", "box", "cmd.run", "uname -a")
            assert done.returncode == 0, done.stdout + done.stderr
            assert json.loads(done.stdout)["box"].startswith(uname(box))
            failed = master.job("box", "cmd.run", ["exit 3"])["box"]
            assert (failed["retcode"], failed["success"]) == (3, False)
            script = master.job("box", "cmd.script", ["salt://hello.sh", "there"])["box"]
            assert script["return"]["stdout"] == "hello there"


def test_the_main_job_with_no_master(box):
    settings = [f"--set={key}={value}" for key, value in box.settings(proxytype=None).items()]
    done = proxyhost(
        "call", "--proxytype", "ssh", *settings, "--out", "json", "*", "cmd.run", "uname -a"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["127.0.0.1"].startswith(uname(box))
    wait_for(lambda: ":11: logout" in box.log())


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Each device has a server of its own, and keepalive stays out of the way."""
    with contextlib.ExitStack() as stack:
        servers = {}
        for number, name in enumerate(["one", "two", "three", "brief"], 1):
            etc = {"machine-id": f"{number:032}\n"} if sshd.can_isolate() else None
            servers[name] = stack.enter_context(Sshd(hostname=name, etc=etc))
        devices = {name: server.settings() for name, server in servers.items()}
        devices["three"]["timeout"] = 3
        devices["brief"]["always_alive"] = False
        config = {"proxy_keep_alive_interval": 60}
        host = stack.enter_context(
            Host(tmp_path_factory.mktemp("lab"), config=config, inventory=devices)
        )
        yield SimpleNamespace(host=host.wait_ready(), **servers)


def test_s5_each_device_has_its_own_settings_grains_and_commands(lab):
    sshd.require_isolation()
    ports = lab.host.call("*", "config.get", "proxy:port")
    grains = lab.host.call("*", "grains.item", "host", "machine_id")
    names = lab.host.call("*", "cmd.run", "hostname")
    for number, name in enumerate(["one", "two", "three"], 1):
        assert ports[name] == getattr(lab, name).port
        assert grains[name] == {"host": name, "machine_id": f"{number:032}"}
        assert names[name] == name


def test_jobs_share_one_login_and_keep_their_own_output(lab):
    logins = lab.one.logins()
    with ThreadPoolExecutor(12) as pool:
        answers = list(
            pool.map(lambda n: lab.host.call("one", "cmd.run", f"echo job {n}"), range(12))
        )
    assert answers == [{"one": f"job {n}"} for n in range(12)]
    assert lab.one.logins() == logins


def test_s8_a_dropped_connection_is_replaced_and_a_cut_command_is_not_repeated(lab):
    logins = lab.two.logins()
    lab.two.signal_connections()
    assert lab.host.call("two", "cmd.run", "echo again") == {"two": "again"}
    assert lab.two.logins() == logins + 1

    pushes = lab.two.home / "pushes"
    with ThreadPoolExecutor(1) as pool:
        push = pool.submit(lab.host.run, "call", "two", "cmd.run", "echo line >>pushes; sleep 60")
        wait_for(pushes.exists)
        lab.two.signal_connections()
        done = push.result()
    assert done.returncode != 0 and "was not repeated" in done.stdout
    assert lab.host.call("two", "cmd.run", "cat pushes") == {"two": "line"}


def test_s8_a_connection_that_has_gone_silent_is_replaced(lab):
    lab.three.signal_connections(signal.SIGSTOP)
    assert lab.host.call("three", "cmd.run", "echo again") == {"three": "again"}


def test_ping_tells_the_truth(lab):
    assert lab.host.call("one", "test.ping") == {"one": True}
    lab.one.stop()
    assert lab.host.call("one", "test.ping") == {"one": False}
    lab.one.start()
    assert lab.host.wait_ready("one").call("one", "test.ping") == {"one": True}


def test_a_killed_job_ends_its_command(lab):
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(lab.host.run, "call", "two", "cmd.run", "sleep 73")
        wait_for(lambda: "sleep 73" in lab.two.commands())
        (running,) = lab.host.call("two", "saltutil.running")["two"]
        lab.host.call("two", "saltutil.kill_job", running["jid"])
        assert job.result().returncode != 0
    wait_for(lambda: "sleep 73" not in lab.two.commands(), 15)
    assert lab.host.call("two", "cmd.run", "echo next") == {"two": "next"}


def test_s11_without_always_alive_no_login_stays_open(lab):
    for command, output in [("echo set >config", ""), ("cat config", "set")]:
        wait_for(lambda: lab.brief.connections() == 0, 10)
        assert lab.host.call("brief", "cmd.run", command) == {"brief": output}
    wait_for(lambda: lab.brief.connections() == 0, 10)


def test_s12_without_always_alive_a_refresh_keeps_the_grains(lab):
    logins = lab.brief.logins()
    lab.host.call("brief", "saltutil.refresh_grains")
    wait_for(lambda: lab.brief.logins() > logins)
    assert lab.host.call("brief", "grains.get", "username") == {"brief": "lab"}
    assert lab.host.call("username:lab", "test.true", flags=["-G"])["brief"] is True
    wait_for(lambda: lab.brief.connections() == 0, 10)


def test_s9_keepalive_reconnects_every_idle_device(tmp_path):
    with Sshd() as server:
        devices = {f"box{n}": server.key_settings() for n in range(8)}
        with Host(tmp_path, config={"proxy_keep_alive_interval": 0.02}, inventory=devices) as host:
            host.wait_ready()
            assert server.logins() == 8
            server.signal_connections()
            wait_for(lambda: server.logins() == 16 and server.connections() == 8)
