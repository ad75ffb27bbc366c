"""At a limit of the machine, the surplus devices are refused and the rest work."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest
from harness.host import Host, binary, environment, proxyhost
from harness.life import DUMMY
from harness.process import Process
from harness.python import serving
from harness.sshd import Sshd, require_isolation
from harness.util import wait_for


def started_under(host, *wrapper):
    command = [*wrapper, binary(), "run", "-c", host.config_dir, *host.args]
    host.process = Process(command, host.log_file, env=environment(host.home))
    return host


def limited(host, *limits):
    """Starts the host under prlimit's limits, which even root then cannot raise."""
    without_right = ["setpriv", "--bounding-set=-sys_resource"] if os.getuid() == 0 else []
    return started_under(host, *without_right, "prlimit", *limits)


def settled(host):
    def status():
        done = host.run("status", "--out", "json")
        rows = json.loads(done.stdout) if done.stdout.startswith("{") else {}
        return all(row["state"] in ("ready", "backoff") for row in rows.values()) and rows

    return wait_for(status, 120, host.log)


@pytest.fixture(scope="module")
def server():
    """Its `uname`, which only the grains use, counts its runs."""
    with Sshd() as server:
        runs = server.home / "uname.runs"
        server.install("uname", f'#!/bin/sh\n[ "$1" != -s ] || echo >>{runs}\necho Linux\n')
        server.grains_read = lambda: len(runs.read_text()) if runs.exists() else 0
        yield server


@pytest.fixture(scope="module")
def crowded(tmp_path_factory, server):
    """6 GiB of address space are room for 62 instances, of which 47 may stand."""
    with serving(lambda *_: {"ret": True}) as rest:
        standing = {"proxytype": "rest_sample", "url": f"http://{rest.address}/"}
        devices = {f"rest{n}": standing for n in range(60)} | {f"d{n}": DUMMY for n in range(100)}
        host = Host(tmp_path_factory.mktemp("host"), inventory=devices | {"box": server.settings()})
        with limited(host, f"--as={6 << 30}"):
            settled(host)
            yield host


def test_instances_past_the_limit_are_refused_by_name(crowded):
    rows = [row for id, row in crowded.status().items() if id.startswith("rest")]
    assert Counter(row["state"] for row in rows) == {"ready": 47, "backoff": 13}
    assert all("ulimit -v" in row["error"] for row in rows if row["state"] == "backoff")
    assert list(crowded.call("rest*", "test.ping").values()).count(True) == 47


def test_threads_leave_the_address_space_of_the_passing_instances_free(crowded):
    statm, page = Path(f"/proc/{crowded.worker_pid}/statm"), os.sysconf("SC_PAGESIZE")
    # Idle threads end in time, and their stacks go with them.
    wait_for(lambda: int(statm.read_text().split()[0]) * page + 15 * (66 << 20) < 4900 << 20)


def test_stateless_drivers_take_turns_in_the_room_that_is_left(crowded):
    assert crowded.call("d7", "pkg.install", "vim") == {"d7": {"vim": "1.0"}}
    packages = crowded.call("d*", "pkg.list_pkgs")
    assert len(packages) == 100 and not [each for each in packages.values() if "apache" not in each]
    assert [id for id, each in packages.items() if "vim" in each] == ["d7"]


def test_a_login_outlasts_its_instance_and_keepalive_still_sees_it_drop(crowded, server):
    logins, grains = server.logins(), server.grains_read()
    for _ in range(3):
        assert crowded.call("box", "cmd.run", "echo hello") == {"box": "hello"}
    assert (server.logins(), server.grains_read()) == (logins, grains)
    server.signal_connections()
    wait_for(lambda: server.connections() == 0)
    assert crowded.call("box", "status.proxy_reconnect", "ssh") == {"box": True}
    assert (server.logins(), server.grains_read()) == (logins + 1, grains + 1)


@pytest.mark.parametrize("limit", ["data", "as"])
@pytest.mark.parametrize("mebibytes", [1100, 1300])
def test_the_allocator_leaves_a_small_limit_to_the_devices(tmp_path, limit, mebibytes):
    host = Host(tmp_path, inventory={f"d{n}": DUMMY for n in range(5)})
    with limited(host, f"--{limit}={mebibytes << 20}"):
        host.wait_ready(*(f"d{n}" for n in range(5)))
        assert list(host.call("*", "test.ping").values()) == [True] * 5


def test_connections_past_the_limit_are_refused_by_name(tmp_path):
    with serving(lambda *_: {"ret": True}) as rest:
        device = {"proxytype": "rest_sample", "url": f"http://{rest.address}/"}
        host = Host(tmp_path, inventory={f"d{n}": device for n in range(150)})
        with limited(host, "--nofile=128"):
            settled(host)
            answers = list(host.call("*", "service.list").values())
            refused = [answer for answer in answers if "limit of 128 open files" in str(answer)]
            assert answers.count({"ret": True}) == 150 - len(refused) >= 60
            assert refused and "Too many open files" not in host.log()


def test_devices_past_the_limit_of_memory_are_refused_by_name(tmp_path):
    require_isolation()
    (tmp_path / "meminfo").write_text("MemTotal: 65536 kB\n")
    script = f'mount --bind {tmp_path}/meminfo /proc/meminfo; exec "$@"'
    with serving(lambda *_: {"ret": True}) as rest:
        device = {"proxytype": "rest_sample", "url": f"http://{rest.address}/"}
        host = Host(tmp_path, inventory={f"d{n}": device for n in range(700)})
        with started_under(host, "unshare", "--mount", "sh", "-ec", script, "sh"):
            rows = settled(host)
            ready = [id for id, row in rows.items() if row["state"] == "ready"]
            errors = [row["error"] for row in rows.values() if row["state"] == "backoff"]
            assert ready and errors and all("limit of 64 MiB of memory" in it for it in errors)
            assert host.call(ready[0], "test.ping") == {ready[0]: True}


@pytest.mark.parametrize(
    ("words", "has_pillar", "reads"),
    [
        (["box", "cmd.run", "echo Linux"], False, 0),
        (["box", "cmd.run", "echo Linux"], True, 1),
        (["box", "grains.get", "kernel"], False, 1),
        (["-G", "kernel:Linux", "cmd.run", "echo Linux"], False, 1),
    ],
)
def test_a_single_command_reads_grains_only_if_it_may_need_them(
    tmp_path, server, words, has_pillar, reads
):
    (tmp_path / "devices.json").write_text(json.dumps({"box": server.settings()}))
    roots = {"pillar_roots": {"base": [str(tmp_path if has_pillar else tmp_path / "none")]}}
    (tmp_path / "proxy").write_text(json.dumps({"file_client": "local"} | roots))
    before = server.grains_read()
    flags = ["-c", tmp_path, "--inventory", tmp_path / "devices.json", "--out", "json"]
    done = proxyhost("call", *flags, *words)
    assert json.loads(done.stdout) == {"box": "Linux"}, done.stderr
    assert server.grains_read() - before == reads
