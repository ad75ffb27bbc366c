"""The same jobs, sent to a stock salt-proxy and to proxyhost, get the same answers."""

import functools
import re

import pytest
from harness.differential import Pair, exact, read_script
from harness.salt import Master
from harness.util import ROOT

pytestmark = pytest.mark.slow

SCRIPTS = {
    path.stem: read_script(path) for path in sorted(ROOT.glob("tests/master/differential/*.yaml"))
}
CASES = [
    pytest.param(name, index, id=f"{name}-{index}-{case.name}")
    for name, script in SCRIPTS.items()
    for index, case in enumerate(script["cases"])
]
# These are whole: each function has Salt's signature and a case, or is listed as left out.
WHOLE = "config cp grains match pillar pkg saltutil service status sys test"
RAISED = "The minion function caused an exception: "
# A stock proxy's return for this one may or may not get out before its key is gone.
TESTED_ALONE = {"saltutil.revoke_auth"}
# Salt has neither. They serve only plugins, whose tests cover them.
FOR_PLUGINS = {"cp.get_argument_str", "cp.write_output"}
KEYWORD_ONLY = {f"pillar.{name}" for name in ("item", "items", "data", "ls", "obfuscate")}
KEYWORD_ONLY |= {"match.ifelse"}
PLACED = {f"cp.{name}" for name in ("get_file", "get_dir", "get_url", "get_template")}
PLACED |= {f"cp.{name}" for name in ("push", "push_dir", "recv", "recv_chunked")}


def manual(heading):
    """The rows of the table under a heading of docs/reference/builtins.md, as lists of cells."""
    section = (
        (ROOT / "docs/reference/builtins.md")
        .read_text()
        .split(f"## {heading}\n")[1]
        .split("\n## ")[0]
    )
    return [row.split(" | ") for row in re.findall(r"(?m)^\| (.*) \|$", section)][1:]


def master_in(directory):
    root = directory / "master"
    return Master(
        root,
        # With this the master publishes a job even if it expects nobody to match.
        order_masters=True,
        job_cache=False,
        file_recv=True,
        file_roots={"base": [str(root / "states")], "dev": [str(root / "dev")]},
        nodegroups={
            "edges": "G@roles:edge",
            "spines": "G@roles:spine",
            "nested": "N@edges or N@spines",
        },
    )


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Plays a script when it is first asked for: gives its outcomes, and both proxies' argspecs."""
    directory = tmp_path_factory.mktemp("differential")

    def once(master, directory, name):
        with Pair(master, directory, name, SCRIPTS[name]).running() as pair:
            return pair.play(), name == "test" and pair.ask("sys.argspec", "*")

    @functools.cache
    def attempt(name, again):
        try:
            if not again:
                return once(master, directory, name)
            other = tmp_path_factory.mktemp("differential")
            with master_in(other) as second:
                return once(second, other, name)
        except Exception as error:
            return error

    def play(name, again=False):
        # A failure is remembered too, or each of the script's cases would wait for it anew.
        if isinstance(result := attempt(name, again), Exception):
            pytest.fail(f"{name}.yaml could not be played: {result!r}", pytrace=False)
        return result

    with master_in(directory) as master:
        yield play


@pytest.fixture(scope="module")
def argspecs(played):
    """Of the stock proxy and of proxyhost."""
    return [
        {name: spec for name, spec in specs.items() if name.split(".")[0] in WHOLE.split()}
        for specs in played("test")[1]
    ]


@pytest.mark.parametrize(("name", "index"), CASES)
def test_case(played, name, index):
    case = SCRIPTS[name]["cases"][index]
    stock, ours = played(name)[0][index]
    if case.background or not case.answers:
        assert (stock, ours) == (None, None)
        return
    assert stock and ours
    if not case.differs:
        if exact(ours) != exact(stock):
            # A job can overtake Salt's own reload. So Salt gets a second try; proxyhost does not.
            stock, _ = played(name, again=True)[0][index]
        assert exact(ours) == exact(stock)
        return
    assert exact(ours) != exact(stock), "this is no longer a difference"
    if case.same:
        for outcome in (stock, ours):
            whole = outcome["return"]
            assert all(part in whole for part in case.same)
            outcome["return"] = isinstance(whole, dict) and [whole[key] for key in case.same]
        assert exact(ours) == exact(stock)
    elif case.differs == "An exception":
        assert stock["return"].startswith(RAISED + "Traceback")
        assert exact(ours) == exact(stock | {"return": RAISED + stock["return"].splitlines()[-1]})
    else:
        assert exact(ours) == exact(stock | case.ours)


def test_signatures_are_salts(argspecs):
    stock, ours = argspecs
    # The exceptions have cases of their own.
    for name in ours.keys() - FOR_PLUGINS - KEYWORD_ONLY - {"pillar.get", "pillar.fetch"}:
        spec = ours[name]
        if name in PLACED:
            assert (spec["args"][-1], spec["defaults"][-1]) == ("on_proxy", None)
            spec = spec | {"args": spec["args"][:-1], "defaults": spec["defaults"][:-1] or None}
        assert {name: exact(spec)} == {name: exact(stock[name])}


def test_the_manual_says_what_is_left_out(argspecs):
    stock, ours = argspecs
    rows = [[cell.strip("`") for cell in row] for row in manual("Left out")]
    rows = [row for row in rows if row[0] in WHOLE.split()]
    listed = {f"{module}.{name}" for module, names, _ in rows for name in names.split()}
    assert stock.keys() - ours.keys() == listed


def test_every_function_has_a_case(argspecs):
    cases = [case for script in SCRIPTS.values() for case in script["cases"]]
    called = {case.fun for case in cases if isinstance(case.fun, str)}
    assert argspecs[1].keys() - called == TESTED_ALONE | FOR_PLUGINS


def test_every_difference_is_in_the_manual():
    subjects = [row[0] for row in manual("Differences from salt-proxy")]
    for script in SCRIPTS.values():
        for differs in {case.differs for case in script["cases"]} - {None}:
            assert any(differs in subject for subject in subjects), differs
