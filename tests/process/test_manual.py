"""The manual's links lead somewhere, and the README lists every page."""

import functools
import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from harness.util import ROOT

README = ROOT / "README.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    """A page without its blocks of code, in which `#` starts no heading."""
    return re.sub(r"(?ms)^ *(`{3,}).*?^ *\1$", "", page.read_text())


def links(text):
    """The targets of links and images, inline or defined on a line of their own."""
    text = re.sub(r"(`+).+?\1", "code", text)
    return re.findall(r"\]\(([^)\s]+)", text) + re.findall(r"(?m)^\[[^\]]+\]: +(\S+)", text)


@functools.cache
def anchors(page):
    """As GitHub makes them, which numbers the repeats of a heading."""
    found, seen = set(), Counter()
    for heading in re.findall(r"(?m)^#+ +(.*)", prose(page)):
        words = re.sub(r"\]\([^)]*\)", "", heading).strip().lower()
        slug = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1
    return found


def dead_links(page):
    dead = []
    for link in links(prose(page)):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = (page.parent / unquote(url.path)).resolve() if url.path else page
        names_a_heading = url.fragment and target.suffix == ".md"
        if not target.exists() or (names_a_heading and url.fragment not in anchors(target)):
            dead.append(link)
    return dead


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    assert dead_links(page) == []


def test_the_readmes_table_lists_every_page():
    manual = prose(README).split("\n## Manual\n")[1]
    rows = "\n".join(line for line in manual.splitlines() if line.startswith("|"))
    listed = {ROOT / link for link in links(rows)}
    assert [page for page in PAGES if page != README and page not in listed] == []


def test_a_dead_link_is_found_and_code_is_passed_over(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `net.cli` function\n## Limits\n## Limits\n"
        "```sh\n# Comment\n[a](in-a-block.md)\n```\n"
        "[a](#the-netcli-function) [b](page.md#limits-1) [c](https://example.net) `[d](code.md)`\n"
        "[`e`](gone.md) [f](#comment) ![g](gone.svg) [h](page.md#limits-2)\n"
    )
    assert dead_links(page) == ["gone.md", "#comment", "gone.svg", "page.md#limits-2"]
