"""`python -m bench [PART...]` runs the parts named, or all, and rewrites the performance page.

A part measures proxyhost and its rivals in one run. The others keep their last results.
"""

import argparse
import json
import os
import tempfile
from dataclasses import asdict
from pathlib import Path

from . import change, isolation, junos, mastered, python, report, router, scale, session, ssh
from .row import Row, median

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "target/bench"
# How often each part runs. Those that run once take many minutes, or repeat their own jobs.
RUNS = {
    session.session: 3,
    ssh.logins: 3,
    ssh.connections: 3,
    junos.junos: 3,
    isolation.isolation: 3,
    scale.multitude: 3,
    mastered.deltaproxy: 3,
    python.python: 1,
    mastered.salts: 1,
    router.netmiko: 1,
    scale.dummies: 1,
    change.changes: 1,
    mastered.thousand: 1,
    scale.unreachable: 1,
}
PARTS = {part.__name__: part for part in RUNS}


def run_once(name: str) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        rows = PARTS[name](Path(folder))
    print(report.table(rows), flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - PARTS.keys():
        parser.error(f"there is no part {unknown.pop()}")
    RESULTS.mkdir(parents=True, exist_ok=True)
    for name in names:
        print(f"{name}: {PARTS[name].__doc__}", flush=True)
        rows = median([run_once(name) for _ in range(RUNS[PARTS[name]])])
        result = {"rows": [asdict(row) for row in rows], "load": os.getloadavg()[1]}
        (RESULTS / f"{name}.json").write_text(json.dumps(result))
    files = [RESULTS / f"{name}.json" for name in PARTS]
    if missing := [file.stem for file in files if not file.exists()]:
        print(f"The manual is unchanged, since these have not run yet: {', '.join(missing)}")
        return
    results = [json.loads(file.read_text()) for file in files]
    rows = [Row(**row) for result in results for row in result["rows"]]
    report.write(
        ROOT / "docs/internals/performance.md", rows, max(result["load"] for result in results)
    )


main()
