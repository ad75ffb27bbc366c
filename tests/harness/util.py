"""Paths, ports and waiting."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("PROXYHOST_CACHE") or Path.home() / ".cache/proxyhost")

_ports_given = set()


def free_port():
    """A loopback TCP port that is free, and that no other test worker will be given.

    It lies below the kernel's ephemeral range, so no outgoing connection can take it while a
    server is starting or restarting. Holding the UDP port of the same number is the reservation.
    """
    for offset in range(10_000):
        port = 20_000 + (os.getpid() * 61 + len(_ports_given) + offset) % 10_000
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(("127.0.0.2", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            reservation.close()
            continue
        _ports_given.add(reservation)
        return port
    raise RuntimeError("no free port")


def wait_for(predicate, timeout=30, what=None, interval=0.05):
    """Poll until `predicate` gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (found := predicate()):
        if time.monotonic() > deadline:
            name = what() if callable(what) else what or predicate.__qualname__
            raise TimeoutError(f"waited {timeout} s for {name}")
        time.sleep(interval)
        interval = min(interval * 1.3, 0.5)
    return found


def require_slow_tier(what):
    """Keeps the quick tier quick, and free of cgroups. Outside pytest there are no tiers."""
    assert not os.environ.get("PROXYHOST_QUICK_TEST"), f"mark this test slow: it needs {what}"


def require(path_or_program):
    """The path of a peer. A missing one fails the test in CI and skips it elsewhere."""
    name = str(path_or_program)
    if "/" in name:
        found = name if Path(name).exists() else None
    else:
        found = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    if found:
        return Path(found)
    message = f"{name} is missing: run tests/install-peers"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)
