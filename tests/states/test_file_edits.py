"""The states that edit, link, copy and move files, on the proxy's machine and over OpenSSH."""

import os
import random
import shutil

import pytest
from harness import edits
from harness.life import DUMMY
from harness.site import Site
from harness.sshd import Sshd, require_isolation

FLEET = [f"sw{number}" for number in range(12)]


def site_in(directory, devices):
    pillar = directory / "pillar"
    pillar.mkdir()
    (pillar / "top.sls").write_text("base: {'*': [all]}")
    (pillar / "all.sls").write_text(str(edits.SCRIPT["pillar"]))
    site = Site(directory, devices, pillar_roots={"base": [str(pillar)]})
    for name, text in edits.SCRIPT["files"].items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return site


def play(site, device, root, **place):
    """The files at the start, and then the results and files of a dry run and two real ones."""
    edits.prepare(root)
    runs = [(None, edits.snapshot(root))]
    for test in (True, False, False):
        results = site.apply(device, edits.sls(root, **place), f"test={test}")
        assert isinstance(results, dict), results
        kept = {id_: (it["result"], it["comment"], it["changes"]) for id_, it in results.items()}
        runs.append((kept, edits.snapshot(root)))
    shutil.rmtree(root)
    return runs


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with site_in(tmp_path_factory.mktemp("edits"), dict.fromkeys(FLEET, DUMMY)) as site:
        yield site.wait_ready()


@pytest.fixture(scope="module")
def played(site):
    return play(site, "sw0", site.dir / "files")


@edits.each_case
def test_case(played, index):
    case, id_ = edits.CASES[index], f"case-{index}"
    start, after_dry, after, after_again = (files[index] for _, files in played)
    (result, comment, _), (_, _, repeated) = played[2][0][id_], played[3][0][id_]
    assert after_dry == start and after_again == after
    assert not [path for path in after if ".proxyhost" in path]
    if "fails" in case:
        assert result is False and case["fails"] in comment
        assert after == start
        return
    assert result is True, comment
    assert played[1][0][id_][0] is (True if after == start else None)
    assert bool(repeated) == case.get("repeats", False)
    for path, data in edits.contents(case["after"]).items():
        assert path not in after if data is None else after[path][1] == data


def test_an_edit_and_its_backup_keep_the_owner_and_mode(site, tmp_path):
    file = tmp_path / "f"
    file.write_text("a\n")
    owner = 4242 if os.geteuid() == 0 else os.geteuid()
    os.chown(file, owner, -1)
    file.chmod(0o4750)
    site.call("sw0", "file.replace", file, "a", "b")
    for path, text in [(file, "b\n"), (tmp_path / "f.bak", "a\n")]:
        stat = path.stat()
        assert (path.read_text(), stat.st_uid, stat.st_mode & 0o7777) == (text, owner, 0o4750)


def test_a_program_that_has_the_file_open_loses_no_line_to_an_append(site, tmp_path):
    with (tmp_path / "log").open("a", buffering=1) as log:
        log.write("before\n")
        site.apply("sw0", f"{tmp_path}/log: {{file.append: [text: ours]}}")
        log.write("after\n")
    assert (tmp_path / "log").read_text() == "before\nours\nafter\n"


def test_the_function_symlink_does_not_replace_its_own_target(site, tmp_path):
    (tmp_path / "f").write_text("a")
    answer = site.call("sw0", "file.symlink", "f", tmp_path / "f", "force=True")["sw0"]
    assert "no link can replace it" in answer
    assert (tmp_path / "f").read_text() == "a"


@pytest.mark.parametrize(
    ("of_file", "of_tree"),
    [
        ("require_in: [file: tree]", "order: last"),
        ("parallel: True", "parallel: True, require: [own]"),
    ],
)
def test_clean_spares_a_required_file(site, tmp_path, of_file, of_tree):
    (tmp_path / "stray").touch()
    cleaning = f"name: {tmp_path}, source: 'salt://tree/sub', clean: True"
    site.apply(
        "sw0",
        f"own: {{file.managed: [name: {tmp_path}/own, contents: a, {of_file}]}}\n"
        f"tree: {{file.recurse: [{cleaning}, {of_tree}]}}",
    )
    assert sorted(os.listdir(tmp_path)) == ["b.conf", "own"]


def test_a_fault_at_one_path_hides_no_change_at_another(site, tmp_path):
    (tmp_path / "stray").touch()
    # The value is wrong only for `file.managed`, which gets it for each file.
    arguments = "source: 'salt://tree', clean: True, show_changes: perhaps"
    (result,) = site.apply("sw0", f"{tmp_path}: {{file.recurse: [{arguments}]}}").values()
    assert result["result"] is False and "show_changes" in result["comment"]
    assert result["changes"]["removed"] == [f"{tmp_path}/stray"]


def test_devices_that_edit_one_file_lose_no_line(site, tmp_path):
    text = f"{tmp_path}/hosts: {{file.append: [text: '{{{{ grains.id }}}}']}}"
    (site.roots / "shared.sls").write_text(text)
    site.call("*", "state.apply", "shared")
    assert sorted((tmp_path / "hosts").read_text().split()) == sorted(FLEET)


@pytest.mark.slow
def test_a_device_gets_the_same_results_and_files(tmp_path):
    require_isolation()
    with (
        Sshd() as server,
        site_in(tmp_path, {"box": server.settings(sudo=True), "dummy": DUMMY}) as site,
    ):
        site.wait_ready()
        on_device = play(site, "box", tmp_path / "files", on_proxy=False)
        on_proxy = play(site, "dummy", tmp_path / "files")
    for (results, files), (expected_results, expected) in zip(on_device, on_proxy, strict=True):
        assert (results, files) == (expected_results, expected)


def test_a_long_text_is_appended_once(site, tmp_path):
    text = "".join(f"permit 192.0.2.{number % 256} {number}\n" for number in range(20_000))
    (site.roots / "long.txt").write_text(text)
    for _ in range(2):
        site.apply("sw0", f"{tmp_path}/f: {{file.append: [source: 'salt://long.txt']}}")
    assert (tmp_path / "f").read_text() == text


def test_an_edit_keeps_any_other_bytes(site, tmp_path):
    pieces = [b"a", b"\n", b"\r\n", b"\r", b"\xff", b"\xc3", "é\ufeff\U0010fe41".encode()]
    generator, expected, states = random.Random(3), {}, []
    for number in range(40):
        head, tail = (b"".join(generator.choices(pieces, k=4)) for _ in range(2))
        file = tmp_path / str(number)
        file.write_bytes(head + b"old" + tail)
        expected[file] = head + b"new" + tail
        states.append(f"{file}: {{file.replace: [pattern: old, repl: new]}}")
    site.apply("sw0", "\n".join(states))
    assert {file: file.read_bytes() for file in expected} == expected
