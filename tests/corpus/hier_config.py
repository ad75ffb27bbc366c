"""Leads simulated devices through hier_config's fixtures by typed steps, to intended and back.

    python tests/corpus/hier_config.py FOLDER

FOLDER is a checkout of netdevops/hier_config. It lists each removal of ours that its remediation or
rollback lacks, and fails if a config is not reached.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.lab import Lab
from harness.vendor_config import Config
from harness.vendors import vendors

DRIVERS = {"ios": "ios", "nxos": "nxos_ssh", "eos": "eos"}


def is_reached(device, text):
    """A port that a text leaves out keeps its `shutdown`, and nothing else."""
    wanted = Config(text, device.shows_numbers).settings()
    found = device.config.settings()
    return {
        top: it for top, it in found.items() if top in wanted or it != {"shutdown": {}}
    } == wanted


def typed_steps(lab, driver, device, start, goal):
    """EOS replaces a config by itself, so there our steps are those of a rollback."""
    if driver == "eos":
        device.reset(goal, has_flash=False)
        lab.ok(driver, "net.load_config", text=start, replace=True)
        device.typed.clear()
        lab.ok(driver, "net.rollback")
    else:
        device.reset(start, has_flash=False)
        lab.ok(driver, "net.load_config", text=goal, replace=True)
    return list(device.typed)


def main(checkout):
    fixtures, missed = checkout / "tests/circular/fixtures", 0
    with (
        tempfile.TemporaryDirectory() as folder,
        vendors() as (devices, inventory),
        Lab(Path(folder), inventory) as lab,
    ):
        lab.wait_ready(timeout=300)
        for name, driver in DRIVERS.items():
            device = devices[driver]
            kinds = ("running", "generated", "remediation", "rollback")
            files = {kind: (fixtures / f"{name}_{kind}.conf").read_text() for kind in kinds}
            for start, goal, theirs in [kinds[:3], ("generated", "running", "rollback")]:
                steps = typed_steps(lab, driver, device, files[start], files[goal])
                reached = is_reached(device, files[goal])
                if driver != "eos":
                    lab.ok(driver, "net.rollback")
                    reached &= is_reached(device, files[start])
                missed += not reached
                print(f"{name}, {start} to {goal}: {'reached' if reached else 'MISSED'}")
                known = [line.strip() for line in files[theirs].splitlines()]
                for at, line in enumerate(steps):
                    if line.startswith("no ") and line not in known:
                        print(f"  only we type '{line}', after '{steps[at - 1]}'")
    return missed


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) > 0)
