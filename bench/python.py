"""Python modules in the sandbox, beside the same files under deltaproxy."""

import shutil
import statistics
import time
from pathlib import Path
from typing import Any

from harness.host import Host
from harness.python import install, serving
from harness.salt import REFERENCE, Master, StockProxy
from harness.util import CACHE

from . import measure
from .mastered import each, started
from .measure import MIB
from .row import Row, compared, shown

OURS, THEIRS = 200, 50
FILES = ["proxy/rest_sample", "modules/rest_service", "grains/rest_sample"]
JOBS = {"test.ping": "the proxy module", "service.list": "an execution module"}


def _ids(master: Any, name: str, count: int, address: str) -> list[str]:
    ids = [f"{name}-{number}" for number in range(count)]
    master.set_pillar(name, {"proxy": {"proxytype": "deltaproxy", "ids": ids}})
    for id in ids:
        master.set_pillar(id, {"proxy": {"proxytype": "rest_sample", "url": f"http://{address}/"}})
    return ids


def _jobs(master: Any, pid: int, ids: list[str], rounds: int) -> dict[str, float]:
    """Starting the devices takes minutes, so only their jobs are repeated."""
    costs = {}
    for job in JOBS:
        each(master, pid, ids, 1, job)
        costs[job] = statistics.median(each(master, pid, ids, rounds, job) for _ in range(3))
    return costs


def _after_a_pause(master: Any, pid: int, ids: list[str]) -> float:
    """By then no interpreter is left from the last job."""
    time.sleep(6)
    return each(master, pid, ids, 1, "service.list")


def python(folder: Path) -> list[Row]:
    """200 devices on Salt's own `rest_sample`."""
    (salt,) = (CACHE / f"salt-{REFERENCE}").glob("lib/python*/site-packages/salt")
    with Master(folder / "master") as master, serving(lambda *_: {"ret": True}) as server:
        ids = _ids(master, "ours", OURS, server.address)
        host = Host(folder / "ours", "--proxyid", "ours", master=master)
        for file in FILES:
            copy = host.config_dir / f"plugins/_{file}.py"
            copy.parent.mkdir(parents=True)
            shutil.copy(salt / f"{file}.py", copy)
        install(host.config_dir / "plugins")
        with host:
            started(master, "ours*", OURS + 1)
            ours = _jobs(master, host.pid, ids, 2)
            first = statistics.median(_after_a_pause(master, host.pid, ids) for _ in range(3))
            memory = measure.at_rest(host.pid) / MIB / OURS

        ids = _ids(master, "delta", THEIRS, server.address)
        with StockProxy(folder / "delta", master, "delta", metaproxy="deltaproxy") as proxy:
            theirs = _jobs(master, proxy.process.pid, ids, 1)
            their_memory = measure.pss(proxy.process.pid) / MIB / THEIRS
    proxy_job, module_job = (
        compared(f"CPU for a Python job in {where}", ours[job], "deltaproxy", theirs[job], "ms")
        for job, where in JOBS.items()
    )
    module_job.target, module_job.met = "1 ms", ours["service.list"] <= 1
    late = f"{module_job.measure}, after six idle seconds"
    return [
        Row(
            "Memory for each of 200 Python devices",
            shown(memory, "MiB"),
            f"deltaproxy: {shown(their_memory, 'MiB')}",
            "At most 2 MiB",
            memory <= 2,
            their_memory / memory,
        ),
        proxy_job,
        module_job,
        compared(late, first, "deltaproxy", theirs["service.list"], "ms"),
    ]
