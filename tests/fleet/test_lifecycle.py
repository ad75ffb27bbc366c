"""One device's life: start-up, retries and keepalive."""

import shutil

import pytest
import yaml
from harness.guests import probe
from harness.host import Host
from harness.util import wait_for


@pytest.fixture
def plugins(tmp_path):
    (tmp_path / "plugins").mkdir()
    shutil.copy(probe(1), tmp_path / "plugins/probe.wasm")
    return ["--plugins-dir", tmp_path / "plugins"]


def counts(host, device):
    return host.call(device, "probe.counts")[device]


def test_pillar_is_compiled_again_for_the_drivers_grains_but_not_on_a_warm_start(tmp_path, master):
    master.set_pillar(
        "warm", "proxy: {proxytype: dummy}\nseen: {{ grains.get('dummy_grain_1') }}\n"
    )
    host = Host(tmp_path, "--proxyid", "warm", master=master)
    for compiles in (2, 1):
        since = master.mark()
        with host:
            master.wait_event("salt/minion/warm/start", since)
            assert len(master.events("minion/refresh/warm", since)) == compiles
            assert master.job("warm", "pillar.get", ["seen"])["warm"]["return"] == "one"
        assert [event["id"] for event in master.events("minion_start", since)] == ["warm"]


@pytest.mark.parametrize(
    ("id", "pillar", "message"),
    [
        (
            "lone",
            {"role": "core"},
            "No proxy key found in pillar or opts for id lone. "
            "Check your pillar/opts configuration and contents.  Salt-proxy aborted.",
        ),
        ("lone2", {"proxy": {"proxytype": "nosuch"}}, "Proxymodule nosuch could not be loaded"),
        ("lone3", "proxy: [", "Pillar did not render"),
    ],
)
def test_a_lone_proxy_with_nothing_to_drive_ends(tmp_path, master, id, pillar, message):
    master.set_pillar(id, pillar)
    with Host(tmp_path, "--proxyid", id, master=master) as host:
        assert host.wait() == 1
        assert message in host.log()


def test_the_config_can_hold_the_proxy_key_and_keep_the_drivers_grains_out(tmp_path):
    config = {"proxy": {"proxytype": "dummy"}, "proxy_merge_grains_in_module": False}
    with Host(tmp_path, "--proxyid", "own", config=config) as host:
        found = host.wait_ready().call("own", "grains.item", "os", "dummy_grain_1")
        assert found == {"own": {"os": "proxy", "dummy_grain_1": ""}}


def test_a_failed_init_is_retried_and_jobs_meanwhile_get_the_cause(tmp_path, plugins):
    with Host(tmp_path, *plugins, inventory={"p": {"proxytype": "probe", "fail": True}}) as host:
        wait_for(lambda: "Cannot open the device" in host.log())
        cause = "ERROR: p is not connected: the setting 'fail' is true"
        for function in ("probe.version", "test.ping"):
            assert host.call("p", function) == {"p": cause}
        assert host.call("p", "grains.get", "id") == {"p": "p"}
        assert host.status()["p"]["state"] == "backoff"

        host.inventory.write_text(yaml.safe_dump({"p": {"proxytype": "probe"}}))
        host.signal(1)
        assert host.wait_ready().call("p", "test.ping") == {"p": True}
        assert host.log().count("Cannot open the device") == 1


def test_keepalive_reopens_a_dead_connection_unless_the_device_is_rebooting(tmp_path, plugins):
    fleet = {name: {"proxytype": "probe"} for name in ("rebooting", "dead")}
    config = {"proxy_keep_alive_interval": 0.005}
    with Host(tmp_path, *plugins, "-l", "info", inventory=fleet, config=config) as host:
        host.wait_ready().call("rebooting", "probe.rebooting", "True")
        host.call("*", "probe.die")
        wait_for(lambda: counts(host, "dead")["inits"] == 2)
        wait_for(lambda: host.log().count("rebooting: The device is rebooting") > 2)
        assert (counts(host, "dead")["shutdowns"], counts(host, "rebooting")["inits"]) == (1, 1)

        host.call("rebooting", "probe.rebooting", "False")
        wait_for(lambda: counts(host, "rebooting")["inits"] == 2)


def test_without_keepalive_only_proxy_reconnect_reopens(tmp_path, plugins):
    config = {"proxy_keep_alive": False, "proxy_keep_alive_interval": 0.001}
    with Host(tmp_path, *plugins, inventory={"p": {"proxytype": "probe"}}, config=config) as host:
        host.wait_ready().call("p", "probe.die")
        host.call("p", "test.sleep", "0.5")
        assert counts(host, "p")["inits"] == 1
        assert host.call("p", "status.proxy_reconnect", "probe") == {"p": True}
        assert counts(host, "p")["inits"] == 2


def test_always_alive_false_opens_the_device_for_each_job(tmp_path, plugins):
    fleet = {
        "p": {"proxytype": "probe"},
        "late": {"proxytype": "probe", "skip_connect_on_init": True},
    }
    with Host(tmp_path, *plugins, inventory=fleet, config={"proxy_always_alive": False}) as host:
        host.wait_ready()
        for jobs in (1, 2):
            wait_for(lambda: {row["state"] for row in host.status().values()} == {"idle"})
            assert (counts(host, "p")["inits"], counts(host, "late")["inits"]) == (jobs + 1, jobs)
        # One job keeps one session, however often it comes back to the driver.
        wait_for(lambda: host.status()["p"]["state"] == "idle")
        both = host.call("p", "probe.version,test.sleep,probe.counts", ",", "0.3", ",")["p"]
        assert both["probe.counts"]["calls"] == 1
