"""Replays the recorded outputs of ntc-templates through `netmiko.send_command use_textfsm=True`.

    python tests/corpus/textfsm.py FOLDER [PLATFORM...]

FOLDER is a checkout of networktocode/ntc-templates. It fails if under 99% give their expected rows.
"""

import json
import sys
import tempfile
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.host import Host
from harness.toy import Toy

PROMPT = "recording-player#"
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def replay(host, toy, platform, cases):
    """What each case parses to. One that fails takes its batch with it, so that is then halved."""
    outputs = iter([case.read_text().removesuffix("\n") for case in cases])
    toy.answer = lambda _: f"{next(outputs)}\n{PROMPT}"
    options = {"use_textfsm": True, "read_timeout": 120}
    calls = [
        {"name": "send_command", "args": [case.parent.name.replace("_", " ")], "kwargs": options}
        for case in cases
    ]
    found = host.call(platform, "netmiko.multi_call", *map(json.dumps, calls), timeout=1800)[
        platform
    ]
    if isinstance(found, list):
        return found
    if len(cases) == 1:
        return [{"error": found}]
    half = len(cases) // 2
    return replay(host, toy, platform, cases[:half]) + replay(host, toy, platform, cases[half:])


def main(folder, *wanted):
    root = Path(folder).resolve()
    cases = {path.name: sorted(path.glob("*/*.raw")) for path in sorted(root.glob("tests/*"))}
    cases = {name: found for name, found in cases.items() if found and name in (wanted or cases)}
    passed = 0
    with tempfile.TemporaryDirectory() as scratch, Toy(None, PROMPT) as toy:
        devices = {}
        for name in cases:
            row = {"like": "generic", "prompt": f"^{PROMPT}$", "pager": "", "textfsm": name}
            devices[name] = toy.settings("player", cli_platforms={"player": row})
        config = {"textfsm_path": str(root), "plugin_limits": {"cpu_seconds": 120}}
        with Host(scratch, config=config, inventory=devices) as host:
            host.wait_ready(timeout=600)
            for name, recorded in cases.items():
                right = 0
                for case, found in zip(recorded, replay(host, toy, name, recorded), strict=True):
                    expected = yaml.load(case.with_suffix(".yml").read_text(), LOADER)
                    # netmiko gives the text itself when there are no rows.
                    if ([] if isinstance(found, str) else found) == expected["parsed_sample"]:
                        right += 1
                    else:
                        print(f"differs: {case.relative_to(root)}: {str(found)[:200]}")
                print(f"{name}: {right} of {len(recorded)}", flush=True)
                passed += right
    total = sum(map(len, cases.values()))
    print(f"all: {passed} of {total}")
    return 0 if total and passed >= 0.99 * total else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
