"""Runs JMESPath's compliance cases through the filter `json_query`.

    python tests/corpus/json_query.py FOLDER

FOLDER holds the JSON files of the suite, as `tests` in jmespath/jmespath.test does.
"""

import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.host import Host
from harness.life import DUMMY
from harness.site import by_id


def state(given, expression):
    template = "{{ given | load_json | json_query(expression) | json }}"
    context = {"given": json.dumps(given), "expression": expression}
    return {"module.run": [{"slsutil.render_template": [template, {"context": context}]}]}


def passes(case, result):
    if "error" in case:
        return not result["result"] and "Jinja error" in result["comment"]
    returned = result["changes"].get("slsutil.render_template")
    return returned is not None and json.loads(returned) == case["result"]


def main(folder):
    groups = [it for path in sorted(folder.glob("*.json")) for it in json.loads(path.read_text())]
    cases = [(it["given"], case) for it in groups for case in it["cases"] if "bench" not in case]
    states = {f"case-{at}": state(given, it["expression"]) for at, (given, it) in enumerate(cases)}
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "cases.sls").write_text(f"#!json\n{json.dumps(states)}")
        config = {"file_roots": {"base": [directory]}}
        with Host(directory, config=config, inventory={"r1": DUMMY}) as host:
            results = by_id(host.wait_ready().call("r1", "state.apply", "cases")["r1"])
    missed = [it for at, (_, it) in enumerate(cases) if not passes(it, results[f"case-{at}"])]
    for case in missed:
        print(case)
    print(f"{len(cases) - len(missed)} of {len(cases)} cases pass")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
