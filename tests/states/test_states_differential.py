"""The same SLS files, applied by a stock salt-proxy and by proxyhost, give the same results."""

import re

import pytest
import yaml
from harness.differential import Case, Pair, exact
from harness.salt import Master
from harness.util import ROOT

pytestmark = pytest.mark.slow

SCRIPT = yaml.safe_load((ROOT / "tests/states/cases.yaml").read_text())
ENTRIES = [{"job": entry} if isinstance(entry, str) else entry for entry in SCRIPT["cases"]]
RAISED = re.compile(r"(?s)^(An exception occurred in this state: )Traceback.*\n[\w.]+: (.*)\n$")


def case_of(entry):
    if "pillar" in entry:
        return Case.read(entry)
    return Case.read(entry.get("job") or f"state.apply {entry['name']}")


def timeless(value):
    """With times and pids reduced to their types, and a traceback to its message."""
    if isinstance(value, dict):
        varies = ("start_time", "duration", "pid")
        return {k: type(v).__name__ if k in varies else timeless(v) for k, v in value.items()}
    if isinstance(value, list):
        return [timeless(item) for item in value]
    return RAISED.sub(r"\1\2", value) if isinstance(value, str) else value


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """For each case the two outcomes, and the master's events."""
    directory = tmp_path_factory.mktemp("states")
    root = directory / "master"
    files = dict(SCRIPT["files"])
    for entry in ENTRIES:
        if "sls" in entry:
            text = entry["sls"].replace("'<dir>", f"'{directory}/' ~ grains.id ~ '")
            own = f"{directory}/{{{{ grains.id }}}}"
            files[f"states/{entry['name']}.sls"] = text.replace("<dir>", own)
    script = SCRIPT | {"files": files, "cases": [case_of(entry) for entry in ENTRIES]}
    config = {
        "job_cache": False,
        "file_roots": {"base": [str(root / "states")], "dev": [str(root / "dev")]},
        "nodegroups": {"edges": "G@site:ams"},
    }
    with Master(root, **config) as master, Pair(master, directory, "st", script).running() as pair:
        outcomes = timeless(pair.play())
        return outcomes, master.events("states/*") + master.events("salt/state_result/*")


@pytest.mark.parametrize(
    "index", range(len(ENTRIES)), ids=lambda i: f"{i}-{case_of(ENTRIES[i]).name}"
)
def test_case(played, index):
    entry, (stock, ours) = ENTRIES[index], played[0][index]
    assert stock and ours
    if "differs" not in entry:
        if "retcode" in entry:
            stock = stock | {"retcode": entry["retcode"], "success": entry["retcode"] == 0}
        assert exact(ours) == exact(stock)
        return
    assert exact(ours) != exact(stock), "this is no longer a difference"
    assert ours["retcode"] == entry["retcode"]
    for part in entry["says"]:
        assert part in str(ours["return"])


def test_both_send_the_same_events(played):
    def sent(side):
        events = [event for event in played[1] if event["id"] == f"dev-{side}-st"]
        return [
            (
                event["tag"].rsplit("/")[-1],
                timeless({key: event["data"].get(key) for key in ("a", "b", "ret")}),
            )
            for event in events
        ]

    assert [tag for tag, _ in sent("ours")] == ["sent", "woken", "told", "told"]
    assert sent("ours") == sent("stock")


def test_every_difference_is_in_the_manual():
    table = (ROOT / "docs/operate/states.md").read_text().split("## Differences from salt-proxy")[1]
    for differs in {entry["differs"] for entry in ENTRIES if "differs" in entry}:
        assert f"\n| {differs}" in table
