"""Sets up and applies the cases of tests/states/edits.yaml."""

import json
import os

import pytest
import yaml

from .util import ROOT

SCRIPT = yaml.safe_load((ROOT / "tests/states/edits.yaml").read_text())
CASES = SCRIPT["cases"]
each_case = pytest.mark.parametrize(
    "index", range(len(CASES)), ids=lambda index: f"{index}-{next(iter(CASES[index]))}"
)


def contents(given):
    """`before` or `after`, as `{path: bytes}`."""
    files = given if isinstance(given, dict) else {"f": given}
    return {path: it.encode() if isinstance(it, str) else it for path, it in files.items()}


def prepare(root):
    for index, case in enumerate(CASES):
        (root / str(index)).mkdir(parents=True)
        for name, data in contents(case.get("before", {})).items():
            path = root / str(index) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if data.startswith(b"-> "):
                path.symlink_to(data[3:].decode())
            else:
                path.write_bytes(data)
                path.chmod(0o640)


def sls(root, **place):
    """An SLS file with every case, each with its number as its ID."""
    states = {}

    def add(id_, index, state, **more):
        fun, arguments = next(iter(state.items()))
        listed = [{key: it} for key, it in ({"name": "D/f"} | arguments | place | more).items()]
        text = json.dumps({f"file.{fun}": listed})
        states[id_] = json.loads(text.replace('"D/', f'"{root}/{index}/'))

    for index, case in enumerate(CASES):
        if "first" in case:
            add(f"first-{index}", index, case["first"])
            add(f"case-{index}", index, case, require=[{"file": f"first-{index}"}])
        else:
            add(f"case-{index}", index, case)
    return f"#!json\n{json.dumps(states)}"


def snapshot(root):
    """For each case, `{path: (mode, contents)}`. A folder's contents are None."""

    def describe(path):
        if path.is_symlink():
            return 0, b"-> " + os.fsencode(os.readlink(path))
        return path.stat().st_mode & 0o7777, path.read_bytes() if path.is_file() else None

    folders = [root / str(index) for index in range(len(CASES))]
    return [{str(it.relative_to(top)): describe(it) for it in top.rglob("*")} for top in folders]
