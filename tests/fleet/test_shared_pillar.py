"""Devices share the work on common pillar and top files, yet each gets its own and every edit."""

import os

import pytest
from harness.lab import Lab
from harness.python import write

COUNT = 12
IDS = [f"d{number}-r" for number in range(COUNT)]
# Large enough to be kept between devices.
PADDING = "# " + "-" * 20_000 + "\n"
TOP = """base:
  '*': [common, 'extra.*']
  N@odd: [odd]
{% for n in range(12) %}
  d{{ n }}-r: [own.d{{ n }}]
  'd{{ n }}-*': [prefix{{ n % 2 }}]
  'G@rack:k{{ n }}': [rack{{ n % 3 }}]
{% endfor %}"""


def common(word):
    return PADDING + f"word: {word}\n" + "".join(f"key{n}: {n}\n" for n in range(200))


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory = tmp_path_factory.mktemp("shared")
    files = {"top.sls": PADDING + TOP, "common.sls": common("old"), "odd.sls": "odd: true"}
    files |= {f"own/d{n}.sls": f"key7: d{n}\nme: {{{{ grains.id }}}}" for n in range(COUNT)}
    files |= {f"{kind}{n}.sls": f"{kind}: {n}" for kind in ("prefix", "rack") for n in range(3)}
    write(directory / "pillar", files | {"extra/a.sls": "a: 1", "extras.sls": "wrong: 1"})
    devices = {id: {"proxytype": "dummy", "grains": {"rack": f"k{n}"}} for n, id in enumerate(IDS)}
    roots = {"base": [str(directory / "pillar")]}
    with Lab(directory, devices, pillar_roots=roots, nodegroups={"odd": IDS[1::2]}) as lab:
        yield lab.wait_ready()


def test_each_device_gets_its_own_entries_of_the_top_file(lab):
    keys = ["me", "key7", "key8", "prefix", "rack", "odd", "a", "wrong"]
    found = lab.call("*", "pillar.item", *keys)
    for n, id in enumerate(IDS):
        expected = [id, f"d{n}", 8, n % 2, n % 3, n % 2 == 1 or "", 1, ""]
        assert found[id] == dict(zip(keys, expected, strict=True))


def test_an_edit_that_keeps_the_size_and_the_time_is_seen_at_the_next_refresh(lab):
    path = lab.dir / "pillar/common.sls"
    for word in ["new", "wen"]:
        lab.call("*", "saltutil.refresh_pillar")
        before = path.stat()
        path.write_text(common(word))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        write(lab.dir / "pillar", {f"extra/{word}/init.sls": f"{word}: 1"})
        lab.call("*", "saltutil.refresh_pillar")
        expected = {"word": word, word: 1}
        assert lab.call("*", "pillar.item", "word", word) == dict.fromkeys(IDS, expected)


def test_each_device_gets_its_own_entries_of_the_state_top_file(lab):
    for name in ["first", "second"]:
        entries = (
            f"{{% for n in range(99) %}}\n  'd{{{{ n }}}}-*': [{name}{{{{ n }}}}]{{% endfor %}}"
        )
        write(lab.files, {"top.sls": "base:" + entries})
        expected = {id: {"base": [f"{name}{n}"]} for n, id in enumerate(IDS)}
        assert lab.call("*", "state.show_top") == expected


def test_a_compound_target_that_names_ids_reaches_just_those(lab):
    for target, expected in [
        ("d3-r or L@d1-r,gone", {"d1-r", "d3-r"}),
        ("N@odd and E@d1", {"d1-r", "d11-r"}),
        ("d2-r or G@rack:k4", {"d2-r", "d4-r"}),
    ]:
        assert set(lab.call(target, "test.true", flags=["-C"])) == expected
