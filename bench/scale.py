"""Large fleets with no master."""

import time
from pathlib import Path

from harness.util import free_port

from . import control, measure
from .hosts import Watched
from .measure import MIB
from .row import Row, shown

ROUNDS = 100
IDLE_SECONDS = 120


def _dummies(folder: Path, count: int) -> Watched:
    return Watched(folder, inventory={f"d{n}": {"proxytype": "dummy"} for n in range(count)})


def dummies(folder: Path) -> list[Row]:
    """1,000 and 10,000 `dummy` devices: memory, growth over many jobs, scaling and idling."""
    rows: list[Row] = []
    costs: dict[int, list[float]] = {}
    for count in (1_000, 10_000):
        fleet = _dummies(folder / str(count), count)
        with fleet.host as host:
            fleet.wait("ready", count)
            start, memory = measure.cpu(host.pid), []
            for _ in range(ROUNDS):
                fleet.call(count, True, "test.ping")
                memory.append(measure.pss(host.pid) / MIB)
            each = (measure.cpu(host.pid) - start) / ROUNDS
            costs[count] = [start, each, memory[-1]]
            growth = memory[-1] / memory[9] - 1
            rows.append(
                Row(
                    f"{count:,} `dummy` devices: PSS after {ROUNDS} jobs on each",
                    f"{shown(memory[-1], 'MiB')}, {growth:+.1%} since the 10th",
                    target="1 GiB, flat" if count == 10_000 else "Within 10% of the 10th",
                    met=memory[-1] <= 1024 and growth <= (0.02 if count == 10_000 else 0.1),
                )
            )
            if count == 10_000:
                idle = measure.cpu_during(host.pid, lambda: time.sleep(IDLE_SECONDS)) / IDLE_SECONDS
                rows.append(
                    Row("10,000 idle devices", f"{idle:.2%} of a core", "", "Under 2%", idle < 0.02)
                )
    names = [("CPU to start", "s"), ("CPU for one job on all", "s"), ("PSS", "MiB")]
    for (name, unit), small, large in zip(names, costs[1_000], costs[10_000], strict=True):
        ours = f"{shown(small, unit)}, then {shown(large, unit)}: {large / small:.1f} times"
        rows.append(
            Row(
                f"1,000, then 10,000 devices: {name}",
                ours,
                "",
                "At most 10 times",
                large <= 10 * small,
            )
        )
    return rows


def multitude(folder: Path) -> list[Row]:
    """100,000 `dummy` devices in one process, under the kernel's default limits."""
    count = 100_000
    fleet = _dummies(folder, count)
    with fleet.host as host:
        fleet.wait("ready", count)
        start = measure.cpu(host.pid)
        pings = control.returns(control.begin(control.socket_of(folder), "*", "test.ping"))
        answered = sum(returned is True for returned in pings)
        job = measure.cpu(host.pid) - start
        peak = (measure.peak(host.pid) + measure.page_tables(host.pid)) / MIB
        rest = measure.at_rest(host.pid) / MIB
    return [
        Row(
            "100,000 `dummy` devices: peak memory, with `test.ping` on all",
            f"{shown(peak, 'MiB')}, and {shown(rest, 'MiB')} at rest; {answered:,} answers",
            target="2 GiB, all answering",
            met=peak <= 2048 and answered == count,
            figure=peak,
        ),
        Row(
            "100,000 `dummy` devices: CPU to start, and for that job",
            f"{shown(start, 's')}, and {shown(job, 's')}",
            figure=start + job,
        ),
    ]


def unreachable(folder: Path) -> list[Row]:
    """100 SSH devices at a closed port, for five minutes."""
    settings = {
        "proxytype": "ssh",
        "host": "127.0.0.1",
        "port": free_port(),
        "user": "a",
        "passwd": "b",
    }
    fleet = Watched(folder, inventory={f"d{n}": dict(settings) for n in range(100)})

    def held() -> tuple[float, int, int]:
        files = [path for path in folder.rglob("*") if path.is_file()]
        return measure.descriptors(host.pid), len(files), sum(path.stat().st_size for path in files)

    with fleet.host as host:
        fleet.wait("backoff", 100)
        # The least of a few looks, so that an attempt in progress does not count.
        before = min(held() for _ in range(5))
        share = measure.cpu_during(host.pid, lambda: time.sleep(300)) / 300
        growth = [b - a for a, b in zip(before, min(held() for _ in range(5)), strict=True)]
        attempts = (fleet.metric("logins_total") or 0) / 100
    ours = f"{share:.2%} of a core, {attempts:.0f} attempts each; "
    ours += f"{growth[0]:+.0f} descriptors, {growth[2]:+.0f} bytes on disk"
    met = share < 0.01 and max(growth) <= 0
    return [Row("100 unreachable devices for 5 minutes", ours, "", "Near idle, no growth", met)]
