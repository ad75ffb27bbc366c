"""Plugins that are dropped in, synced and upgraded while the host runs."""

import os
import shutil
import threading
import time

import pytest
from harness.guests import bundled, guest, probe
from harness.host import Host
from harness.util import wait_for


@pytest.fixture
def plugins(tmp_path):
    (tmp_path / "plugins").mkdir()
    return tmp_path / "plugins"


def probes(count, **settings):
    return {f"p{n:03}": {"proxytype": "probe"} | settings for n in range(count)}


def versions(host):
    return {row["version"] for row in host.status().values()}


def truncated(path):
    data = path.read_bytes()
    return data[: len(data) // 2]


def publish(root, path, source):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(source if isinstance(source, bytes) else source.read_bytes())


class Stream(threading.Thread):
    """Jobs for every device, one after another, until the block ends."""

    def __init__(self, host, *job):
        super().__init__()
        self.host, self.job, self.returns, self.done = host, job, [], threading.Event()

    def run(self):
        while not self.done.is_set():
            try:
                self.returns.append(self.host.call("*", *self.job))
            except AssertionError as error:
                self.returns.append({"call": str(error)})

    def __enter__(self):
        self.start()
        wait_for(lambda: self.returns)
        return self

    def __exit__(self, *_):
        seen = len(self.returns)
        wait_for(lambda: len(self.returns) > seen + 1, 120)
        self.done.set()
        self.join()

    def answers(self, ids):
        """Every distinct answer, after checking that each job got one from each device."""
        assert all(set(returns) == set(ids) for returns in self.returns)
        return {answer for returns in self.returns for answer in returns.values()}


def test_a_dropped_driver_serves_waiting_devices_under_its_stem(tmp_path, plugins):
    fleet = {"a": {"proxytype": "acme"}, "d": {"proxytype": "dummy"}}
    with Host(tmp_path, "--plugins-dir", plugins, inventory=fleet) as host:
        host.wait_ready("d")
        assert host.status()["a"]["state"] == "waiting"
        assert "Proxymodule acme could not be loaded" in host.call("a", "pkg.list_pkgs")["a"]

        shutil.copy(bundled("dummy"), plugins / "acme.wasm")
        host.wait_ready("a")
        assert host.call("a", "pkg.install", "vim", "version=9.0.1") == {"a": {"vim": "9.0.1"}}

        (plugins / "acme.wasm").unlink()
        wait_for(lambda: host.status()["a"]["state"] == "waiting")
        assert host.call("d", "test.ping") == {"d": True}


def test_a_file_that_is_still_being_copied_is_not_loaded(tmp_path, plugins):
    shutil.copy(probe(1), plugins / "probe.wasm")
    data = probe(2).read_bytes()
    with Host(tmp_path, "--plugins-dir", plugins, inventory=probes(1)) as host:
        host.wait_ready()
        with (plugins / "probe.wasm").open("wb", buffering=0) as file:
            for start in range(0, len(data), len(data) // 20):
                assert host.call("*", "probe.version") == {"p000": "1.0.0"}
                file.write(data[start : start + len(data) // 20])
                time.sleep(0.05)
        wait_for(lambda: host.call("*", "probe.version") == {"p000": "2.0.0"})


def test_a_plugin_without_a_lifecycle_adds_functions_but_is_no_driver(tmp_path, plugins):
    fleet = {"d": {"proxytype": "dummy"}, "g": {"proxytype": "greeter"}}
    with Host(tmp_path, "--plugins-dir", plugins, inventory=fleet) as host:
        host.wait_ready("d")
        shutil.copy(guest("greeter"), plugins / "greeter.wasm")
        wait_for(lambda: "greeter" in host.call("d", "sys.list_modules")["d"])
        refusal = "Proxymodule greeter is missing an init() or a shutdown() or both"
        wait_for(lambda: refusal in host.status()["g"]["error"])
        assert str(plugins / "greeter.wasm") in host.status()["g"]["error"]

        shutil.copy(guest("greeter"), plugins / "twin.wasm")
        wait_for(lambda: "greeter.wasm already defines greeter." in host.log())
        (plugins / "greeter.wasm").unlink()
        wait_for(lambda: "could not be loaded" in host.status()["g"]["error"])
        wait_for(lambda: host.call("d", "greeter.hello") == {"d": "Hello, world!"})


def test_200_devices_upgrade_under_load_and_a_bad_version_changes_nothing(tmp_path, plugins):
    fleet, file = probes(200), plugins / "probe.wasm"
    shutil.copy(probe(1), file)
    with Host(tmp_path, "--plugins-dir", plugins, inventory=fleet) as host:
        host.wait_ready()
        with Stream(host, "probe.wait", "0.02") as stream:
            file.write_bytes(truncated(probe(2)))
            wait_for(lambda: f"Not using {file}" in host.log())
            shutil.copy(probe(3), file)
            wait_for(
                lambda: "version 3.0.0 never starts; staying on version 1.0.0" in host.log(), 60
            )
        assert stream.answers(fleet) == versions(host) == {"1.0.0"}
        # Only the canary was disturbed.
        inits = sorted(counts["inits"] for counts in host.call("*", "probe.counts").values())
        assert inits == [1] * 199 + [2]

        with Stream(host, "probe.wait", "0.02") as stream:
            shutil.copy(probe(2), file)
            wait_for(lambda: versions(host) == {"2.0.0"}, 120)
        assert stream.answers(fleet) == {"1.0.0", "2.0.0"}
        assert set(host.call("*", "grains.get", "probe_version").values()) == {"2.0.0"}
        counts = host.call("*", "probe.counts").values()
        assert all(each["inits"] == each["shutdowns"] + 1 for each in counts)


def test_a_failure_in_a_late_batch_takes_every_device_back(tmp_path, plugins):
    fleet = probes(30) | {"last": {"proxytype": "probe", "fail_version": "2.0.0"}}
    shutil.copy(probe(1), plugins / "probe.wasm")
    with Host(tmp_path, "--plugins-dir", plugins, inventory=fleet) as host:
        host.wait_ready()
        shutil.copy(probe(2), plugins / "probe.wasm")
        wait_for(lambda: "it failed on last" in host.log(), 60)
        assert set(host.call("*", "probe.version").values()) == {"1.0.0"}
        assert host.call("p000", "probe.counts")["p000"]["inits"] == 3


def test_a_device_that_is_down_or_busy_holds_up_no_upgrade(tmp_path, plugins):
    fleet = {"down": {"proxytype": "probe", "fail": True}} | probes(3)
    shutil.copy(probe(1), plugins / "probe.wasm")
    config = {"plugin_drain_timeout": 0.2}
    with Host(tmp_path, "--plugins-dir", plugins, inventory=fleet, config=config) as host:
        host.wait_ready("p000", "p001", "p002")
        busy = threading.Thread(target=host.call, args=("p000", "probe.wait", "600"))
        busy.start()
        (job,) = wait_for(lambda: host.call("p000", "saltutil.running")["p000"])
        shutil.copy(probe(2), plugins / "probe.wasm")
        wait_for(lambda: host.status()["down"]["version"] == "2.0.0", 60)
        assert [row["version"] for row in host.status().values()] == [
            "2.0.0",
            "1.0.0",
            "2.0.0",
            "2.0.0",
        ]
        assert "p000: Still busy" in host.log()

        host.call("p000", "saltutil.kill_job", job["jid"])
        busy.join()
        wait_for(lambda: versions(host) == {"2.0.0"})


@pytest.mark.parametrize("bad", ["truncated", "failing"])
def test_the_last_good_version_survives_a_restart(tmp_path, plugins, bad):
    file = plugins / "probe.wasm"
    shutil.copy(probe(1), file)
    host = Host(tmp_path, "--plugins-dir", plugins, inventory=probes(5))
    with host:
        host.wait_ready()
        wait_for(lambda: list(tmp_path.glob("**/good/probe.wasm")))
    file.write_bytes(truncated(probe(2)) if bad == "truncated" else probe(3).read_bytes())
    for _ in range(2):
        host.log_file.unlink()
        with host:
            host.wait_ready()
            assert set(host.call("*", "probe.version").values()) == {"1.0.0"}
            wait_for(lambda: f"Not using {file}" in host.log())
    shutil.copy(probe(2), file)
    with host:
        assert versions(host.wait_ready()) == {"2.0.0"}


def test_a_driver_that_only_the_master_has_serves_the_first_start(tmp_path, master):
    ids, root = ["sync1", "sync2", "sync3"], tmp_path / "files"
    publish(master.file_roots, "_proxy/synced.wasm", probe(1))
    publish(master.file_roots, "_proxy/legacy.py", b"def init(opts): pass\n")
    master.set_pillar("sync0", {"proxy": {"proxytype": "deltaproxy", "ids": ids}})
    for each in ids:
        master.set_pillar(each, {"proxy": {"proxytype": "synced"}})

    def job(fun, *arg):
        found = master.job(ids, fun, arg, tgt_type="list", expect=ids)
        (one,) = {
            repr((event["return"], event["retcode"])): event for event in found.values()
        }.values()
        return one["return"], one["retcode"]

    try:
        with Host(root, "--proxyid", "sync0", master=master) as host:
            host.wait_ready(*ids)
            assert job("probe.version") == ("1.0.0", 0)
            assert host.log().count("Not using salt://_proxy/legacy.py") == 1
            assert job("saltutil.sync_proxymodules") == ([], 0)

            publish(master.file_roots, "_proxy/synced.wasm", probe(3))
            for _ in range(2):
                (line,), retcode = job("saltutil.sync_proxymodules")
                assert line.startswith("proxy.synced: it failed on sync") and retcode == 1
                assert job("probe.version") == ("1.0.0", 0)

            publish(master.file_roots, "_proxy/synced.wasm", probe(2))
            synced, retcode = job("saltutil.sync_all")
            assert (synced["proxymodules"], synced["modules"], retcode) == (["proxy.synced"], [], 0)
            assert job("probe.version") == ("2.0.0", 0)
    finally:
        shutil.rmtree(master.file_roots / "_proxy")


def test_sync_from_file_roots_follows_environments_lists_and_removals(tmp_path, plugins):
    base, dev = tmp_path / "base", tmp_path / "dev"
    publish(base, "top.sls", b"base:\n  '*': []\ndev:\n  nobody: []\n")
    publish(base, "_proxy/probe.wasm", probe(1))
    publish(dev, "_proxy/probe.wasm", probe(2))
    publish(dev, "_modules/greeter.wasm", guest("greeter"))
    # The file server wins over the folder.
    shutil.copy(probe(2), plugins / "probe.wasm")
    config = {"file_roots": {"base": [str(base)], "dev": [str(dev)]}}
    with Host(tmp_path, "--plugins-dir", plugins, inventory=probes(1), config=config) as host:

        def call(*job):
            return host.call("p000", *job)["p000"]

        host.wait_ready()
        assert call("probe.version") == "1.0.0"
        assert call("saltutil.sync_modules", "dev", "extmod_blacklist=greeter") == []
        assert call("saltutil.sync_modules", "dev", "extmod_whitelist=other") == []
        assert call("saltutil.sync_modules", "dev") == ["modules.greeter"]
        assert "greeter" in call("sys.list_modules")
        assert call("saltutil.sync_modules") == []
        assert "greeter" not in call("sys.list_modules")

        assert call("saltutil.sync_proxymodules", "base,dev") == ["proxy.probe"]
        assert call("probe.version") == "2.0.0"
        assert call("saltutil.sync_proxymodules") == ["proxy.probe"]
        assert call("probe.version") == "1.0.0"

        os.remove(base / "_proxy/probe.wasm")
        assert call("saltutil.sync_proxymodules") == []
        wait_for(lambda: call("probe.version") == "2.0.0")


def test_a_narrow_sync_takes_no_driver_from_other_devices(tmp_path):
    base, dev = tmp_path / "base", tmp_path / "dev"
    publish(base, "_proxy/probe.wasm", probe(1))
    publish(base, "top.sls", b"dev:\n  lab: [ok]\n")
    publish(dev, "ok.sls", b"ok: test.nop\n")
    # One file that cannot be fetched holds up nothing else.
    publish(base, "_modules/huge.wasm", b"")
    os.truncate(base / "_modules/huge.wasm", 257 << 20)
    fleet = probes(1) | {"lab": {"proxytype": "dummy"}}
    config = {"file_roots": {"base": [str(base)], "dev": [str(dev)]}}
    with Host(tmp_path, inventory=fleet, config=config) as host:
        assert "Cannot sync salt://_modules/huge.wasm" in host.wait_ready().log()
        os.remove(base / "_modules/huge.wasm")
        host.call("lab", "state.highstate")
        host.call("lab", "saltutil.sync_all", "saltenv=typo")
        host.call("lab", "saltutil.sync_all", "extmod_whitelist=other")
        assert host.call("p000", "probe.counts")["p000"]["inits"] == 1
