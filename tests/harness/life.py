"""What the tests of a host's processes share."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from .host import Host, compiled_dir, is_alive, worker_of
from .util import wait_for

DUMMY = {"proxytype": "dummy"}


def require_root():
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this test needs root")


@pytest.fixture
def make_host(tmp_path):
    """Hosts of a lone dummy device, unless told otherwise."""
    # In the config, since a host that systemd starts does not get the tests' environment.
    compiled = compiled_dir()

    def make(*args, id="sw1", master=None, inventory=None, env=None, **config):
        config = (
            {"compiled_dir": compiled, "id": id} | ({} if inventory else {"proxy": DUMMY}) | config
        )
        return Host(tmp_path, *args, master=master, config=config, inventory=inventory, env=env)

    return make


def read_pid(file):
    with contextlib.suppress(OSError, ValueError):
        return int(Path(file).read_text())


def wait_gone(*pids, timeout=30):
    wait_for(lambda: not any(map(is_alive, pids)), timeout, f"{pids} to end", interval=0.01)


def wait_answer(host, id="sw1"):
    """For a host that is not `host.process`, such as a daemon. Returns its worker's pid."""

    def answer():
        done = host.run("call", "--out", "yaml", id, "grains.get", "pid")
        return done.returncode == 0 and int(done.stdout.split()[-1])

    return wait_for(answer, 60, "an answer")


@contextlib.contextmanager
def daemon(pid_file):
    """Ends whichever daemon holds the pid file afterwards."""
    try:
        yield
    finally:
        if (pid := read_pid(pid_file)) and is_alive(pid):
            worker = worker_of(pid)
            os.kill(pid, signal.SIGKILL)
            wait_gone(pid, worker)
