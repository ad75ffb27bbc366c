"""What a running process and its descendants have used."""

import contextlib
import os
import re
import resource
import time
from collections.abc import Callable
from pathlib import Path

MIB = 1024 * 1024


def family(pid: int) -> list[int]:
    children: list[int] = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, listing.read_text().split())
    return [pid, *(each for child in children for each in family(child))]


def _total(pid: int, read: Callable[[int], float]) -> float:
    total = 0.0
    for member in family(pid):
        # It may end while the others are being read.
        with contextlib.suppress(OSError):
            total += read(member)
    return total


def _cpu(pid: int) -> float:
    # The kernel's id for a process's CPU clock, which counts nanoseconds where /proc counts ticks.
    own = time.clock_gettime(~pid << 3 | 2)
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return own + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def cpu(pid: int) -> float:
    """Seconds, user and system, with those of children that have ended."""
    return _total(pid, _cpu)


def _field(pid: int, file: str, name: str) -> float:
    found = re.search(rf"(?m)^{name}:\s+(\d+) kB", Path(f"/proc/{pid}/{file}").read_text())
    return int(found[1]) * 1024 if found else 0


def pss(pid: int) -> float:
    """Bytes, with each shared page divided among its users."""
    return _total(pid, lambda member: _field(member, "smaps_rollup", "Pss"))


def page_tables(pid: int) -> float:
    return _total(pid, lambda member: _field(member, "status", "VmPTE"))


def peak(pid: int) -> float:
    """The most bytes that have been resident."""
    return _total(pid, lambda member: _field(member, "status", "VmHWM"))


def at_rest(pid: int) -> float:
    """PSS and page tables, once the process has given back what a burst left free."""
    time.sleep(6)
    return pss(pid) + page_tables(pid)


def descriptors(pid: int) -> float:
    return _total(pid, lambda member: len(os.listdir(f"/proc/{member}/fd")))


def cpu_during(pid: int, work: Callable[[], object]) -> float:
    before = cpu(pid)
    work()
    return cpu(pid) - before


def cpu_of_command(work: Callable[[], object]) -> float:
    """The CPU seconds of the children that `work` starts and waits for."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    work()
    return used() - before
