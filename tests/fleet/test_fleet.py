"""Many devices in one process, from a deltaproxy's pillar or from an inventory."""

import json
import shutil
import signal
import stat
import urllib.error
import urllib.request

import pytest
import yaml
from harness.fleet import DUMMY, Fleet, values
from harness.guests import probe
from harness.host import Host
from harness.sshd import Sshd
from harness.util import free_port, wait_for


def control(ids, **settings):
    return {"proxy": {"proxytype": "deltaproxy", "ids": ids} | settings}


def states(host):
    return {id: row["state"] for id, row in host.status().items()}


def scrape(port, path="metrics"):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/{path}", timeout=10) as response:
        return response.read().decode()


def metric(port, name):
    samples = dict(line.rsplit(" ", 1) for line in scrape(port).splitlines() if line[0] != "#")
    return float(samples[f"proxyhost_{name}"])


@pytest.fixture
def plugins(tmp_path):
    (tmp_path / "plugins").mkdir()
    shutil.copy(probe(1), tmp_path / "plugins/probe.wasm")
    return tmp_path / "plugins"


def test_each_device_is_itself_and_no_fault_spreads(tmp_path, master, plugins):
    pillars = {
        "mix-hung": {"proxy": {"proxytype": "probe", "init_delay": 600}},
        "mix-bare": {"role": "none"},
        "mix-broken": "proxy: [",
        "mix-unknown": {"proxy": {"proxytype": "nosuch"}},
        "mix-failing": {"proxy": {"proxytype": "probe", "fail": True}},
        "mix-config": DUMMY,
        "mix-a": DUMMY | {"role": "core"},
        "mix-b": DUMMY | {"role": "edge"},
        "mix-c": {"proxy": {"proxytype": "probe"}},
    }
    master.set_pillar("mix", control([*pillars, "../escape"], parallel_startup=False))
    for id, pillar in pillars.items():
        master.set_pillar(id, pillar)
    host = Host(
        tmp_path,
        "--proxyid",
        "mix",
        "--plugins-dir",
        plugins,
        master=master,
        config={"site": "all"},
    )
    for id, text in {"mix-a": "site: own\n", "mix-config": "site: [\n"}.items():
        (host.config_dir / "proxy.d" / id).mkdir(parents=True)
        (host.config_dir / "proxy.d" / id / "site.conf").write_text(text)
    good, since = ["mix-a", "mix-b", "mix-c"], master.mark()

    def job(ids, *call):
        return values(master.job(ids, call[0], call[1:], tgt_type="list", expect=ids))

    with host:
        for id in ["mix", *good]:
            assert master.wait_event(f"salt/minion/{id}/start", since)["id"] == id
        assert master.wait_event("salt/deltaproxy/start", since)["id"] == "mix"
        assert job(["mix", *good], "test.ping") == dict.fromkeys(["mix", *good], True)
        assert job(good, "pillar.get", "role") == {"mix-a": "core", "mix-b": "edge", "mix-c": ""}
        assert job(good, "config.get", "site") == {"mix-a": "own", "mix-b": "all", "mix-c": "all"}
        job(["mix-a"], "service.stop", "apache")
        assert job(["mix-a", "mix-b"], "service.status", "apache") == {
            "mix-a": False,
            "mix-b": True,
        }

        causes = {
            "mix-bare": "No proxy key found in pillar or opts for id mix-bare",
            "mix-broken": "Pillar did not render",
            "mix-unknown": "Proxymodule nosuch could not be loaded",
            "mix-failing": "the setting 'fail' is true",
        }
        returns, status = job(list(causes), "test.ping"), host.status()
        for id, cause in causes.items():
            assert cause in returns[id] and cause in status[id]["error"]
        # Without its driver, cmd.run would mean this machine.
        assert causes["mix-unknown"] in job(["mix-unknown"], "cmd.run", "true")["mix-unknown"]
        assert "mix-config/site.conf" in status["mix-config"]["error"]
        assert status["mix-hung"]["state"] == "connecting"
        assert '"../escape" cannot be an id' in host.log()

        master.set_pillar("mix-bare", DUMMY)
        job(["mix-bare"], "saltutil.refresh_pillar")
        master.wait_event("salt/minion/mix-bare/start", since)


def test_s2_slow_logins_overlap_up_to_the_cap(tmp_path, plugins):
    fleet = {f"p{n}": {"proxytype": "probe", "init_delay": 5} for n in range(50)}
    with Host(tmp_path / "free", "--plugins-dir", plugins, inventory=fleet) as host:
        host.wait_ready(timeout=30)

    fleet = {f"p{n}": {"proxytype": "probe", "init_delay": 600} for n in range(3)} | {
        "d": {"proxytype": "probe"}
    }
    config = {"proxy_max_logins": 3, "proxy_login_patience": 600}
    host = Host(
        tmp_path / "capped",
        "--plugins-dir",
        plugins,
        inventory={k: fleet[k] for k in ("p0", "p1", "p2")},
        config=config,
    )
    with host:
        wait_for(lambda: host.run("status").stdout.count("connecting") == 3)
        host.inventory.write_text(yaml.safe_dump(fleet))
        host.signal(signal.SIGHUP)
        wait_for(lambda: states(host).get("d") == "connecting")
        assert host.call("d", "test.ping", flags=["-t", "1"]) != {"d": True}
        del fleet["p0"]
        host.inventory.write_text(yaml.safe_dump(fleet))
        host.signal(signal.SIGHUP)
        host.wait_ready("d")


@pytest.mark.parametrize("trigger", ["refresh", "sighup"])
def test_s3_ids_come_and_go_and_the_rest_keep_their_connections(tmp_path, master, trigger):
    name = f"s3{trigger}"
    kept, old, new = (f"{name}-{which}" for which in ("kept", "old", "new"))

    def reload(pillar):
        master.set_pillar(name, pillar)
        if trigger == "sighup":
            host.signal(signal.SIGHUP)
        else:
            master.job(name, "saltutil.refresh_pillar")

    with Sshd() as staying, Sshd() as leaving:
        master.set_pillar(name, control([kept, old]))
        for id, server in {kept: staying, old: leaving, new: staying}.items():
            master.set_pillar(id, {"proxy": server.settings()})
        with Host(tmp_path, "--proxyid", name, master=master) as host:
            host.wait_ready(kept, old)
            reload(control([kept, new]))
            host.wait_ready(new)
            wait_for(lambda: leaving.connections() == 0)
            assert values(master.job([kept, new], "cmd.run", ["echo hi"], tgt_type="list")) == {
                kept: "hi",
                new: "hi",
            }

            # A pillar that does not render lists no ids, but that is not a wish to drop them.
            reload("proxy: [")
            wait_for(lambda: "Pillar did not render" in host.log())
            assert states(host) == dict.fromkeys([name, kept, new], "ready")
            assert (staying.logins(), staying.connections()) == (2, 2)


def test_devices_that_hang_keep_no_others_from_logging_in(tmp_path, plugins):
    fleet = {f"p{n}": {"proxytype": "probe", "init_delay": 600} for n in range(3)} | {
        "d": {"proxytype": "probe"}
    }
    config = {"proxy_max_logins": 1, "proxy_login_patience": 0.2}
    with Host(tmp_path, "--plugins-dir", plugins, inventory=fleet, config=config) as host:
        assert host.wait_ready("d", timeout=60).call("d", "test.ping") == {"d": True}


def test_a_broken_inventory_removes_nothing(tmp_path):
    with Host(tmp_path, inventory={"a": DUMMY["proxy"], "b": DUMMY["proxy"]}) as host:
        host.wait_ready()
        for text, sign in [
            ("a: [", "Keeping the present devices"),
            ("a: {proxytype: dummy}\nb: 7\n", "line 2"),
        ]:
            host.inventory.write_text(text)
            host.signal(signal.SIGHUP)
            wait_for(lambda sign=sign: sign in host.log())
            assert states(host) == {"a": "ready", "b": "ready"}


def test_with_the_pillar_cache_devices_work_before_the_master_answers(tmp_path, master):
    fleet = Fleet(tmp_path, [master], "cached", minion_pillar_cache=True)
    since = master.mark()
    with fleet:
        fleet.wait_started(master, since)
    files = list(fleet.dir.glob("**/proxyhost/pillar/*"))
    assert len(files) == 3 and {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}

    port = free_port()
    away = {"master_port": free_port(), "minion_pillar_cache": True, "metrics_listen": port}
    with Fleet(tmp_path, [master], "cached", **away) as fleet:
        assert fleet.wait_ready(*fleet.ids).call(fleet.glob, "test.ping") == dict.fromkeys(
            fleet.ids, True
        )
        fleet.call("cached-1", "schedule.add", "job", "function=test.true", "seconds=0.1")
        wait_for(
            lambda: "_last_run" in fleet.call("cached-1", "schedule.job_status", "job")["cached-1"]
        )
        with pytest.raises(urllib.error.HTTPError, match="503"):
            scrape(port, "health")


def test_pillar_stays_off_the_disk_by_default(tmp_path, master):
    since, fleet = master.mark(), Fleet(tmp_path, [master], "uncached", size=1)
    master.set_pillar("uncached-1", DUMMY | {"marker": "pillar-marker"})
    with fleet:
        fleet.wait_started(master, since)
    assert not [
        path
        for path in fleet.dir.rglob("*")
        if path.is_file() and b"pillar-marker" in path.read_bytes()
    ]


def test_metrics_health_and_json_logs(tmp_path, plugins):
    port = free_port()
    config = {
        "metrics_listen": port,
        "metrics_per_device": True,
        "log_format": "json",
        "log_level": "info",
    }
    fleet = {'a"b': DUMMY["proxy"], "down": {"proxytype": "probe", "fail": True}}
    with Host(tmp_path, "--plugins-dir", plugins, inventory=fleet, config=config) as host:
        host.wait_ready('a"b').call("*", "test.ping")
        assert scrape(port, "health") == "ok\n"
        expected = {
            'devices{state="ready"}': 1,
            'devices{state="backoff"}': 1,
            'device_up{device="a\\"b"}': 1,
            'device_up{device="down"}': 0,
            "jobs_total": 2,
            "job_failures_total": 1,
        }
        assert {name: metric(port, name) for name in expected} == expected
        # It is retried, though nobody asks.
        wait_for(lambda: metric(port, "login_failures_total") > 1)
    lines = [json.loads(line) for line in host.log().splitlines()]
    (failure,) = [line for line in lines if line["message"].startswith("test.ping failed")]
    assert (failure["device"], failure["level"], len(failure["jid"])) == ("down", "warning", 20)
