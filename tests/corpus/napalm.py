"""Replays NAPALM's recorded getter cases through the napalm driver, and counts those that match.

    python tests/corpus/napalm.py FOLDER [--plugins-dir DIR] [--driver NAME]...

FOLDER is a checkout of napalm-automation/napalm. The terminals of `ios` and `nxos_ssh` need root.
"""

import argparse
import contextlib
import json
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

from harness.host import Host
from napalm_replay import Recording, serve

DRIVERS = ["ios", "eos", "junos", "nxos", "nxos_ssh"]
GETTERS = [
    "get_facts",
    "get_interfaces",
    "get_interfaces_ip",
    "get_arp_table",
    "get_mac_address_table",
    "get_lldp_neighbors",
    "get_lldp_neighbors_detail",
    "get_bgp_neighbors_detail",
    "get_config",
]
# Its expected result lacks options that the reply shows. The table still counts it as a miss.
FAULTY = "junos/mocked_data/test_get_bgp_neighbors_detail/normal"
# NAPALM's own sanitizing leaves this in the two cases of IOS.
LEAKED = "enable password cisco"
# NAPALM's tests of NX-OS stop the clock here.
FROZEN_CLOCK = 1_500_000_000

Call = Callable[..., Any]
# By getter, whether each case matched.
Tally = dict[str, dict[Path, bool]]


def run_test(variant: str, call: Call) -> Any:
    """Calls the getter as the NAPALM test does whose name ends in `variant`."""
    if variant == "_filtered":
        for store in ("running", "startup", "candidate"):
            configs = call(retrieve=store)
            if any(text for name, text in configs.items() if name != store):
                raise ValueError(f"retrieve={store} gave another config too")
        return configs
    if variant == "_sanitized_filtered":
        stores = ("running", "startup")
        return {"candidate": ""} | {s: call(retrieve=s, sanitized=True)[s] for s in stores}
    return call(
        **{"": {}, "_with_vrf": {"vrf": "TEST"}, "_sanitized": {"sanitized": True}}[variant]
    )


def cases(root: Path, getter: str) -> Iterator[tuple[str, Path]]:
    for variant in ("", "_with_vrf", "_filtered", "_sanitized", "_sanitized_filtered"):
        for expected in sorted(root.glob(f"test_{getter}{variant}/*/expected_result.json")):
            yield variant, expected.parent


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


def freeze_clock(interfaces: Any, expected: Any, start: float) -> None:
    """Accepts a flap time that is right for some moment of the call: the host's clock runs."""
    for name, interface in interfaces.items():
        frozen = expected.get(name, {}).get("last_flapped", -1)
        if start <= interface["last_flapped"] + FROZEN_CLOCK - frozen <= time.time():
            interface["last_flapped"] = frozen


def check(driver: str, getter: str, variant: str, folder: Path, call: Call) -> bool:
    text = (folder / "expected_result.json").read_text()
    if "sanitized" in variant:
        text = text.replace(LEAKED, "enable password <removed>")
    expected = json.loads(text)
    start = time.time()
    try:
        found = run_test(variant, lambda **arguments: call(getter, arguments))
        if (driver, getter) == ("nxos", "get_interfaces"):
            freeze_clock(found, expected, start)
        problems = list(differences(found, expected))
    except ValueError as error:
        problems = [str(error)]
    for problem in problems[:3]:
        print(f"{driver} {getter}{variant} {folder.name}: {problem}", flush=True)
    return not problems


@contextlib.contextmanager
def device(recording: Recording, host_args: list[str]) -> Iterator[Call]:
    def call(getter: str, arguments: dict[str, Any]) -> Any:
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


def replay(driver: str, checkout: Path, host_args: list[str]) -> Tally:
    root = checkout / "test" / driver / "mocked_data"
    # The driver reads its grains from this case as it starts.
    recording = Recording(driver, root / "test_get_facts/normal")
    tally: Tally = defaultdict(dict)
    with device(recording, host_args) as call:
        for getter in GETTERS:
            for variant, folder in cases(root, getter):
                recording.folder = folder
                tally[getter][folder] = check(driver, getter, variant, folder, call)
    return tally


def report(tallies: dict[str, Tally]) -> None:
    """Prints the table of docs/drivers/napalm-getters.md."""

    def row(name: str, getters: list[str]) -> None:
        columns = [[ok for g in getters for ok in tally[g].values()] for tally in tallies.values()]
        cells = [f"{sum(oks)}/{len(oks)}" if oks else "-" for oks in (*columns, sum(columns, []))]
        print(f"| {name} | {' | '.join(cells)} |")

    print(f"| Getter | {' | '.join(f'`{driver}`' for driver in tallies)} | All |")
    print("|---" * (len(tallies) + 2) + "|")
    for getter in GETTERS:
        row(f"`{getter}`", [getter])
    row("All", GETTERS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plugins-dir", help="where to find a napalm.wasm that is not bundled")
    parser.add_argument("--driver", action="append", choices=DRIVERS)
    options = parser.parse_args()
    drivers = options.driver or DRIVERS
    if not (options.folder / "test/ios/mocked_data").is_dir():
        sys.exit(f"{options.folder} is not a checkout of NAPALM: it has no test/ios/mocked_data")
    host_args = ["--plugins-dir", options.plugins_dir] if options.plugins_dir else []
    tallies = {driver: replay(driver, options.folder, host_args) for driver in drivers}
    report(tallies)
    results = [each for tally in tallies.values() for got in tally.values() for each in got.items()]
    if any(not ok and not folder.match(FAULTY) for folder, ok in results):
        sys.exit("Some cases do not give their expected result.")


if __name__ == "__main__":
    main()
