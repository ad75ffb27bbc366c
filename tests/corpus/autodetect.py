"""Plays the recorded outputs of ntc-templates to `device_type: autodetect`.

    python tests/corpus/autodetect.py FOLDER

FOLDER is a checkout of networktocode/ntc-templates. It fails if a device is taken for another kind.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.device_types.detection import PROBES, detect

# The platforms that are right for a folder, where its name is not the only one.
RIGHT = {
    # These two have each other's recording.
    "aruba_os": {"hp_procurve"},
    "hp_procurve": {"aruba_os"},
    "cisco_ios": {"cisco_ios", "cisco_xe"},
    "cisco_wlc_ssh": {"cisco_wlc"},
    "huawei_vrp": {"huawei", "huawei_vrpv8"},
}


def main(folder):
    answers, signs = {}, {}
    for probe in (probe for probe in PROBES if "send" in probe):
        command = probe["send"]
        for case in sorted(Path(folder).glob(f"tests/*/{command.replace(' ', '_')}/*.raw")):
            id = f"{case.parts[-3]}-{case.parent.name}-{len(answers)}"
            answers[id], signs[id] = (command, case.read_text()), {*probe["finds"]}
    with tempfile.TemporaryDirectory() as scratch:
        found = detect(scratch, answers)
    counts = {"right": 0, "wrong": 0, "missed": 0, "without a sign": 0}
    for id in answers:
        kind = id.partition("-")[0]
        right = RIGHT.get(kind, {kind})
        if found[id]:
            verdict = "right" if found[id] in right else "wrong"
        else:
            verdict = "missed" if right & signs[id] else "without a sign"
        counts[verdict] += 1
        if verdict in ("wrong", "missed"):
            print(f"{verdict}: {id}: {found[id]}")
    print(counts, f"of {len({*found.values()} - {None})} platforms")
    return 1 if counts["wrong"] or not counts["right"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
