"""What one device, caller or reader holds up is only its own."""

import contextlib
import json
import os
import re
import resource
import select
import signal
import socket
import subprocess
import urllib.request

import pytest
from harness.host import Host, binary, environment
from harness.life import DUMMY
from harness.process import Process
from harness.util import free_port, wait_for

FLEET = {"slow": DUMMY, "healthy": DUMMY}


def connect(host):
    (path,) = host.dir.rglob("control/*.sock")
    client = socket.socket(socket.AF_UNIX)
    with contextlib.chdir(path.parent):
        client.connect(path.name)
    client.settimeout(60)
    return client


def begin(host, tgt, fun, *arg):
    client = connect(host)
    request = {"version": 1, "kind": "call", "tgt": tgt, "fun": fun, "arg": arg}
    client.sendall(json.dumps(request).encode() + b"\n")
    return client


def finish(client):
    """The last reply of each kind."""
    with client, client.makefile() as lines:
        return {reply["kind"]: reply for reply in map(json.loads, lines)}


def call(host, tgt, fun, *arg):
    return finish(begin(host, tgt, fun, *arg))["return"]["return"]


def log_lines(host, count):
    """Each has 8 KB."""
    line = "{% do salt.log.warning('marker ' ~ 'x' * 8000) %}"
    template = f"{{% for _ in range({count}) %}}{line}{{% endfor %}}done"
    assert call(host, "slow", "slsutil.render_template", template) == "done"


def start(host, descriptors=None, **streams):
    def limit():
        if descriptors:
            resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    command = [binary(), "run", "-c", host.config_dir, *host.args]
    env = environment(host.home)
    host.process = Process(command, host.log_file, env=env, preexec_fn=limit, **streams)
    return host


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """It has room for 64 connections, 256 calls, 128 commands and 16 clients of its metrics."""
    port = free_port()
    host = Host(tmp_path_factory.mktemp("host"), inventory=FLEET, config={"metrics_listen": port})
    host.metrics_port = port
    with start(host, descriptors=1024):
        yield host.wait_ready()


@pytest.fixture
def clients(host):
    """Connections to close, and jobs to kill, after the test."""
    held = []
    yield held
    for client in held:
        client.close()
    wait_for(lambda: call(host, "slow", "saltutil.kill_all_jobs") == [])


def test_waiting_callers_leave_room_and_the_surplus_is_told(host, clients):
    clients += [begin(host, "slow", "test.sleep", 600) for _ in range(220)]
    assert set(host.status()) == set(FLEET)
    assert call(host, "healthy", "test.ping") is True
    assert len(call(host, "slow", "saltutil.running")) == 129
    first_replies = [json.loads(client.makefile().readline()) for client in clients]
    refusals = {reply["message"] for reply in first_replies if reply["kind"] == "error"}
    assert refusals == {"too many callers are waiting for this host, so the job was not run"}


def test_silent_connections_make_way(host, clients):
    clients += [connect(host) for _ in range(100)]
    assert call(host, "healthy", "test.ping") is True
    assert finish(clients[0])["error"]["message"] == "no request came"
    clients[-1].sendall(b'{"version": 1, "kind": "status"}\n')
    assert set(finish(clients[-1])["status"]["devices"]) == set(FLEET)


def test_silent_connections_do_not_hide_the_metrics(host, clients):
    address = ("127.0.0.1", host.metrics_port)
    # Each would otherwise keep its place for 10 s.
    clients += [socket.create_connection(address) for _ in range(100)]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{host.metrics_port}/metrics", timeout=30) as page:
        assert b'proxyhost_devices{state="ready"} 2' in page.read()


def test_a_caller_that_does_not_read_holds_up_nobody(host, clients):
    text = "x" * 1_000_000
    clients.append(begin(host, "*", "test.echo", text))
    wait_for(lambda: b"matched" in clients[0].recv(1000, socket.MSG_PEEK))
    wait_for(lambda: host.call("*", "saltutil.running") == dict.fromkeys(FLEET, []))
    assert host.call("*", "test.ping") == dict.fromkeys(FLEET, True)
    assert finish(clients[0])["return"]["return"] == text


def test_hung_commands_take_only_their_devices_share(host, clients, tmp_path):
    started = tmp_path / "started"
    started.touch()
    command = f"echo >> {started}; exec sleep 600"
    clients += [begin(host, "slow", "cmd.shell", command) for _ in range(128)]
    wait_for(lambda: started.stat().st_size >= 64)
    assert call(host, "healthy", "cmd.run", "echo hello") == "hello"
    assert started.stat().st_size == 64


def test_a_command_does_not_inherit_the_priority_of_a_long_render(host):
    template = """{% for _ in range(99999) %}{% endfor %}{{ salt['cmd.run']('nice') }}"""
    assert int(call(host, "healthy", "slsutil.render_template", template)) == os.nice(0)


@pytest.mark.parametrize("output", ["stderr", "fifo"])
def test_a_log_that_nobody_reads_stops_nothing_and_its_losses_are_counted(tmp_path, output):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    config = {"log_file": str(fifo), "log_level": "quiet", "log_level_logfile": "warning"}
    host = Host(tmp_path, inventory=FLEET, config=config if output == "fifo" else {})
    with (
        open(fifo, "r+b", buffering=0) as pipe,
        start(host, **({"stderr": pipe} if output == "stderr" else {})),
    ):
        host.wait_ready()
        log_lines(host, 2200)
        assert call(host, "healthy", "test.ping") is True

        log = bytearray()
        while b"were dropped here" not in log[-200:]:
            log += pipe.read(1 << 16)
        (dropped,) = re.findall(rb"(\d+) lines of the log were dropped", log[-200:])
        assert log.count(b"marker") + int(dropped) == 2200


def test_a_full_log_keeps_no_worker_from_restarting_or_stopping(tmp_path):
    with start(Host(tmp_path, inventory=FLEET, config={}), stderr=subprocess.PIPE) as host:
        first = host.wait_ready().worker_pid
        log_lines(host, 20)
        wait_for(lambda: select.select([host.process.stderr], [], [], 0)[0])
        os.kill(first, signal.SIGKILL)
        wait_for(lambda: host.worker_pid != first)
        log_lines(host.wait_ready(), 1)
        assert host.stop() == 0
        host.process.stderr.close()


def test_a_single_call_prints_its_whole_log_before_its_return(tmp_path):
    template = "{% for n in range(3000) %}{% do salt.log.warning('line ' ~ n) %}{% endfor %}done"
    command = [binary(), "call", "-l", "warning", "--proxytype", "dummy", "*"]
    command += ["slsutil.render_template", template]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, env=environment(tmp_path), text=True, timeout=120, **streams)
    assert re.findall(r"line \d+|done", done.stdout) == [f"line {n}" for n in range(3000)] + [
        "done"
    ]
