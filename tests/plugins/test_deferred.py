"""Saved work belongs to one device, and a guarded change that is cut short is undone."""

import contextlib
import json
import shutil
import signal
import socket
import stat
import tempfile
from pathlib import Path

import pytest
import yaml
from harness.guests import guest
from harness.host import Host, binary, environment
from harness.life import require_root
from harness.process import Process
from harness.python import certificate, serving
from harness.sshd import Sshd, keygen
from harness.util import wait_for

SETTLE = "keeper.settle"
LIST, HELD = ["deferred.list"], ["deferred.held"]
HANG = [["note", "typing"], ["await", "go"]]


def at(port, **more):
    """A device with an endpoint, which the driver never dials."""
    return {"proxytype": "keeper", "host": "127.0.0.1", "port": port} | more


def guard(name, *steps):
    return ["deferred.guard", name, SETTLE, steps]


def save(name, seconds, *steps):
    return ["deferred.save", name, SETTLE, seconds, steps]


class Site:
    """Hosts and single commands that share one `saved_dir`."""

    def __init__(self, directory, stack):
        self.dir, self.stack = directory, stack
        self.saved, self.data = directory / "saved", directory / "data"
        self.data.mkdir()
        (directory / "plugins").mkdir()
        shutil.copy(guest("keeper"), directory / "plugins")
        self.made = 0

    def make(self, inventory, master=None, **limits):
        """A host that is not started."""
        self.made += 1
        grant = {"folders": {"data": {"path": str(self.data), "write": True}}, "limits": limits}
        config = {"saved_dir": str(self.saved), "plugins_dir": str(self.dir / "plugins")}
        config["plugin_grants"] = {"keeper": grant}
        return Host(self.dir / str(self.made), master=master, config=config, inventory=inventory)

    def host(self, inventory, **options):
        return self.stack.enter_context(self.make(inventory, **options)).wait_ready()

    def call(self, inventory, function, *args, **limits):
        """What a single command returns for its only device."""
        place = self.make(inventory, **limits)
        flags = ["--inventory", place.inventory]
        return place.call("*", function, *args, flags=flags).popitem()[1]

    def once(self, inventory, *steps, **limits):
        return self.call(inventory, "keeper.steps", json.dumps(steps), **limits)

    def spawn(self, inventory, *steps, flags=(), host=None):
        """A command in the background: a single one, or one that asks `host`."""
        place = host or self.make(inventory)
        flags = flags if host else ["--inventory", place.inventory, *flags]
        command = [binary(), "call", "-c", place.config_dir, *flags]
        command += ["*", "keeper.steps", json.dumps(steps)]
        process = Process(command, place.dir / "call.log", env=environment(place.home))
        process.said = (place.dir / "call.log").read_text
        self.stack.callback(process.end)
        return process

    def notes(self):
        file = self.data / "notes"
        return file.read_text().splitlines() if file.exists() else []

    def wait_note(self, note):
        wait_for(lambda: note in self.notes(), 90, lambda: f"{note!r} among {self.notes()}")

    def let(self, name):
        (self.data / name).touch()

    def records(self):
        return sorted(self.saved.glob(".deferred/devices/*/*.p"))


@pytest.fixture
def site(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Site(tmp_path, stack)


def steps(host, id, *steps):
    return host.call(id, "keeper.steps", json.dumps(steps))[id]


def calls(host, id):
    listed = host.call(id, "schedule.list", "show_all=True", "return_yaml=False")[id]
    return {name: entry for name, entry in listed.items() if name.startswith("__deferred.")}


R1 = {"r1": at(1)}


def test_kept_data_outlasts_the_process_in_order_and_in_private(site):
    assert site.once(R1, LIST, HELD, ["deferred.get", "a"]) == [{}, {}, None]
    assert not (site.saved / ".deferred").exists()
    keep = [["deferred.keep", name, data] for name, data in [("z", 1), ("a", 2), ("z", [3])]]
    site.once(R1, *keep, ["keep_mebibytes", 5])
    listed, data, size, lasting, saved = site.once(
        R1, LIST, ["deferred.get", "z"], ["measure", "big"], ["deferred.lasting"], save("t", 1)
    )
    assert listed == {"z": None, "a": None, "big": None}
    assert (data, size, lasting, saved) == ([3], 5 << 20, False, False)
    host = site.host(R1)
    assert steps(host, "r1", ["names"]) == [["z", "a", "big"]]
    assert calls(host, "r1") == {}
    for path in (site.saved / ".deferred").rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    cancel = ["deferred.cancel", "a"]
    assert steps(host, "r1", cancel, cancel, ["deferred.lasting"]) == [True, False, True]
    assert site.once(R1, ["deferred.get", "a"]) == [None]


def test_kept_records_and_calls_have_limits_of_their_own(site):
    host = site.host(R1)
    steps(host, "r1", *(["deferred.keep", f"k{n}"] for n in range(256)))
    assert "already has 256 kept records" in steps(host, "r1", ["deferred.keep", "more"])
    assert steps(host, "r1", *(save(f"c{n}", 9999) for n in range(64))) == [True] * 64
    assert "already has 64 deferred calls" in steps(host, "r1", guard("more"))
    assert steps(host, "r1", save("c0", 9999), ["deferred.keep", "k0"]) == [True, True]


def test_two_processes_lose_none_of_each_others_records(site):
    writers = [
        site.spawn(
            R1,
            ["note", side],
            ["await", "go"],
            *(["deferred.keep", f"{side}{n}"] for n in range(20)),
        )
        for side in "ab"
    ]
    site.wait_note("r1: a")
    site.wait_note("r1: b")
    site.let("go")
    assert [writer.wait(90) for writer in writers] == [0, 0]
    assert len(site.once(R1, LIST)[0]) == 40


@pytest.mark.parametrize("other", [at(2), at(1, jump_host="127.0.0.1:3"), {"proxytype": "keeper"}])
def test_two_devices_with_one_id_keep_apart(site, other):
    site.once(R1, guard("undo", ["note", "lab's"]), ["deferred.keep", "last", "lab"])
    listed, data, held, dropped = site.once(
        {"r1": other}, LIST, ["deferred.get", "undo"], HELD, ["deferred.cancel", "last"]
    )
    assert (listed, data, list(held), dropped) == ({}, None, ["undo"], False)
    assert held["undo"].startswith("it was saved for 127.0.0.1:1, and this is ")
    site.once({"r1": other}, guard("undo"), ["deferred.keep", "last"], ["deferred.cancel", "undo"])
    both = [["deferred.get", "undo"], ["deferred.get", "last"]]
    assert site.once({"alias": at(1)}, *both) == [[["note", "lab's"]], "lab"]
    assert site.notes() == []


def test_a_device_with_no_endpoint_goes_by_its_id(site):
    site.once({"a": {"proxytype": "keeper"}}, guard("undo"))
    assert site.once({"b": {"proxytype": "keeper"}}, LIST, HELD) == [{}, {}]
    assert list(site.once({"a": {"proxytype": "keeper"}}, LIST)[0]) == ["undo"]


def test_a_held_call_waits_for_the_operator(site):
    site.once(R1, guard("undo", ["note", "its data"]), guard("other"), guard("third"))
    host = site.host({"r1": at(2)})
    steps(host, "r1", save("other", 9999), save("clock", 6))
    site.wait_note("r1: settled clock")
    assert site.notes() == ["r1: settled clock"]
    listed = calls(host, "r1")
    reason = "it was saved for 127.0.0.1:1, and this is 127.0.0.1:2"
    assert {name.split(".")[-1]: entry.get("held") for name, entry in listed.items()} == {
        "other": None,
        "other~2": reason,
        "third": reason,
        "undo": reason,
    }
    assert host.log().count("deferred.release keeper.undo") == 1
    assert "is held" in host.call("r1", "schedule.run_job", "__deferred.keeper.undo")["r1"]
    assert "may not call" in steps(host, "r1", ["deferred.release", "keeper.undo"])
    assert "already has" in host.call("r1", "deferred.release", "keeper.other~2")["r1"]

    assert host.call("r1", "schedule.delete", "__deferred.keeper.other~2")["r1"]["result"] is True
    assert steps(host, "r1", ["deferred.cancel", "third"]) == [True]
    assert host.call("r1", "deferred.release", "keeper.undo")["r1"]["result"] is True
    site.wait_note("r1: settled undo")
    assert "r1: its data" in site.notes()
    assert list(calls(host, "r1")) == ["__deferred.keeper.other"]
    assert site.once(R1, LIST) == [{}]


def write_first_format(site, id, names):
    """Calls that are overdue, oldest first, each with no steps as its data."""
    (site.saved / id / "deferred").mkdir(parents=True)
    entries = {}
    for name in names:
        (site.saved / id / f"deferred/keeper.{name}.p").write_bytes(
            b"\x82\xa6format\x01\xa4data\x90"
        )
        entry = {"function": SETTLE, "args": [name], "due": "2020-01-01T00:00:00Z"}
        entries[f"__deferred.keeper.{name}"] = entry
    file = {"schedule": entries, "schedule_changed": list(entries)}
    (site.saved / id / "_schedule.conf").write_text(yaml.safe_dump(file))


def test_calls_of_the_first_format_run_unasked_only_without_an_endpoint(site):
    write_first_format(site, "plain", ["old"])
    write_first_format(site, "r1", ["z", "m", "a"])
    host = site.host(R1 | {"plain": {"proxytype": "keeper"}})
    site.wait_note("plain: settled old")
    assert calls(host, "plain") == {} and host.stop() == 0
    assert site.notes() == ["plain: settled old"]
    for name in "mza":
        assert site.call(R1, "deferred.release", f"keeper.{name}")["result"] is True
    assert site.once(R1, ["names"], HELD) == [["z", "m", "a"], {}]
    assert "__deferred" not in (site.saved / "r1/_schedule.conf").read_text()


def test_another_host_key_at_the_same_address_is_another_device(site):
    with Sshd() as server:
        device = {"r1": server.settings(proxytype="keeper", via="ssh", no_host_keys=True)}
        key = server.host_keys[0]
        first = key.read_bytes()
        site.once(device, guard("undo"), ["deferred.keep", "last", "first"])

        lazy = {"r1": device["r1"] | {"lazy": True}}
        before, _, after = site.once(lazy, LIST, ["connect"], LIST)
        assert (before, sorted(after)) == ({}, ["last", "undo"])
        assert site.call(lazy, "keeper.apart", "deferred.get", "last") == "first"

        # The device is swapped beneath a guarded call, which then reconnects.
        push = site.spawn(device, guard("live"), *HANG, ["connect"], ["note", "went on"])
        site.wait_note("r1: typing")
        server.stop()
        keygen(key)
        server.start()
        site.let("go")
        assert push.wait(90) == 1 and "the work in hand belongs to the device with" in push.said()

        listed, held, _ = site.once(device, LIST, HELD, ["deferred.keep", "last", "second"])
        assert listed == {} and sorted(held) == ["live", "undo"]
        assert "host key SHA256:" in held["undo"] and site.notes() == ["r1: typing"]

        server.stop()
        key.write_bytes(first)
        key.with_suffix(".pub").unlink()
        server.start()
        assert site.once(device, ["deferred.get", "last"]) == ["first"]
        site.host(lazy)
        site.wait_note("r1: settled undo")


def test_another_certificate_is_another_device(site, tmp_path):
    with serving(lambda *_: "", certificate(tmp_path)) as server:
        device = {"proxytype": "keeper", "via": "http", "url": f"https://{server.address}"}
        device = {"r1": device | {"verify": False}}
        site.once(device, guard("undo"))
        assert list(site.once(device, LIST)[0]) == ["undo"]
        server.socket.context.load_cert_chain(certificate(tmp_path))
        listed, held = site.once(device, LIST, HELD)
        assert listed == {} and "certificate SHA256:" in held["undo"]


def test_a_timer_is_fired_by_its_own_id_or_else_by_another_of_its_endpoint(site):
    host = site.host({"a": at(1), "b": at(1), "c": at(1)})
    steps(host, "b", save("own", 7))
    site.once({"gone": at(1)}, guard("orphan"))
    wait_for(lambda: not site.records(), 90)
    wait_for(lambda: len(site.notes()) >= 2)
    own, orphan = sorted(site.notes(), key=lambda note: "orphan" in note)
    assert own == "b: settled own" and orphan.endswith("settled orphan")


def test_a_host_leaves_a_live_guard_alone_and_takes_over_after_kill_9(site):
    push = site.spawn(R1, guard("undo"), *HANG)
    site.wait_note("r1: typing")
    host = site.host(R1)
    assert list(calls(host, "r1")) == ["__deferred.keeper.undo"]
    host.call("r1", "schedule.run_job", "__deferred.keeper.undo")
    steps(host, "r1", save("clock", 1))
    site.wait_note("r1: settled clock")
    assert "r1: settled undo" not in site.notes()
    push.end()
    site.wait_note("r1: settled undo")


def test_a_guard_can_become_a_timed_call_or_a_kept_record(site):
    host = site.host(R1, wall_seconds=5)
    changes = [guard("a"), guard("b"), save("a", 9999), ["deferred.keep", "b", 1]]
    assert steps(host, "r1", *changes, ["await", "never"]).endswith("wall_seconds")
    listed = steps(host, "r1", LIST)[0]
    assert listed["a"] and listed["b"] is None and site.notes() == []
    assert list(calls(host, "r1")) == ["__deferred.keeper.a"]
    assert "only be deleted" in host.call("r1", "schedule.disable_job", "__deferred.keeper.a")["r1"]
    assert host.call("r1", "schedule.delete", "__deferred.keeper.a")["r1"]["result"] is True
    assert steps(host, "r1", LIST) == [{"b": None}]
    assert not list(site.saved.glob(".deferred/calls/*"))


@pytest.mark.parametrize(
    ("step", "limits", "cause"),
    [
        (["await", "never"], {"wall_seconds": 5}, "wall_seconds"),
        (["spin"], {"cpu_seconds": 0.5}, "cpu_seconds"),
        (["hog"], {}, "memory_mb"),
        (["panic"], {}, "panicked"),
    ],
)
def test_a_limit_or_a_trap_runs_the_guard_and_says_so(site, step, limits, cause):
    lock = ["deferred.lock"]
    said = site.once(R1, lock, guard("undo", ["note", "old"]), guard("undo", lock), step, **limits)
    assert cause in said and said.endswith("\nundo is undone")
    assert site.notes() == ["r1: settled undo"] and site.records() == []


def test_a_guard_that_meets_a_limit_goes_on_but_not_for_ever(site):
    said = site.once(R1, guard("undo", ["stall", 2]), ["panic"], wall_seconds=3)
    assert said.endswith("\nundo is undone")
    said = site.once(R1, guard("undo", ["note", "try"], ["hog"]), ["panic"])
    assert "may be half made" in said and "stays saved" in said
    assert site.notes().count("r1: try") == 20 and len(site.records()) == 1


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_to_a_single_command_waits_for_the_undo(site, number, code):
    push = site.spawn(R1, guard("undo", ["await", "undo"]), *HANG)
    site.wait_note("r1: typing")
    push.send_signal(number)
    wait_for(lambda: "undoing the change on r1; press Ctrl-C again" in push.said(), 60, push.said)
    site.let("undo")
    assert push.wait(60) == code and "r1: undo is undone" in push.said()
    assert site.records() == []


def test_a_second_ctrl_c_leaves_the_undo_on_disk(site):
    push = site.spawn(R1, guard("undo", ["note", "undoing"], ["await", "never"]), *HANG)
    site.wait_note("r1: typing")
    push.send_signal(signal.SIGINT)
    site.wait_note("r1: undoing")
    push.send_signal(signal.SIGINT)
    assert push.wait(60) == 130 and "Its undo stays saved" in push.said()
    assert list(site.once(R1, LIST)[0]) == ["undo"]


def test_a_single_commands_timeout_undoes_the_change(site):
    site.once(R1, LIST)
    push = site.spawn(R1, guard("undo", ["await", "undo"]), *HANG, flags=["-t", "5"])
    wait_for(lambda: "undoing the change on r1" in push.said(), 60, push.said)
    site.let("undo")
    assert push.wait(60) == 1 and "r1: undo is undone" in push.said()


def test_a_killed_job_is_undone_before_the_next_even_in_a_blackout(site, master):
    host = site.host({"keeper-kill": at(1)}, master=master)
    since = master.mark()
    site.spawn(None, guard("undo", ["await", "undo"]), *HANG, host=host)
    site.wait_note("keeper-kill: typing")

    def running():
        """Without the job that the guard's timer queues."""
        return host.call("*", "saltutil.is_running", "keeper.steps")["keeper-kill"]

    jid = running()[0]["jid"]
    site.spawn(None, ["note", "next"], host=host)
    wait_for(lambda: len(running()) == 2)
    blackout = {"minion_blackout": True, "minion_blackout_whitelist": ["saltutil.kill_job"]}
    host.call("*", "grains.setvals", json.dumps(blackout))
    host.call("*", "saltutil.kill_job", jid)
    site.let("undo")
    site.wait_note("keeper-kill: next")
    assert site.notes()[1:] == ["keeper-kill: settled undo", "keeper-kill: next"]
    event = master.wait_event(
        "salt/job/*/ret/keeper-kill", since, 60, lambda it: it["fun"] == SETTLE
    )
    assert event["return"] == {"result": True, "comment": "undo is undone"}


def test_a_host_that_shuts_down_undoes_first_and_asks_for_the_time(site):
    host, address = site.make(R1), str(site.dir / "notify")
    host.env["NOTIFY_SOCKET"] = address
    with (host.config_dir / "proxy").open("a") as config:
        config.write("shutdown_timeout: 0.1\n")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address)
        systemd.settimeout(90)
        with host:
            site.spawn(None, guard("undo", ["await", "undo"]), *HANG, host=host.wait_ready())
            site.wait_note("r1: typing")
            host.signal()
            news = [systemd.recv(100).decode().strip() for _ in range(4)]
            assert news == ["READY=1", "STOPPING=1", *["EXTEND_TIMEOUT_USEC=75000000"] * 2]
            site.let("undo")
            assert host.wait() == 0
    assert site.notes() == ["r1: typing", "r1: settled undo"] and site.records() == []


def test_the_lock_spans_ids_and_processes_and_ends_with_its_holder(site):
    lock, attempt = ["deferred.lock"], ["deferred.lock", False]
    holder = site.spawn(
        R1, lock, lock, guard("undo", lock, ["note", "undoing"], ["await", "never"]), *HANG
    )
    site.wait_note("r1: typing")
    assert site.once({"alias": at(1)}, attempt) == [False]
    assert site.once({"r1": at(2)}, attempt, attempt) == [True, True]
    waiter = site.spawn({"alias": at(1)}, ["note", "waiting"], lock, ["note", "locked"])
    site.wait_note("alias: waiting")
    holder.send_signal(signal.SIGINT)
    site.wait_note("r1: undoing")
    assert site.once(R1, attempt) == [False] and "alias: locked" not in site.notes()
    holder.end()
    assert waiter.wait(60) == 0 and "alias: locked" in site.notes()

    host = site.host({"a": at(3), "b": at(3)})
    assert steps(host, "a", attempt) == steps(host, "b", attempt) == [True]
    assert "runs on the driver" in host.call("a", "keeper.apart", "deferred.lock")["a"]


@pytest.mark.parametrize(
    "damage", [lambda old: old[:-2], lambda old: b"", lambda old: b"\xc1" + old]
)
def test_a_damaged_record_is_named_and_blocks_no_other(site, damage):
    site.once(R1, guard("bad", ["note", "text"]), guard("good"))
    file = site.records()[0]
    file.write_bytes(damage(file.read_bytes()))
    listed, held = site.once(R1, LIST, HELD)
    assert list(listed) == ["good"] and str(file) in held["bad"]
    assert str(file) in site.once(R1, ["deferred.get", "bad"])
    assert site.call(R1, "schedule.delete", "__deferred.keeper.bad")["result"] is True
    assert not file.exists()


def test_changed_data_is_never_handed_out(site):
    site.once(R1, ["deferred.keep", "last", "permit"])
    (file,) = site.records()
    file.write_bytes(file.read_bytes().replace(b"permit", b"denied"))
    assert f"{file}: it is damaged" in site.once(R1, ["deferred.get", "last"])


def test_a_saved_dir_that_cannot_be_written_is_named(site):
    site.saved.mkdir()
    (site.saved / ".deferred").touch()
    host = site.host(R1)
    for step in (save("a", 1), guard("a"), ["deferred.keep", "a"], ["deferred.lock"]):
        said = steps(host, "r1", step)
        assert str(site.saved) in said and "Not a directory" in said
    assert steps(host, "r1", LIST) == [{}]


def test_a_host_that_drops_root_is_given_its_saved_dir():
    require_root()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        config = {"id": "sw1", "proxy": {"proxytype": "dummy"}, "user": "nobody"}
        config["saved_dir"] = str(root / "saved")
        # The user is given the folder of compiled plugins, so it cannot be the shared one.
        with Host(root, config=config, env={"PROXYHOST_COMPILED_DIR": str(root / "code")}) as host:
            wait_for(lambda: (root / "saved").exists(), 60, host.log)
            wait_for(lambda: (root / "saved").owner() == "nobody", 60, host.log)
