"""Renders every template and SLS file under some folders by Salt and by proxyhost, and compares.

    python tests/corpus/templates.py FOLDER...

Each folder is laid over the file server's root. Its `render-cases.json`, if it has one, holds the
data: `{"pillar": {...}, "cases": {PATH: [{"context": {...}, "prelude": JINJA}]}}`. A prelude runs
before the file, which is then included. A file with no cases is rendered once, with pillar alone.
"""

import json
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

from harness.differential import Case, Pair
from harness.salt import Master

SUFFIXES = (".sls", ".jinja", ".j2")
GOAL = 0.95


def jobs_for(path: str, case: dict[str, Any]) -> list[Case]:
    """An SLS file is compared as text and as data."""
    source = {"path": f"salt://{path}"}
    if "prelude" in case:
        source = {"string": case["prelude"] + "{% include " + repr(path) + " %}"}
    kwarg = source | {"context": case.get("context", {})}
    pipelines = ["jinja"]
    if path.endswith(".sls"):
        kwarg["sls"] = path.removesuffix(".sls").removesuffix("/init").replace("/", ".")
        pipelines.append("jinja|yaml")
    return [
        Case(path, "slsutil.renderer", kwarg=kwarg | {"default_renderer": pipeline})
        for pipeline in pipelines
    ]


def gather(folders: list[Path], root: Path) -> dict[str, Any]:
    """Copies the files to the file server, and gives the script that renders them."""
    script: dict[str, Any] = {"pillar": {}, "cases": []}
    for folder in folders:
        data_file = folder / "render-cases.json"
        data = json.loads(data_file.read_text()) if data_file.exists() else {}
        script["pillar"] |= data.get("pillar", {})
        for file in sorted(file for file in folder.rglob("*") if file.suffix in SUFFIXES):
            path = file.relative_to(folder).as_posix()
            if (root / path).exists():
                sys.exit(f"{path} is in more than one folder; run them apart")
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, root / path)
            for case in data.get("cases", {}).get(path, [{}]):
                script["cases"] += jobs_for(path, case)
    return script


def verdict(outcomes: list[list[Any]]) -> str:
    """A file is identical if every rendering of it is, and at least one of them succeeds."""
    rendered = [pair for pair in outcomes if any(side and side["success"] for side in pair)]
    if any(stock != ours for stock, ours in rendered):
        return "different"
    return "identical" if rendered else "failed in both"


def main(folders: list[Path]) -> int:
    with tempfile.TemporaryDirectory() as scratch, Master(Path(scratch) / "master") as master:
        script = gather(folders, master.file_roots)
        with Pair(master, Path(scratch), "corpus", script).running() as pair:
            played = pair.play()
    by_file = defaultdict(list)
    for case, outcomes in zip(script["cases"], played, strict=True):
        by_file[case.name].append(outcomes)
    verdicts = {path: verdict(outcomes) for path, outcomes in by_file.items()}
    for path, outcomes in by_file.items():
        for stock, ours in outcomes:
            if not (stock and stock["success"] and stock == ours):
                print(f"{verdicts[path]}: {path}\n  Salt: {stock}\n  proxyhost: {ours}")
    alike = sum(1 for stock, ours in played if stock and stock["success"] and stock == ours)
    print(f"{alike} of {len(played)} renderings succeeded and are identical")
    for kind in ("identical", "different", "failed in both"):
        print(f"{kind}: {list(verdicts.values()).count(kind)} of {len(verdicts)} files")
    return int(list(verdicts.values()).count("identical") < GOAL * max(len(verdicts), 1))


if __name__ == "__main__":
    sys.exit(main([Path(arg) for arg in sys.argv[1:]]) if sys.argv[1:] else __doc__)
