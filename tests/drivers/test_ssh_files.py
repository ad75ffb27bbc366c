"""`file` states and functions on real OpenSSH, beside the same ones on the proxy's machine."""

import hashlib
import json
import os
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness.life import DUMMY
from harness.site import Site, by_id
from harness.sshd import PASSWORD, USER, Sshd, require_isolation
from harness.util import wait_for

ODD = "-a b'c\"d $(e) *\\\n"

# Each step is applied as a dry run and then twice for real. `D` stands for a folder.
STEPS = [
    {
        "D/deep/er/a": {"file.managed": {"contents": "one\ntwo", "makedirs": True, "mode": "0640"}},
        f"D/{ODD}": {"file.managed": {"source": "salt://blob"}},
        "D/empty": {"file.managed": {}},
        "D/owned": {"file.managed": {"contents": "x", "user": 4242, "group": "root", "mode": 4750}},
        "D/no/parent": {"file.managed": {"contents": "x"}},
        "D/nobody's": {"file.managed": {"user": "nosuch"}},
        "D/checked": {"file.managed": {"contents": "y", "check_cmd": "grep -q y"}},
        "D/rejected": {"file.managed": {"contents": "x", "check_cmd": "grep -q y", "tmp_dir": "D"}},
        "D/link": {"file.managed": {"contents": "through"}},
        "D/dangling": {"file.managed": {"contents": "x", "follow_symlinks": False}},
    },
    {
        "D/deep/er/a": {"file.managed": {"contents": "one\n2"}},
        "D/owned": {"file.managed": {"contents": "y"}},
        "D/empty": {"file.managed": {"contents": "x", "replace": False, "mode": 400}},
        "D/copy": {"file.managed": {"source": ["D/nosuch", f"D/{ODD}"], "creates": "D/copy"}},
        "D/deep": {
            "file.directory": {
                "user": 4242,
                "dir_mode": 750,
                "file_mode": 600,
                "recurse": ["user", "mode"],
            }
        },
        "D/checked": {"file.directory": {"backupname": "D/checked.old"}},
        "D/x/y/": {"file.directory": {"makedirs": True, "mode": 2770}},
        "D/real": {"file.directory": {}},
        "D/link": {"file.replace": {"pattern": "through$", "repl": "edited"}},
        "D/to-folder": {"file.symlink": {"target": "x", "user": 4242}},
    },
    {
        "D/x/y": {"file.directory": {"mode": 700}},
        "D/to-folder/": {"file.absent": {}},
        "D/deep/er": {"file.absent": {}},
        f"D/{ODD}": {"file.absent": {"onlyif": [{"fun": "file.file_exists", "path": f"D/{ODD}"}]}},
        "D/x": {"file.exists": {}},
        "D/copy": {"file.missing": {}},
        "relative": {"file.absent": {}},
    },
]


@pytest.fixture(scope="module")
def server():
    require_isolation()
    with Sshd(etc={"only-here": "the device's own\n"}) as server:
        yield server


@pytest.fixture(scope="module")
def site(server, tmp_path_factory):
    devices = {"root": server.settings(sudo=True), "user": server.settings(), "dummy": DUMMY}
    devices |= {"to-device": server.settings(), "to-proxy": server.settings()}
    host = Site(tmp_path_factory.mktemp("files"), devices)
    for device, on_proxy in [("to-device", False), ("to-proxy", True)]:
        (host.config_dir / "proxy.d" / device).mkdir(parents=True)
        option = f"file_states_on_proxy: {on_proxy}\n"
        (host.config_dir / "proxy.d" / device / "files.conf").write_text(option)
    with host:
        yield host.wait_ready()


def single(site, device, fun, name, **arguments):
    words = [f"{key}={json.dumps(value)}" for key, value in arguments.items()]
    (result,) = by_id(site.call(device, "state.single", fun, name, *words)[device]).values()
    return result


def tree(folder):
    def describe(path):
        stat = path.lstat()
        holds = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return stat.st_mode, stat.st_uid, stat.st_gid, holds

    return {str(path.relative_to(folder)): describe(path) for path in folder.rglob("*")}


def test_states_give_the_same_results_and_files_in_both_places(site, tmp_path):
    (site.roots / "blob").write_bytes(bytes(range(256)))

    def play(device, **place):
        folder = tmp_path / "files"
        (folder / "deep").mkdir(parents=True)
        (folder / "real").write_text("old\n")
        (folder / "deep" / os.fsdecode(b"caf\xe9\n")).touch()
        for link, target in [("link", "real"), ("dangling", "nosuch"), ("to-folder", "deep")]:
            (folder / link).symlink_to(target)
        record = []
        for step in STEPS:
            states = {
                name: {fun: [{key: value} for key, value in (arguments | place).items()]}
                for name, state in step.items()
                for fun, arguments in state.items()
            }
            text = json.dumps(states).replace('"D', f'"{folder}')
            for test in ("test=True", "test=False", "test=False"):
                results = site.apply(device, f"#!json\n{text}", test)
                kept = {
                    id_: (it["result"], it["comment"], it["changes"]) for id_, it in results.items()
                }
                record += [kept, tree(folder)]
        shutil.rmtree(folder)
        return record

    on_device, on_proxy = play("root", on_proxy=False), play("dummy")
    for ours, expected in zip(on_device, on_proxy, strict=True):
        assert ours == expected
    files = on_device[3]
    assert files[ODD][3] == bytes(range(256))
    assert files["owned"] == (0o104750, 4242, 0, b"x\n")
    assert files["real"][3] == b"through\n" and "rejected" not in files
    assert not [name for name in on_device[-1] if "proxyhost" in name]


@pytest.mark.parametrize("fun", ["managed", "directory", "absent", "exists", "missing"])
def test_a_state_that_does_not_say_where_is_refused(site, tmp_path, fun):
    own = tmp_path / "own"
    own.write_text("kept")
    for test in (True, False):
        result = single(site, "root", f"file.{fun}", own, unless="true", test=test)
        assert result["result"] is False
        for remedy in ("on_proxy: True", "on_proxy: False", "file_states_on_proxy"):
            assert remedy in result["comment"]
    assert own.read_text() == "kept"


@pytest.mark.parametrize(
    ("device", "said", "on_device"),
    [
        ("user", {"on_proxy": False}, True),
        ("user", {"on_proxy": True}, False),
        ("to-device", {}, True),
        ("to-device", {"on_proxy": True}, False),
        ("to-proxy", {}, False),
        ("to-proxy", {"on_proxy": False}, True),
        ("dummy", {}, False),
    ],
)
def test_the_state_and_else_the_option_says_where(site, device, said, on_device):
    path = "/etc/only-here"
    assert single(site, device, "file.exists", path, **said)["result"] is on_device
    for check in ({"creates": path}, {"unless": [{"fun": "file.file_exists", "path": path}]}):
        assert (
            single(site, device, "file.exists", "/nosuch", **check, **said)["result"] is on_device
        )
    words = [f"{key}={value}" for key, value in said.items()]
    assert site.call(device, "file.file_exists", path, *words)[device] is on_device


def test_what_cannot_mean_one_place_is_refused(site, server, tmp_path):
    def complaint(device, fun, name, **arguments):
        result = single(site, device, fun, name, **arguments)
        assert result["result"] is False
        return result["comment"]

    own, theirs = tmp_path / "own", server.home / "theirs"
    own.write_text("kept")
    assert "driver offers none" in complaint("dummy", "file.absent", own, on_proxy=False)
    assert "on_proxy" in complaint("user", "file.absent", own, on_proxy="maybe")
    assert "'on_proxy' is empty" in complaint("root", "file.absent", own, on_proxy="")
    assert "'on_proxy' is empty" in site.call("root", "file.remove", own, "on_proxy=")["root"]
    assert "Permission denied" in complaint("user", "file.absent", own, on_proxy=False)
    assert "check_cmd" in complaint("to-proxy", "file.managed", own, contents="x", check_cmd="ls")
    assert "on the device" in complaint("to-device", "file.managed", theirs, source="/etc/nosuch")
    template = {"source": "/etc/only-here", "template": "jinja"}
    assert "a template would run" in complaint("to-device", "file.managed", theirs, **template)
    condition = [{"fun": "file.file_exists", "path": "/etc/only-here"}]
    assert "on_proxy" in complaint("user", "cmd.run", "id", unless=condition)
    assert "on_proxy" in str(
        site.call("to-device", "state.single", "file.absent", own, "onproxy=True")
    )
    changes = [("remove",), ("write", "x"), ("append", "x"), ("touch",), ("mkdir",), ("makedirs",)]
    changes += [("set_mode", "600"), ("copy", f"{own}2"), ("rename", f"{own}2")]
    for fun, *rest in changes:
        assert "on_proxy: False" in site.call("root", f"file.{fun}", own, *rest)["root"]
    assert os.listdir(tmp_path) == ["own"] and own.read_text() == "kept" and not theirs.exists()


def test_cp_is_not_taken_for_a_copy_to_the_device(site, tmp_path):
    (site.roots / "conf").mkdir()
    (site.roots / "conf/a").write_text("new")
    own = tmp_path / "own"
    jobs = [(fun, "salt://conf/a", own) for fun in ("get_file", "get_url", "get_template")]
    jobs += [("get_dir", "salt://conf", own), ("recv", "{a: new}", own), ("push", own)]
    for fun, *args in [*jobs, ("recv_chunked", own, "bmV3"), ("push_dir", tmp_path)]:
        for device in ("user", "to-device"):
            assert "on_proxy=True" in site.call(device, f"cp.{fun}", *args)[device]
    assert not own.exists()
    for device, *said in [("user", "on_proxy=True"), ("to-proxy",), ("dummy",)]:
        assert site.call(device, "cp.get_file", "salt://conf/a", own, *said)[device] == str(own)


def test_sudo_and_the_devices_own_accounts(site, server):
    wanted = {"contents": PASSWORD, "user": USER, "group": USER, "on_proxy": False}
    refused = single(site, "user", "file.managed", "/etc/new", **wanted)
    assert refused["result"] is False and "Permission denied" in refused["comment"]
    assert single(site, "root", "file.managed", "/etc/new", **wanted)["changes"]["user"] == USER
    assert single(site, "root", "file.managed", "/etc/new", **wanted)["changes"] == {}
    assert site.call("root", "cmd.run", "stat -c %U:%G /etc/new")["root"] == f"{USER}:{USER}"
    assert not Path("/etc/new").exists()
    assert single(site, "to-device", "file.managed", "~/mine")["name"] == f"{server.home}/mine"


def test_a_large_file_arrives_whole_with_a_private_backup(site, server):
    contents, target = random.Random(4).randbytes(5_000_000), server.home / "image"
    (site.roots / "image").write_bytes(contents)
    assert single(site, "to-device", "file.managed", target, source="salt://image")["result"]
    assert target.read_bytes() == contents
    digest = site.call("to-device", "file.get_hash", target)["to-device"]
    assert digest == hashlib.sha256(contents).hexdigest()
    with target.open("rb") as reader:
        assert single(site, "to-device", "file.managed", target, contents="x", backup="minion")[
            "result"
        ]
        assert reader.read() == contents
    (backup,) = site.dir.glob(f"**/file_backup/devices/to-device{target}_*")
    assert (backup.read_bytes(), backup.stat().st_mode & 0o777) == (contents, 0o600)


def test_contents_are_in_no_command_line_and_a_failed_write_leaves_nothing(site, server):
    target, log = server.home / "kept", server.home / "argv"
    assert single(site, "to-device", "file.managed", target, contents="old")["result"]
    # This sees the command line of the script that writes, and then loses some of its input.
    cat = server.install("cat", f"#!/bin/sh\n/bin/cat /proc/$PPID/cmdline >>{log}\nhead -c 2\n")
    try:
        result = single(site, "to-device", "file.managed", target, contents="s3cret-text")
    finally:
        cat.unlink()
    assert result["result"] is False and "did not arrive whole" in result["comment"]
    assert str(target) in log.read_text() and "s3cret" not in log.read_text()
    assert target.read_text() == "old\n" and not list(server.home.glob(".proxyhost*"))


@pytest.mark.parametrize("size", [1000, 7_000_000])
def test_a_killed_write_leaves_nothing(site, server, size):
    target, began = server.home / f"killed-{size}", server.home / f"began-{size}"
    (site.roots / "killed").write_bytes(b"x" * size)
    # This stores what it is given, and then waits.
    script = f"/bin/cat; [ -s new ] || exit 0; touch {began}"
    cat = server.install("cat", f"#!/bin/sh\n{script}\nwhile [ -e {began} ]; do sleep 0.1; done\n")
    try:
        with ThreadPoolExecutor() as pool:
            words = ["file.managed", target, "source=salt://killed"]
            pool.submit(site.call, "to-device", "state.single", *words)
            wait_for(began.exists)
            assert list(server.home.glob(".proxyhost*"))
            site.call("to-device", "saltutil.kill_all_jobs")
    finally:
        cat.unlink()
        began.unlink(missing_ok=True)
    wait_for(lambda: not list(server.home.glob(".proxyhost*")))
    assert not target.exists() or target.stat().st_size == size


def test_a_write_removes_only_abandoned_drafts(site, tmp_path):
    for name in ("oldone", "in-use", "theirs"):
        (tmp_path / f".proxyhost-{name}").mkdir()
        (tmp_path / f".proxyhost-{name}/new").touch()
    for name in ("oldone", "theirs"):
        os.utime(tmp_path / f".proxyhost-{name}/new", (1, 1))
    os.chown(tmp_path / ".proxyhost-theirs", 4242, 4242)
    assert single(site, "root", "file.managed", tmp_path / "a", on_proxy=False)["result"]
    assert sorted(os.listdir(tmp_path)) == [".proxyhost-in-use", ".proxyhost-theirs", "a"]


def test_a_conditions_command_asks_the_device_and_its_function_the_states_place(site, tmp_path):
    def runs(condition):
        made = single(site, "user", "file.directory", tmp_path / "a", **where, onlyif=[condition])
        return bool(made["changes"])

    where = {"on_proxy": True, "test": True}
    assert runs("test -f /etc/only-here")
    assert not runs({"fun": "file.file_exists", "path": "/etc/only-here"})


def test_functions_give_the_same_in_both_places(site, tmp_path):
    calls = """
        write(f, 'a', 1), append(f, 'b'), read(f), set_mode(f, '0640'), get_mode(f), get_user(f),
        get_group(f), get_hash(f, 'md5'), stats(f).size, stats(f).target, mkdir(f ~ 'd'),
        makedirs(f ~ 'd/e/f'), readdir(f ~ 'd'), copy(f, f ~ '2'), rename(f ~ '2', f ~ '3'),
        touch(f ~ '4'), get_diff(f ~ '3', f ~ '4'), is_link(f), directory_exists(f),
        remove(f ~ 'd'), remove(f ~ 'd'), file_exists(f ~ '/x'), file_exists('')
    """
    calls = re.sub(r"(\w+)\(([^)]*)\)", r"salt['file.\1'](\2, on_proxy=on_proxy)", calls)

    def play(on_proxy):
        (tmp_path / "files").mkdir()
        text = f"""{{% set f, on_proxy = '{tmp_path}/files/a b', {on_proxy} %}}
a: {{test.show_notification: [text: {{{{ [{calls}] | json | json }}}}]}}"""
        results, files = site.apply("root", text), tree(tmp_path / "files")
        shutil.rmtree(tmp_path / "files")
        return json.loads(results["a"]["comment"]), files

    on_device = play(False)
    assert on_device == play(True)
    assert on_device[0][2:6] == ["a\n1\nb\n", "0640", "0640", "root"]


@pytest.mark.parametrize("held", [b"caf\xc3\xa9 \n\n", b"caf\xe9\n"], ids=["utf-8", "latin-1"])
def test_the_documented_backup_is_exact_or_refused(site, tmp_path, held):
    (tmp_path / "conf").write_bytes(held)
    contents = f"salt['file.read']('{tmp_path}/conf', on_proxy=False) | json"
    text = f"{tmp_path}/copy: {{file.managed: [on_proxy: True, contents: {{{{ {contents} }}}}]}}"
    results = site.apply("root", text)
    if b"\xe9" in held:
        assert "UTF-8" in results[0] and not (tmp_path / "copy").exists()
    else:
        assert (tmp_path / "copy").read_bytes() == held


def test_a_changed_file_on_the_device_wakes_its_watcher(site, server):
    text = f"""
        {server.home}/app.conf: {{file.managed: [contents: "{{{{ grains.id }}}}"]}}
        cat app.conf: {{cmd.wait: [watch: [file: {server.home}/app.conf]]}}
    """
    assert site.apply("to-device", text)["cat app.conf"]["changes"]["stdout"] == "to-device"
    assert site.apply("to-device", text)["cat app.conf"]["changes"] == {}
