"""Under a real master, beside salt-proxy, deltaproxy and Salt 3008's resources."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.fleet import DUMMY
from harness.host import Host
from harness.salt import Master, StockMinion, StockProxy
from harness.util import wait_for

from . import measure
from .hosts import cold
from .measure import MIB
from .row import Row, compared, shown

DEVICES = 50
JOB = "CPU for one device's `test.ping`"
START = "CPU to start 50 devices, cold"
MEMORY = "PSS of 50 devices"
STATES = """\
{% for n in range(50) %}
state-{{ n }}:
  test.configurable_test_state:
    - changes: {{ n % 2 == 0 }}
    - comment: {{ grains['id'] }} is {{ salt['pillar.get']('proxy:proxytype') }}
    {%- if n %}
    - require: [test: state-{{ n - 1 }}]
    {%- endif %}
{% endfor %}
"""


@dataclass
class Cost:
    start: float
    memory: float
    job: float
    states: float = 0


def _ids(master: Any, name: str, count: int) -> list[str]:
    ids = [f"{name}-{number}" for number in range(count)]
    master.set_pillar(name, {"proxy": {"proxytype": "deltaproxy", "ids": ids}})
    for id in ids:
        master.set_pillar(id, DUMMY)
    return ids


def each(master: Any, pid: int, ids: list[str], rounds: int, *job: str, **target: str) -> float:
    """CPU milliseconds for each device's job."""

    def work() -> None:
        for _ in range(rounds):
            aim = {"tgt": ids, "tgt_type": "list"} | target
            returns = master.job(fun=job[0], arg=job[1:], expect=ids, timeout=1800, **aim)
            failed = [it for it in returns.values() if not it["return"] or it.get("retcode")]
            # Deltaproxy's threads race, and now and then one of its jobs raises.
            allowed = len(ids) // 10 if ids[0].startswith("delta") else 0
            assert len(failed) <= allowed, (len(failed), str(failed[0])[-2000:])

    return measure.cpu_during(pid, work) * 1000 / rounds / len(ids)


def _cost(
    master: Any, pid: int, ids: list[str], rounds: int, states: bool = False, **target: str
) -> Cost:
    start, memory = measure.cpu(pid), measure.pss(pid) / MIB
    # The first job loads code that the later ones find ready.
    each(master, pid, ids, 1, "test.ping", **target)
    cost = Cost(start, memory, each(master, pid, ids, rounds, "test.ping", **target))
    if states:
        cost.states = each(master, pid, ids, 1, "state.apply", "fifty")
    return cost


def started(master: Any, pattern: str, count: int) -> None:
    wait_for(lambda: len(master.events(f"salt/minion/{pattern}/start")) >= count, 3600)


def _resources(folder: Path) -> Cost:
    ids = [f"res-{number}" for number in range(DEVICES)]
    with Master(folder / "master", "3008.4") as master:
        master.set_pillar("res", {"resources": {"dummy": {"resource_ids": ids}}})
        with StockMinion(folder / "minion", master, "res") as minion:
            return _cost(master, minion.process.pid, ids, 1, tgt="T@dummy", tgt_type="compound")


def _ours(folder: Path, master: Any) -> Cost:
    (master.file_roots / "fifty.sls").write_text(STATES)
    ids = _ids(master, "ours", DEVICES)
    with Host(folder / "ours", "--proxyid", "ours", master=master, env=cold(folder)) as host:
        started(master, "ours*", DEVICES + 1)
        return _cost(master, host.pid, ids, 20, states=True)


def deltaproxy(folder: Path) -> list[Row]:
    """50 `dummy` devices: starting, one job, and a state run."""
    with Master(folder / "master") as master:
        ours = _ours(folder, master)
        ids = _ids(master, "delta", DEVICES)
        proxy = StockProxy(folder / "delta", master, "delta", metaproxy="deltaproxy")
        try:
            proxy.start(wait=False)
            started(master, "delta", 1)
            spent = measure.cpu(proxy.process.pid)
            proxy.wait_ready()
            delta = _cost(master, proxy.process.pid, ids, 1, states=True)
        finally:
            proxy.close()
    states = "CPU for one device's run of 50 states"
    return [
        compared(JOB, ours.job, "deltaproxy", delta.job, "ms", 300),
        compared(START, ours.start, "deltaproxy", spent, "s", 100),
        compared(MEMORY, ours.memory, "deltaproxy", delta.memory, "MiB"),
        compared(states, ours.states, "deltaproxy", delta.states, "ms", 50),
    ]


def salts(folder: Path) -> list[Row]:
    """The same devices, beside salt-proxy and Salt 3008's resources."""
    with Master(folder / "master") as master:
        ours = _ours(folder, master)
        master.set_pillar("lone", DUMMY)
        with StockProxy(folder / "lone", master, "lone") as proxy:
            lone = _cost(master, proxy.process.pid, ["lone"], 15)
    resources = _resources(folder / "resources")
    return [
        compared(JOB, ours.job, "salt-proxy", lone.job, "ms"),
        compared(JOB, ours.job, "3008 resources", resources.job, "ms"),
        compared(START, ours.start, "salt-proxy, one times 50", lone.start * DEVICES, "s"),
        compared(START, ours.start, "3008 resources", resources.start, "s"),
        compared(MEMORY, ours.memory, "salt-proxy, one times 50", lone.memory * DEVICES, "MiB"),
        compared(MEMORY, ours.memory, "3008 resources", resources.memory, "MiB"),
    ]


def thousand(folder: Path) -> list[Row]:
    """1,000 devices answer one `salt '*' test.ping`."""
    with Master(folder / "master", worker_threads=3) as master:
        ids, pid = _ids(master, "big", 1000), master.process.pid
        with Host(folder / "ours", "--proxyid", "big", master=master, env=cold(folder)) as host:
            theirs = [measure.cpu_during(pid, lambda: started(master, "big*", 1001))]
            ours = [measure.cpu(host.pid)]
            before, began = measure.cpu(pid), time.monotonic()
            done = master.cli("salt", "*", "test.ping", "--out=txt", "-t", "120", timeout=900)
            wall = time.monotonic() - began
            theirs.append(measure.cpu(pid) - before)
            ours.append(measure.cpu(host.pid) - ours[0])
    answered = sum(f"{id}: True" in done.stdout for id in ids)
    return [
        Row(
            "CPU to start 1,000 devices under a master, cold",
            shown(ours[0], "s"),
            f"The master: {shown(theirs[0], 's')}",
        ),
        Row(
            "`salt '*' test.ping` on them",
            f"{answered:,} answers in {shown(wall, 's')}; {shown(ours[1], 's')} of CPU",
            f"The master: {shown(theirs[1], 's')} of CPU",
            "All answer",
            answered == len(ids),
        ),
    ]
