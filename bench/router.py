"""`netmiko.send_command` on FRR behind OpenSSH, beside salt-proxy with netmiko."""

import os
import statistics
import time
from pathlib import Path
from typing import Any
from unittest import mock

from harness.frr import Frr
from harness.host import Host
from harness.salt import REFERENCE, Master, StockProxy
from harness.util import CACHE

from . import measure
from .hosts import Watched, cold
from .row import Row, compared

ADDED = 50


def _latency(master: Any, id: str) -> float:
    """The median milliseconds from publishing a job to its return event."""
    times = []
    for _ in range(15):
        began = time.monotonic()
        returned = master.job(id, "netmiko.send_command", ["show version"], expect=[id])[id]
        times.append((time.monotonic() - began) * 1000)
        assert "FRRouting" in returned["return"], returned
    return statistics.median(times)


def _memory(folder: Path, router: Any, count: int) -> float:
    fleet = Watched(folder, inventory={f"r{n}": router.settings() for n in range(count)})
    with fleet.host as host:
        fleet.wait("ready", count)
        host.call("*", "netmiko.send_command", "show version")
        return measure.pss(host.pid) / 1024


def netmiko(folder: Path) -> list[Row]:
    """One command's latency under a real master, and the memory of one more device."""
    # Salt's own packages come first, and netmiko is found after them.
    packages = [
        next((CACHE / name).glob("lib/*/site-packages")) for name in (f"salt-{REFERENCE}", "rivals")
    ]
    with Frr() as router, Master(folder / "master") as master:
        for id in ("ours", "stock"):
            master.set_pillar(id, {"proxy": router.settings()})
        with Host(folder / "ours", "--proxyid", "ours", master=master, env=cold(folder)):
            master.wait_event("salt/minion/ours/start", timeout=300)
            ours = _latency(master, "ours")
        with (
            mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(map(str, packages))),
            StockProxy(folder / "stock", master, "stock") as proxy,
        ):
            process = measure.pss(proxy.process.pid) / 1024
            theirs = _latency(master, "stock")
        one, many = (_memory(folder / str(count), router, count) for count in (1, 1 + ADDED))
    rival = "salt-proxy with netmiko"
    return [
        compared("Latency of `netmiko.send_command` on FRR", ours, rival, theirs, "ms", 5),
        compared(
            "PSS of one more netmiko device", (many - one) / ADDED, rival, process, "KiB", 100
        ),
    ]
