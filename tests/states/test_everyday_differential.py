"""File edits, `loop`, `http`, `textfsm` and the rarer filters give a stock salt-proxy's results."""

import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import yaml
from harness import edits
from harness.differential import Case, Pair, exact
from harness.salt import WITH_NAPALM, program
from harness.servers import Web
from harness.site import by_id
from harness.util import ROOT, free_port

pytestmark = pytest.mark.slow

TEXT = (ROOT / "tests/states/everyday.yaml").read_text()
SCRIPT = yaml.safe_load(TEXT)
RAISED = re.compile(r"(?s)^(An exception occurred in this state: )Traceback.*\n[\w.]+: (.*)\n$")
REGISTERED = """
import json, jinja2, salt.minion, salt.modules.match, salt.utils.http, salt.utils.jinja
from salt.utils.decorators.jinja import JinjaFilter, JinjaGlobal, JinjaTest
env = jinja2.Environment(extensions=[salt.utils.jinja.SerializerExtension])
print(json.dumps({
    "filter": [*env.filters, *JinjaFilter.salt_jinja_filters],
    "test": [*env.tests, *JinjaTest.salt_jinja_tests],
    "global": [*env.globals, *JinjaGlobal.salt_jinja_globals],
}))
"""


class WithTextfsm(Pair):
    version = WITH_NAPALM


def each(group):
    return pytest.mark.parametrize("index", range(len(SCRIPT[group])))


def steady(result):
    """A state's result without what varies. Salt goes through the files of a tree in any order."""
    comment, changes = RAISED.sub(r"\1\2", result["comment"]), result["changes"]
    if "####" in comment:
        comment = sorted(filter(None, comment.splitlines()))
    if isinstance(changes.get("removed"), list):
        changes["removed"].sort()
    kept = {key: result.get(key) for key in ("name", "result", "changes", "data", "warnings")}
    return exact(kept | {"comment": comment})


def rendering(template):
    return Case(template, "slsutil.renderer", [], {"string": template, "default_renderer": "jinja"})


@pytest.fixture(scope="module")
def played(master, tmp_path_factory):
    directory = tmp_path_factory.mktemp("everyday")
    with Web() as web:
        text = TEXT.replace("<web>", web.url).replace("<closed>", str(free_port()))
        script = yaml.safe_load(text.replace("<files>", str(master.file_roots)))
        states = {
            f"case-{index}": {fun: [dict([it]) for it in arguments.items()]}
            for index, state in enumerate(script["states"])
            for fun, arguments in state.items()
        }
        sls = edits.sls(f"{directory}/{{{{ grains.id }}}}/files").replace("#!json", "#!jinja|json")
        script["files"] |= edits.SCRIPT["files"] | {"states/edits.sls": sls}
        script["files"]["states/waits.sls"] = f"#!json\n{json.dumps(states)}"
        script["pillar"] |= edits.SCRIPT["pillar"]
        runs = ["edits test=True", "edits", "edits", "waits test=True", "waits"]
        script["cases"] = [Case.read(f"state.apply {words}") for words in runs]
        script["cases"] += [*map(Case.read, script["jobs"]), *map(rendering, script["templates"])]
        pair = WithTextfsm(master, directory, "everyday", script)
        for minion in pair.ids:
            edits.prepare(directory / minion / "files")
        with pair.running():
            outcomes = pair.play()
            results = [[by_id(it["return"]) for it in both] for both in outcomes[:5]]
            yield SimpleNamespace(
                pair=pair,
                edits=results[:3],
                waits=results[3:],
                files=[edits.snapshot(directory / minion / "files") for minion in pair.ids],
                jobs=outcomes[5:],
                templates=outcomes[5 + len(script["jobs"]) :],
            )


@edits.each_case
def test_file_state(played, index):
    stock, ours = (
        ([steady(run[side][f"case-{index}"]) for run in played.edits], played.files[side][index])
        for side in (0, 1)
    )
    if "differs" in edits.CASES[index]:
        assert ours != stock, "this is no longer a difference"
    else:
        assert ours == stock


@each("states")
def test_waiting_state(played, index):
    for stock, ours in played.waits:
        assert steady(ours[f"case-{index}"]) == steady(stock[f"case-{index}"])


@each("jobs")
def test_job(played, index):
    stock, ours = played.jobs[index]
    assert exact(ours) == exact(stock), SCRIPT["jobs"][index]


@each("templates")
def test_template(played, index):
    stock, ours = played.templates[index]
    assert stock["success"], stock["return"]
    assert ours["return"] == stock["return"]


@pytest.mark.skipif(shutil.which("dig") is not None, reason="Salt would ask the machine's DNS")
def test_a_host_is_resolved_as_salt_does_without_dig(played):
    stock, ours = played.pair.ask("dnsutil.A", "localhost")
    assert set(ours) == set(stock) == {"127.0.0.1"}


def test_signatures_are_salts(played):
    chosen = re.compile(
        r"(dnsutil|hashutil|http|iosconfig|network|textfsm)\..*"
        r"|file\.(blockreplace|comment|comment_line|line|replace|search|symlink|uncomment)"
    )
    stock, ours = (
        {name: spec for name, spec in specs.items() if chosen.fullmatch(name)}
        for specs in played.pair.ask("sys.argspec", "*")
    )
    assert ours.pop("network.host_to_ips")
    for name, spec in ours.items():
        if spec["args"] and spec["args"][-1] == "on_proxy":
            spec |= {"args": spec["args"][:-1], "defaults": spec["defaults"][:-1] or None}
        assert {name: exact(spec)} == {name: exact(stock[name])}
    left_out = (ROOT / "docs/reference/builtins.md").read_text().split("## Left out")[1]
    rows = re.findall(r"(?m)^\| `(http|network)` \| `(.*?)`", left_out)
    listed = {f"{module}.{name}" for module, names in rows for name in names.split()}
    assert stock.keys() - ours.keys() <= listed


def test_every_filter_test_and_global_of_salt_exists(played):
    command = [program(WITH_NAPALM, "python"), "-c", REGISTERED]
    names = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert {"json_query", "http_query", "which", "xml"} <= set(names["filter"])
    checks = [f"{name!r} is {kind}" for kind in ("filter", "test") for name in names[kind]]
    checks += [f"{name} is defined" for name in names["global"]]
    template = "".join(f"{{{{ '' if {check} else {check!r} }}}}" for check in checks)
    assert played.pair.ask("slsutil.render_template", f"lacking: {template}")[1] == "lacking: "


def test_every_difference_is_in_the_manual():
    table = (ROOT / "docs/operate/files.md").read_text().split("## Differences from salt-proxy")[1]
    subjects = re.findall(r"(?m)^\| (.*?) \|", table)
    for differs in {case["differs"] for case in edits.CASES if "differs" in case}:
        assert any(differs in subject for subject in subjects), differs
