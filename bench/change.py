"""How config changes grow with their size, on FRR behind OpenSSH."""

import time
from pathlib import Path
from typing import Any

from harness.frr import Frr
from harness.lab import Lab

from . import measure
from .row import Row, shown

SMALL, LARGE = 2_000, 20_000
# Linear growth is 10 times. Sorting and the processor's caches add a little.
MOST_GROWTH = 12


def _run(lab: Any, fun: str, *args: str, **kwargs: bool) -> tuple[float, float]:
    """The host's CPU seconds for a job, and the seconds that it took."""
    words = [*args, *(f"{key}={value}" for key, value in kwargs.items())]
    cpu, began = measure.cpu(lab.pid), time.monotonic()
    returned = lab.call("r1", fun, *words, flags=["-t", "3000"], timeout=3000)["r1"]
    assert returned["result"] is True, returned
    return measure.cpu(lab.pid) - cpu, time.monotonic() - began


def _prefix_lists(count: int) -> tuple[list[str], list[str]]:
    return [], [
        f"ip prefix-list L{n // 100} seq {n % 100 + 1} permit 10.{n >> 8}.{n & 255}.0/24"
        for n in range(count)
    ]


def _networks(count: int) -> tuple[list[str], list[str]]:
    """FRR's own time for these is linear. For prefix lists it is quadratic."""
    sections = ["router bgp 65001", "address-family ipv4 unicast"]
    return sections, [f"network 10.{n >> 8}.{n & 255}.0/24" for n in range(count)]


def _cycle(
    lab: Any, router: Any, sections: list[str], lines: list[str]
) -> dict[str, tuple[float, float]]:
    """Pushes lines, forecasts their removal one by one, and rolls the push back."""
    (lab.files / "add.conf").write_text("\n".join([*sections, *lines]))
    (lab.files / "remove.conf").write_text("\n".join([*sections, *(f"no {it}" for it in lines)]))
    before = router.running()
    costs = {"push": _run(lab, "net.load_config", "salt://add.conf")}
    costs["plan"] = _run(lab, "net.load_config", "salt://remove.conf", test=True)
    costs["undo"] = _run(lab, "net.rollback")
    assert router.running() == before
    return costs


def changes(folder: Path) -> list[Row]:
    """Forecasts, pushes and typed undos of 2,000 and 20,000 lines, under the default limits."""
    with Frr() as router:
        device = router.settings(proxytype="napalm", driver="frr", device_type=None)
        with Lab(folder, {"r1": device}) as lab:
            lab.wait_ready(timeout=300)
            # With this line of its own, an undo cannot remove the section in one command.
            sections, _ = _networks(0)
            router.vtysh("configure terminal", *sections, "network 192.0.2.0/24")
            _cycle(lab, router, *_networks(100))
            small, large = (_cycle(lab, router, *_networks(count)) for count in (SMALL, LARGE))
            lists = _cycle(lab, router, *_prefix_lists(SMALL))
    rows = []
    for kind, name in [("plan", "forecast"), ("undo", "undo")]:
        one, other = small[kind][0], large[kind][0]
        ours = f"{shown(one, 's')}, then {shown(other, 's')}: {other / one:.1f} times"
        title = f"2,000, then 20,000 lines: CPU to {name} them"
        rows.append(Row(title, ours, "", "Linear", other / one <= MOST_GROWTH))
    push, undo = lists["push"][1], lists["undo"][1]
    ours, beside = f"{shown(undo, 's')}: {undo / push:.1f} times", f"The push: {shown(push, 's')}"
    title = "Time to undo 2,000 lines of prefix lists on FRR"
    return [*rows, Row(title, ours, beside, "At most twice the push", undo <= 2 * push)]
