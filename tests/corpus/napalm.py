"""Replays NAPALM's recorded getter cases through the napalm driver, and counts those that match.

    python tests/corpus/napalm.py FOLDER [--plugins-dir DIR] [--driver NAME]... [--getter NAME]...

FOLDER is a checkout of napalm-automation/napalm. The terminals and NETCONF need root.
"""

import argparse
import contextlib
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

from harness.host import Host
from replay import RECORDINGS, Recording
from replay.servers import serve

# NAPALM's own sanitizing leaves this in the two cases of IOS.
LEAKED = "enable password cisco"
# The arguments that NAPALM's tests pass.
ARGUMENTS: dict[str, dict[str, Any]] = {
    "get_arp_table_with_vrf": {"vrf": "TEST"},
    "get_config_sanitized": {"sanitized": True},
    "get_route_to": {"destination": "1.0.4.0/24", "protocol": "bgp"},
    "get_route_to_longer": {"destination": "1.0.4.0/24", "protocol": "bgp", "longer": True},
    "ping": {"destination": "8.8.8.8"},
    "traceroute": {"destination": "8.8.8.8"},
}

Call = Callable[..., Any]


@dataclass(frozen=True)
class Case:
    driver: str
    folder: Path

    @property
    def test(self) -> str:
        return self.folder.parent.name.removeprefix("test_")

    @property
    def getter(self) -> str:
        return re.sub("_with_vrf|_sanitized|_filtered|_longer", "", self.test)

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"


def run_test(case: Case, call: Call) -> Any:
    """Calls the getter as NAPALM's test does."""
    if case.test == "get_config_filtered":
        for store in ("running", "startup", "candidate"):
            configs = call(case.getter, retrieve=store)
            if any(text for name, text in configs.items() if name != store):
                raise ValueError(f"retrieve={store} gave another config too")
        return configs
    if case.test == "get_config_sanitized_filtered":
        stores = ("running", "startup")
        return {"candidate": ""} | {
            store: call(case.getter, retrieve=store, sanitized=True)[store] for store in stores
        }
    if case.test == "get_checkpoint_file":
        return call("_get_checkpoint_file")
    return call(case.getter, **ARGUMENTS.get(case.test, {}))


def differences(found: Any, expected: Any, path: str = "") -> Iterator[str]:
    """As in NAPALM's tests, "..." stands for any value, and a missing key equals null."""
    if isinstance(found, dict) and isinstance(expected, dict):
        for key in found | expected:
            yield from differences(found.get(key), expected.get(key), f"{path}/{key}")
    elif isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            yield from differences(*pair, f"{path}/{index}")
    elif expected not in (found, "..."):
        yield f"{path}: {found!r:.200}, not {expected!r:.200}"


def matches(case: Case, recording: Recording, call: Call) -> bool:
    text = (case.folder / "expected_result.json").read_text()
    if "sanitized" in case.test:
        text = text.replace(LEAKED, "enable password <removed>")
    recording.folder = case.folder
    start = time.time()
    try:
        expected = recording.expected(text)
        found = run_test(case, call)
        recording.allow_for_clock(case.getter, found, expected, start)
        problems = list(differences(found, expected))
    except ValueError as error:
        problems = [str(error)]
    for problem in problems[:3]:
        print(f"{case.driver} {case.name}: {problem}", flush=True)
    return not problems


@contextlib.contextmanager
def device(recording: Recording, host_args: list[str]) -> Iterator[Call]:
    def call(getter: str, /, **arguments: Any) -> Any:
        words = [f"{name}={value}" for name, value in arguments.items()]
        answer = host.call("replay", "napalm.call", getter, *words)["replay"]
        if not isinstance(answer, dict) or not answer["result"]:
            raise ValueError(answer)
        return answer["out"]

    with serve(recording) as settings, tempfile.TemporaryDirectory() as folder:
        inventory = {"replay": settings}
        with Host(folder, *host_args, inventory=inventory) as host:
            host.wait_ready("replay", timeout=600)
            yield call


def replay(
    driver: str, checkout: Path, getters: list[str] | None, host_args: list[str]
) -> dict[Case, bool]:
    root = checkout / "test" / driver / "mocked_data"
    cases = [Case(driver, path.parent) for path in sorted(root.glob("*/*/expected_result.json"))]
    # The driver reads its grains from this case as it starts.
    recording = RECORDINGS[driver](root / "test_get_facts/normal")
    with device(recording, host_args) as call:
        chosen = [case for case in cases if not getters or case.getter in getters]
        return {case: matches(case, recording, call) for case in chosen}


def report(results: dict[Case, bool], drivers: list[str]) -> None:
    """Prints the table of docs/drivers/napalm-getters.md."""

    def row(name: str, cases: list[Case]) -> None:
        columns = [[results[case] for case in cases if case.driver == driver] for driver in drivers]
        columns.append([results[case] for case in cases])
        cells = [f"{sum(oks)}/{len(oks)}" if oks else "-" for oks in columns]
        print(f"| {name} | {' | '.join(cells)} |")

    print(f"| Getter | {' | '.join(f'`{driver}`' for driver in drivers)} | All |")
    print("|---" * (len(drivers) + 2) + "|")
    for getter in sorted({case.getter for case in results}):
        row(f"`{getter}`", [case for case in results if case.getter == getter])
    row("All", list(results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plugins-dir", help="where to find a napalm.wasm that is not bundled")
    parser.add_argument("--driver", action="append", choices=RECORDINGS)
    parser.add_argument("--getter", action="append")
    options = parser.parse_args()
    drivers = options.driver or list(RECORDINGS)
    if not (options.folder / "test/ios/mocked_data").is_dir():
        sys.exit(f"{options.folder} is not a checkout of NAPALM: it has no test/ios/mocked_data")
    host_args = ["--plugins-dir", options.plugins_dir] if options.plugins_dir else []
    results: dict[Case, bool] = {}
    for driver in drivers:
        results |= replay(driver, options.folder, options.getter, host_args)
    report(results, drivers)
    missed = [case for case, ok in results.items() if not ok]
    if any(case.name not in RECORDINGS[case.driver].misses for case in missed):
        sys.exit("Some cases do not give their expected result.")


if __name__ == "__main__":
    main()
