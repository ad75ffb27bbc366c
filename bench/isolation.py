"""A healthy device's jobs, while other devices hang and compute."""

import contextlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Iterator
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

from harness.frr import Frr
from harness.sshd import Sshd
from harness.util import wait_for

from . import control
from .hosts import Watched
from .row import Row, shown

HUNG, SAMPLES, PAUSE = 100, 1500, 0.003
MOST_GROWTH = 3
SUCCESS = b'"retcode": 0'
DUMMY = {"proxytype": "dummy"}
# The healthy jobs: a device, a function, its arguments, and a text that the return must have.
HEALTHY = {
    "`test.ping`": ("well", "test.ping", (), "True"),
    "command on FRR": ("router", "netmiko.send_command", ("show version",), "FRRouting"),
}
# Two devices run each of these, over and over.
HEAVY: list[tuple[str, tuple[object, ...]]] = [
    ("state.apply", ("by_name",)),
    ("state.apply", ("by_sls",)),
    ("saltutil.refresh_pillar", ()),
    ("slsutil.renderer", ("salt://merge.sls",)),
    ("net.load_config", ("salt://lines.conf", {"__kwarg__": True, "test": True})),
]


def _files() -> dict[str, str]:
    chain = "".join(
        f"s{n}:\n  test.nop:\n    - name: n{n}\n    - require_in: [test: n{n + 1}]\n"
        for n in range(4000)
    )
    before = "".join(f"a{n}:\n  test.nop:\n    - require_in: [sls: after]\n" for n in range(500))
    aliases = "".join(f"a{n}: &a{n} [{','.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 6))
    communities = "".join(f"    C{n}: '65000:{10000 + n}'\n" for n in range(4000))
    prefixes = [f"10.{n >> 8}.{n & 255}.0/24" for n in range(20_000)]
    secrets = f"bgp:\n  community_lists:\n{communities}  prefixes: {prefixes}\n"
    lists = "{'a': range(20000)|list}, {'a': range(10000, 30000)|list}, merge_lists=True"
    # With the time in it, no refresh can use the last one's result.
    now = "at: t{{ None|strftime('%s%f') }}\n"
    return {
        "files/by_name.sls": chain + "n4000: test.nop\n",
        "files/by_sls.sls": "include: [after]\n" + before,
        "files/after.sls": "".join(f"b{n}: test.nop\n" for n in range(500)),
        "files/merge.sls": f"n: {{{{ salt['slsutil.merge']({lists}).a|length }}}}",
        "files/lines.conf": "".join(
            f"ip prefix-list L{n // 100} seq {n % 100 + 1} permit {prefix}\n"
            for n, prefix in enumerate(prefixes)
        ),
        "pillar/top.sls": "base:\n  heavy2: [aliases]\n  heavy7: [secrets]\n",
        "pillar/aliases.sls": now + "a0: &a0 [x,x,x,x,x,x,x,x,x,x]\n" + aliases,
        "pillar/secrets.sls": now + secrets,
    }


def _keep_busy(path: Path, number: int, done: "Synchronized[int]") -> None:
    """In a process of its own, so that reading the large returns does not delay the measuring."""
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    fun, arg = HEAVY[number % len(HEAVY)]
    while True:
        # Joining megabytes would keep this process on a core for milliseconds.
        recent, has_succeeded = b"", False
        with control.begin(path, f"heavy{number}", fun, *arg) as client:
            while piece := client.recv(1 << 16):
                recent = recent[-len(SUCCESS) :] + piece
                has_succeeded = has_succeeded or SUCCESS in recent
        assert has_succeeded, (fun, recent[-2000:])
        done.value += 1


@contextlib.contextmanager
def _busy(path: Path) -> Iterator[list["Synchronized[int]"]]:
    """Gives the number of jobs that each heavy device has finished."""
    counts = [multiprocessing.Value("i", 0) for _ in range(2 * len(HEAVY))]
    callers = [
        multiprocessing.Process(target=_keep_busy, args=(path, number, done), daemon=True)
        for number, done in enumerate(counts)
    ]
    for caller in callers:
        caller.start()
    try:
        yield counts
        assert all(caller.is_alive() for caller in callers), "a heavy job failed"
    finally:
        for caller in callers:
            caller.kill()


def _percentiles(path: Path) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in HEALTHY}
    for _ in range(SAMPLES):
        for name, (id, fun, arg, expected) in HEALTHY.items():
            time.sleep(PAUSE)
            returned, took = control.timed(path, id, fun, *arg)
            assert expected in str(returned), returned
            times[name].append(took)
    return {name: statistics.quantiles(each, n=100)[98] for name, each in times.items()}


def isolation(folder: Path) -> list[Row]:
    """The 99th percentile on an idle host, and while 100 devices hang and 10 compute."""
    for name, text in _files().items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    roots = {"file_roots": "files", "pillar_roots": "pillar"}
    config = {key: {"base": [str(folder / name)]} for key, name in roots.items()}
    with Frr() as router, Sshd() as server:
        napalm = router.settings(proxytype="napalm", driver="frr", device_type=None)
        devices = {"well": DUMMY, "router": router.settings()}
        devices |= {f"hung{n}": server.settings(timeout=300) for n in range(HUNG)}
        for number, (fun, _) in enumerate(2 * HEAVY):
            devices[f"heavy{number}"] = napalm if fun.startswith("net.") else DUMMY
        fleet = Watched(folder, inventory=devices, config=config)
        with fleet.host:
            fleet.wait("ready", len(devices))
            path = control.socket_of(folder)
            idle = _percentiles(path)
            template = "{{ salt['cmd.run']('sleep 800') }}"
            with control.begin(path, "hung*", "slsutil.render_template", template):
                wait_for(lambda: server.commands().count("sleep 800") == HUNG, 120)
                with _busy(path) as counts:
                    time.sleep(2)
                    loaded = _percentiles(path)
                    wait_for(lambda: all(done.value for done in counts), 300)
    return [
        Row(
            f"99th percentile of a healthy device's {name}, while 100 hang and 10 compute",
            f"{shown(loaded[name], 'ms')}: {loaded[name] / idle[name]:.1f} times",
            f"An idle host: {shown(idle[name], 'ms')}",
            f"At most {MOST_GROWTH} times",
            loaded[name] <= MOST_GROWTH * idle[name],
            figure=loaded[name] / idle[name],
        )
        for name in HEALTHY
    ]
