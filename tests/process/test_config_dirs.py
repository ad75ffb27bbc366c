"""Each `-c` has its own hosts, plugins and saved state, and finds what earlier releases stored."""

import contextlib
import json
import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest
import yaml
from harness.guests import guest
from harness.host import binary, environment, proxyhost
from harness.process import Process
from harness.queue_file import record, write_queue
from harness.sshd import Sshd
from harness.util import wait_for

DUMMY = {"proxytype": "dummy"}
ONE = ("--proxytype", "dummy", "--proxyid", "core1")


class User:
    """One user's home, with any number of configs."""

    def __init__(self, directory, stack):
        self.dir, self.stack = directory, stack
        self.state = directory / ".local/state/proxyhost"

    def config(self, name, **options):
        (self.dir / name).mkdir(exist_ok=True)
        (self.dir / name / "proxy").write_text(yaml.safe_dump({"file_client": "local"} | options))

    def run(self, *words, env=None):
        return proxyhost(*words, home=self.dir, cwd=self.dir, env=env)

    def call(self, config, *words):
        done = self.run("call", "-c", config, "--out", "json", *words)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def spawn(self, config, *flags):
        command = [binary(), "run", "-c", config, *flags]
        log = self.dir / f"{config}.log"
        process = Process(command, log, env=environment(self.dir), cwd=self.dir)
        self.stack.callback(process.end)
        process.said = log.read_text
        return process

    def host(self, config, devices, id="devices", *flags):
        file = self.dir / config / f"{id}.json"
        file.write_text(json.dumps(devices))
        process = self.spawn(config, "--inventory", file, *flags)
        wait_for(lambda: "ready" in self.run("status", "-c", config).stdout, 120, process.said)
        return process

    def store(self, name, text):
        """Writes a file where earlier releases had it."""
        file = self.state / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file


@pytest.fixture
def user(tmp_path):
    with contextlib.ExitStack() as stack:
        yield User(tmp_path, stack)


@pytest.fixture(params=["user", "system"])
def common(request, user):
    """Options with which two configs have the same default folders."""
    return {"root_dir": str(user.dir / "root")} if request.param == "system" else {}


def test_two_configs_run_side_by_side_with_the_same_ids(user, common):
    for name in ("prod", "lab"):
        user.config(name, **common)
    user.host("prod", {"core1": DUMMY, "edge1": DUMMY})
    assert "no host of this user" in user.run("call", "-c", "lab", "*", "test.ping").stderr
    user.host("lab", {"core1": DUMMY})
    assert user.call("lab", "*", "test.ping") == {"core1": True}
    user.call("prod", "core1", "grains.setval", "rack", "7")
    assert user.call("lab", *ONE, "*", "grains.get", "rack") == {"core1": ""}
    assert user.call("prod", *ONE, "*", "grains.get", "rack") == {"core1": 7}
    for option in ("cachedir", "extension_modules", "saved_dir"):
        prod, lab = (user.call(name, "core1", "config.get", option) for name in ("prod", "lab"))
        assert prod != lab
    if common:
        salts = user.dir / "root/var/cache/salt/proxy/devices"
        assert user.call("prod", "core1", "config.get", "cachedir") == {"core1": str(salts)}


def test_configs_with_one_id_that_first_start_together_each_get_folders(user):
    names = ("prod", "lab", "edge")
    for name in names:
        user.config(name, root_dir=str(user.dir / "root"))
        (user.dir / name / "d.json").write_text(json.dumps({name: DUMMY}))
    hosts = {name: user.spawn(name, "--inventory", f"{name}/d.json") for name in names}
    for name, host in hosts.items():
        wait_for(lambda name=name: "ready" in user.run("status", "-c", name).stdout, 120, host.said)
    for option in ("cachedir", "extension_modules"):
        paths = {user.call(name, name, "config.get", option)[name]: name for name in names}
        assert len(paths) == len(names)
        (salts,) = (path for path in paths if path.endswith("/d"))
        assert Path(salts, "proxyhost.config").read_text() == str(user.dir / paths[salts])


@pytest.mark.parametrize("named", [[], ["cachedir"]], ids=str)
def test_synced_plugins_stay_with_their_config(user, common, named):
    (user.dir / "files/_modules").mkdir(parents=True)
    shutil.copy(guest("greeter"), user.dir / "files/_modules")
    user.config("prod", file_roots={"base": [str(user.dir / "files")]}, **common)
    own = {option: str(user.dir / "root" / option) for option in named}
    user.config("lab", clean_dynamic_modules=False, file_roots={"base": []}, **common, **own)
    user.call("prod", *ONE, "*", "saltutil.sync_all")
    assert "greeter" in user.call("prod", *ONE, "*", "sys.list_modules")["core1"]
    assert "greeter" not in user.call("lab", *ONE, "*", "sys.list_modules")["core1"]


def test_a_config_is_its_folder_by_any_name(user):
    user.config("prod")
    (user.dir / "link").symlink_to("prod")
    (user.dir / "empty").mkdir()
    user.host("prod", {"core1": DUMMY})
    for name in ("./prod/", "link", "empty/../prod", user.dir / "prod"):
        assert user.call(name, "*", "test.ping") == {"core1": True}
    assert user.run("status", env={"SALT_CONFIG_DIR": "link"}).returncode == 0
    for other in ("empty", "missing"):
        assert user.run("status", env={"SALT_CONFIG_DIR": other}).returncode == 1
    second = user.run("run", "-c", "link", "--inventory", "prod/devices.json")
    assert second.returncode == 1 and "already running" in second.stderr


def test_configs_that_name_one_sock_dir_do_not_reach_each_other(user):
    for name in ("prod", "lab"):
        user.config(name, sock_dir=str(user.dir / "sock"))
    user.host("prod", {"core1": DUMMY}, "prod")
    user.host("lab", {"test1": DUMMY}, "lab")
    assert (user.dir / "sock/control/prod.sock").is_socket()
    assert user.call("lab", "*", "test.ping") == {"test1": True}
    assert user.run("status", "-c", "lab", "--proxyid", "prod").returncode == 1
    second = user.run("run", "-c", "lab", "--inventory", "prod/prod.json")
    assert second.returncode == 1 and f"for -c {user.dir / 'prod'}" in second.stderr


def test_stored_state_is_kept_whichever_config_starts_first(user):
    for name in ("prod", "lab"):
        user.config(name)
    grains = user.store("devices/core1/grains", "rack: 7\n")
    user.call("lab", *ONE, "*", "grains.setval", "rack", "1")
    assert user.call("prod", *ONE, "*", "grains.get", "rack") == {"core1": 7}
    assert grains.read_text() == "rack: 7\n"
    # As a host of the earlier release would, if it were still running.
    grains.write_text("rack: 808\n")
    assert user.call("prod", *ONE, "*", "grains.get", "rack") == {"core1": 808}
    assert user.call("lab", *ONE, "*", "grains.get", "rack") == {"core1": 1}
    (own,) = user.state.glob("configs/prod-*/devices/core1/grains")
    own.unlink()
    assert user.call("prod", *ONE, "*", "grains.get", "rack") == {"core1": ""}


def test_a_stored_host_key_stays_pinned_for_every_config(user):
    with Sshd() as server:
        settings = server.settings()
        (user.dir / "ssh.json").write_text(json.dumps({"sw1": settings}))
        other_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43
        user.store("pki/known_hosts", f"[{settings['host']}]:{settings['port']} {other_key}\n")
        for name in ("lab", "prod"):
            user.config(name)
            said = user.call(name, "--inventory", "ssh.json", "*", "cmd.run", "true")["sw1"]
            assert "the host key has changed" in said


def test_a_host_of_an_earlier_release_is_neither_doubled_nor_asked(user):
    user.config("prod")
    folder = user.state / "run/control"
    folder.mkdir(parents=True)
    with contextlib.chdir(folder), socket.socket(socket.AF_UNIX) as earlier:
        earlier.bind("core1.sock")
        earlier.listen()
        done = user.run("run", "-c", "prod", *ONE)
        assert done.returncode == 1 and "of an earlier release" in done.stderr
        done = user.run("call", "-c", "prod", "*", "test.ping")
        assert done.returncode == 1 and "Restart it" in done.stderr


def test_queued_returns_wait_for_the_config_of_their_master(user, master):
    root, jid = user.dir / "root", "20260101000000000101"
    keys = root / "keys"
    keys.mkdir(parents=True)
    shutil.copy(master.pki_dir / "master.pub", keys / "minion_master.pub")
    write_queue(
        root / "var/cache/salt/proxy/heir", "heir", [record("heir-1", keys, 1, jid, "kept")]
    )
    options = {"root_dir": str(root), "file_client": "remote"} | master.proxy_config()
    user.config("prod", pki_dir=str(keys), **options)
    user.config("lab", **options)
    user.host("lab", {"heir-lab": DUMMY}, "heir")
    assert not master.events(f"salt/job/{jid}/ret/*")
    user.host("prod", {"heir-1": DUMMY}, "heir")
    assert master.wait_event(f"salt/job/{jid}/ret/heir-1")["return"] == "kept"


def test_a_users_queued_returns_are_sent(master):
    """Only a user other than root has a master and keeps to their own folders."""
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        home, jid = Path(scratch), "20260101000000000102"
        state, program, uid = home / ".local/state/proxyhost", binary(), None
        write_queue(state / "hosts/heir-2", "heir-2", [record("heir-2", state / "pki", 1, jid, 7)])
        if os.geteuid() == 0:
            program, uid = shutil.copy(program, home), 65534
            for path in [home, *home.rglob("*")]:
                os.chown(path, uid, uid)
        command = [program, "run", "-c", home, "--proxyid", "heir-2", "--proxytype", "dummy"]
        command += ["--master", f"127.0.0.1:{master.config['ret_port']}"]
        host = Process(command, home / "log", env={"HOME": scratch}, user=uid, cwd=home)
        try:
            assert master.wait_event(f"salt/job/{jid}/ret/heir-2", timeout=240)["return"] == 7
        finally:
            host.end()


def keeper(user, *names):
    (user.dir / "plugins").mkdir()
    shutil.copy(guest("keeper"), user.dir / "plugins")
    for name in names:
        user.config(name, plugins_dir=str(user.dir / "plugins"))


def steps(user, config, *steps, device=None):
    flags = []
    if device:
        (user.dir / "one.json").write_text(json.dumps({"r1": device}))
        flags = ["--inventory", "one.json"]
    return user.call(config, *flags, "r1", "keeper.steps", json.dumps(steps))["r1"]


def test_deferred_records_are_the_configs_but_an_undo_is_the_devices(user):
    keeper(user, "prod", "lab")
    router = {"proxytype": "keeper", "host": "127.0.0.1", "port": 1}
    look = [["deferred.list"], ["deferred.held"]]
    host = user.host("prod", {"r1": router})
    steps(user, "prod", ["deferred.save", "later", "keeper.settle", 9999, []])
    host.end(30)
    guard = ["deferred.guard", "undo", "keeper.settle", []]
    steps(user, "prod", guard, ["deferred.keep", "last", 1], device=router)

    assert steps(user, "lab", *look, device=router | {"port": 2}) == [{}, {}]
    own, held = steps(user, "lab", *look, device=router)
    assert (list(own), held) == (["undo"], {"later": f"it was saved with -c {user.dir / 'prod'}"})
    assert list(steps(user, "prod", *look, device=router)[0]) == ["later", "undo", "last"]
    # Where earlier releases have them, and their locks.
    assert len(list(user.state.glob("devices/.deferred/devices/*/*.p"))) == 3

    steps(user, "prod", guard, device={"proxytype": "keeper"})
    assert steps(user, "lab", *look, device={"proxytype": "keeper"}) == [{}, {}]


@pytest.mark.parametrize("devices", [("--inventory", "devices.json"), ONE], ids=lambda it: it[0])
def test_devices_of_your_own_get_no_master_that_was_not_named(user, devices):
    (user.dir / "devices.json").write_text(json.dumps({"core1": DUMMY}))
    (user.dir / "site").mkdir()
    # With a master, this option ends the start before anything is dialled.
    (user.dir / "site/proxy").write_text("master_request_sockets: 1\n")
    host = user.spawn("site", *devices)
    wait_for(lambda: "ready" in user.run("status", "-c", "site").stdout, 120, host.said)
    assert user.call("site", "*", "config.get", "file_client") == {"core1": "local"}
    assert json.loads(user.run("status", "-c", "site", "--masters", "--out", "json").stdout) == {}


def test_a_host_that_used_to_dial_salt_keeps_its_saved_state(user):
    places = ["cachedir", "extension_modules", "pidfile", "pki_dir", "sock_dir", "log_file"]
    options = {place: str(user.dir / place) for place in places}
    # As above, so that nothing could be dialled.
    user.config("site", file_client="remote", master_request_sockets=1, **options)
    (user.dir / "cachedir/devices/return_queue/devices.d").mkdir(parents=True)
    (user.dir / "site/proxy.d/core1").mkdir(parents=True)
    (user.dir / "site/proxy.d/core1/grains").write_text("rack: 7\n")
    user.host("site", {"core1": DUMMY})
    assert user.call("site", "core1", "grains.get", "rack") == {"core1": 7}
