"""Random changes to a real router end whole or undone, and their verdicts are true.

PROPERTY_ROUNDS is the number of rounds, and PROPERTY_SEED the seed of the first. A round depends on
nothing but its seed. With PROPERTY_KEEP_GOING=1, a run goes on after a failure and lists them all.
"""

import contextlib
import functools
import json
import os
import socket

import pytest
from harness.frr_lab import Crashed, FrrLab
from harness.frr_rounds import Broken, Round, Unloadable
from harness.lab import Lab

ROUNDS = int(os.environ.get("PROPERTY_ROUNDS", "0"))
QUICK_ROUNDS = {"8": 25, "10": 10}


def call(host, fun, **kwargs):
    """A job's return, by the control socket, which is quicker than a process for each job."""
    request = {"version": 1, "kind": "call", "tgt": "r1", "fun": fun, "timeout": 300}
    request["arg"] = [kwargs | {"__kwarg__": True}]
    (path,) = host.dir.rglob("control/*.sock")
    # The whole path may be too long for a socket address.
    with contextlib.chdir(path.parent), socket.socket(socket.AF_UNIX) as client:
        client.settimeout(60)
        client.connect(path.name)
        client.sendall(json.dumps(request).encode() + b"\n")
        replies = [json.loads(line) for line in client.makefile()]
    returns = [reply["return"] for reply in replies if reply["kind"] == "return"]
    if not returns or not isinstance(returns[0], dict):
        raise Broken(f"{fun} gave no verdict: {returns or replies[-2:]}")
    return returns[0]


@pytest.mark.timeout(1200 + 10 * ROUNDS)
@pytest.mark.parametrize(
    "version", ["8", pytest.param("10", marks=pytest.mark.slow)], ids="frr{}".format
)
def test_random_changes_end_whole_or_undone(version, tmp_path):
    first = int(os.environ.get("PROPERTY_SEED", "0"))
    seeds = range(first, first + (ROUNDS or QUICK_ROUNDS[version]))
    failures, void = [], []
    with FrrLab(version) as lab, Lab(tmp_path, {"r1": lab.settings()}) as host:
        host.wait_ready()
        base = lab.r1.running()
        for seed in seeds:
            round = Round(seed, lab, functools.partial(call, host), base)
            try:
                round.play()
                continue
            except (Unloadable, Crashed) as fault:
                print("", round.report(f"void, since {fault}"), sep="\n", flush=True)
                void.append(seed)
            except Broken as problem:
                print("", report := round.report(problem), sep="\n", flush=True)
                failures.append(report.partition("\n")[0])
                if not os.environ.get("PROPERTY_KEEP_GOING"):
                    break
            # An undo that is still due would run in a later round.
            host.call("r1", "schedule.purge")
            lab.restart()
    print(f"Rounds that are void through faults of FRR's own: {void}")
    if failures:
        pytest.fail("\n".join([f"{len(failures)} rounds failed:", *failures]), pytrace=False)
    assert len(void) <= 1 + len(seeds) // 50
