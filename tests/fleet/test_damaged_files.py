"""A saved file that is damaged is named and left as it is, and its device stays up."""

import os

import pytest
import yaml
from harness.host import Host

DUMMY = {"proxytype": "dummy"}
SAVES = {
    "grains": ["grains.setval", "row", "1"],
    "_schedule.conf": ["schedule.add", "new", "function=test.ping", "hours=1"],
    "beacons.conf": ["beacons.save"],
}


def make_huge(path):
    with path.open("wb") as file:
        file.truncate(1 << 32)


DAMAGES = {
    "not-text": lambda path: path.write_bytes(b"a: [z\xc3"),
    "cut": lambda path: path.write_text("a: {b: [1,"),
    "nuls": lambda path: path.write_bytes(bytes(4096)),
    "list": lambda path: path.write_text("- a\n"),
    "folder": lambda path: path.mkdir(),
    "pipe": os.mkfifo,
    "link": lambda path: path.symlink_to("gone"),
    "huge": make_huge,
}
WRONG_INSIDE = {
    "entries": "schedule: [a]\nbeacons: text\n",
    "names": "schedule: {a: {function: test.ping}}\nschedule_changed: 5\nbeacons_changed: {a: 1}\n",
}


def stamp(path):
    found = path.lstat()
    return found.st_ino, found.st_size, found.st_mtime_ns


def saved(host, id, name):
    path = host.config_dir / "proxy.d" / id / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    directory = tmp_path_factory.mktemp("damaged")
    ids = ["sound", "mended", *DAMAGES, *WRONG_INSIDE]
    host = Host(directory, config={}, inventory=dict.fromkeys(ids, DUMMY))
    for name in SAVES:
        for id, damage in DAMAGES.items():
            damage(saved(host, id, name))
        DAMAGES["cut"](saved(host, "mended", name))
    for id, text in WRONG_INSIDE.items():
        saved(host, id, "_schedule.conf").write_text(text)
        saved(host, id, "beacons.conf").write_text(text)
    with host:
        yield host.wait_ready(*ids)


@pytest.mark.parametrize("name", SAVES)
def test_the_file_is_named_and_never_written_over(host, name):
    ids = [*DAMAGES, *(WRONG_INSIDE if name != "grains" else [])]
    before = {id: stamp(saved(host, id, name)) for id in ids}
    said = host.call(",".join(ids), *SAVES[name], flags=["-L"])
    for id in ids:
        path = saved(host, id, name)
        assert f"{path}: " in host.log() and f"{path}: " in str(said[id])
        assert stamp(path) == before[id]


def test_every_device_answers(host):
    assert host.call("*", "test.ping") == dict.fromkeys(host.status(), True)


def test_damaged_caches_are_named_and_hold_no_device_up(master, tmp_path):
    config = {
        "minion_pillar_cache": True,
        "cachedir": str(tmp_path / "cache"),
        "append_minionid_config_dirs": [],
    }
    damages = {f"cache-{name}": DAMAGES[name] for name in ("nuls", "folder", "pipe", "huge")}
    paths = []
    for id, damage in damages.items():
        for what in ("grains", "pillar"):
            paths.append(tmp_path / "cache/proxyhost" / what / id)
            paths[-1].parent.mkdir(parents=True, exist_ok=True)
            damage(paths[-1])
    inventory = dict.fromkeys(damages, DUMMY)
    with Host(tmp_path, master=master, config=config, inventory=inventory) as host:
        host.wait_ready(*damages)
        for path in paths:
            assert f"Ignoring the cache file {path}: " in host.log()


def test_a_device_without_its_saved_grains_is_not_targeted_by_grains(host):
    matched = host.call("os:proxy", "test.ping", flags=["-G"])
    assert {id for id, answer in matched.items() if answer is True} == {"sound", *WRONG_INSIDE}
    assert str(saved(host, "cut", "grains")) in host.status()["cut"]["error"]


def test_a_schedule_that_was_mended_is_not_lost_at_the_next_save(host):
    path = saved(host, "mended", "_schedule.conf")
    path.write_text("schedule: {old: {function: test.ping, hours: 1}}\n")
    assert host.call("mended", *SAVES[path.name])["mended"]["result"] is True
    assert {"old", "new"} <= yaml.safe_load(path.read_text())["schedule"].keys()


def test_a_full_schedule_refuses_another_job_and_is_purged_whole(host):
    path = saved(host, "sound", "_schedule.conf")
    jobs = {f"job{n}": {"function": "test.ping", "hours": 1} for n in range(1000)}
    path.write_text(yaml.safe_dump({"schedule": jobs}))
    host.call("sound", "schedule.reload")
    assert "at most 1000 jobs" in host.call("sound", *SAVES[path.name])["sound"]["comment"]
    assert host.call("sound", "schedule.purge")["sound"]["changes"].keys() == jobs.keys()
    assert yaml.safe_load(path.read_text())["schedule_changed"] == []
