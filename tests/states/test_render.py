"""Templates come out of a stock salt-proxy and of proxyhost alike."""

import re

import pytest
import yaml
from harness.differential import Case, Pair
from harness.util import ROOT

pytestmark = pytest.mark.slow

SCRIPT = yaml.safe_load((ROOT / "tests/states/render.yaml").read_text())
GROUPS = ("templates", "errors", "jobs")


def case_of(group, entry):
    if group == "jobs":
        return Case.read(entry)
    return Case(entry, "slsutil.renderer", kwarg={"string": entry, "default_renderer": "jinja"})


def each(group):
    return pytest.mark.parametrize("index", range(len(SCRIPT[group])))


@pytest.fixture(scope="module")
def pair(master, tmp_path_factory):
    cases = [case_of(group, entry) for group in GROUPS for entry in SCRIPT[group]]
    script = SCRIPT | {"cases": cases}
    with Pair(master, tmp_path_factory.mktemp("render"), "render", script).running() as running:
        yield running


@pytest.fixture(scope="module")
def played(pair):
    """`{group: [(entry, stock, ours)]}`."""
    outcomes = iter(pair.play())
    return {group: [(entry, *next(outcomes)) for entry in SCRIPT[group]] for group in GROUPS}


@each("templates")
def test_template(played, index):
    template, stock, ours = played["templates"][index]
    assert stock["success"], stock["return"].rsplit("SaltRenderError")[-1][:300]
    assert ours["return"] == stock["return"], template


@each("errors")
def test_error(played, index):
    template, stock, ours = played["errors"][index]
    assert not stock["success"] and not ours["success"]
    # Salt's return is a traceback, which ends with the error.
    said = stock["return"].rsplit("SaltRenderError: ", 1)[1]
    message, line = re.match(r"(?s)([^\n]*?)(?:\nTraceback.*)?; line (\d+)\n", said).groups()
    assert f"{message}; line {line} of <string>\n" in ours["return"], template


@each("jobs")
def test_job(played, index):
    job, stock, ours = played["jobs"][index]
    assert stock["retcode"] == 0, stock["return"]
    assert ours == stock, job


def test_an_error_in_an_included_file_names_that_file(pair):
    _, ours = pair.ask("slsutil.render_template", "a {% include 'tpl/broken.jinja' %}")
    assert ours.endswith(
        "Jinja variable 'nothing' is undefined; line 2 of tpl/broken.jinja\n\n"
        "---\nfine\n{{ nothing }}    <======================\n---"
    )


def test_a_later_job_sees_a_changed_file(pair, master):
    for text in ("one", "two"):
        (master.file_roots / "tpl/changing.jinja").write_text(text)
        assert (
            pair.ask("slsutil.render_template", "a {% include 'tpl/changing.jinja' %}")[1]
            == f"a {text}"
        )
