"""napalm's two drivers for IOS XR on a simulator, and `config_encoding: xml` on netconfd."""

import contextlib
import json

import pytest
from harness.agents import netconfd
from harness.lab import Lab
from harness.util import wait_for
from harness.vendor_config import INVALID
from harness.xr import LOCKED, START, Xr

TEXT = "interface Loopback0\n description A & <B>"
CHANGED = START.replace("old", "A & <B>")
WAITING = "an earlier commit is waiting to be confirmed"
DRIVERS = ["iosxr", "iosxr_netconf"]
both = pytest.mark.parametrize("driver", DRIVERS)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        routers = {driver: stack.enter_context(Xr()) for driver in DRIVERS}
        devices = {driver: router.settings(driver) for driver, router in routers.items()}
        routers["brief"] = stack.enter_context(Xr())
        devices["brief"] = routers["brief"].settings("iosxr") | {"always_alive": False}
        devices["yang"] = stack.enter_context(netconfd("candidate")).settings(
            proxytype="napalm", driver="iosxr_netconf", optional_args={"config_encoding": "xml"}
        )
        lab = stack.enter_context(Lab(tmp_path_factory.mktemp("xr"), devices))
        lab.routers = routers
        yield lab.wait_ready(timeout=300)


def caller(lab, device):
    return lambda fun, *args, **kwargs: lab.job(device, fun, *args, **kwargs)[1]


@pytest.fixture
def call(lab, driver):
    return caller(lab, driver)


@pytest.fixture
def router(lab, driver):
    router = lab.routers[driver].reset()
    yield router
    assert (router.holder, router.trial) == (None, None)
    assert not any(session.lines for session in router.sessions)


@both
def test_grains(call, driver):
    grains = call("grains.item", "os", "vendor", "model", "version")
    assert grains == {"os": driver, "vendor": "Cisco", "model": "ASR-9901", "version": "7.3.3"}


@both
def test_a_dry_run_a_commit_a_repeat_and_a_rollback(call, router):
    preview = call("net.load_config", text=TEXT, test=True)
    changes = [line.split() for line in preview["diff"].splitlines() if "description" in line]
    assert changes == [["-", "description", "old"], ["+", "description", "A", "&", "<B>"]]
    assert router.commits == [START]
    assert call("net.load_config", text=TEXT)["diff"] == preview["diff"]
    assert call("net.load_config", text=TEXT)["comment"] == "Already configured."
    assert router.commits == [START, CHANGED]
    assert call("net.rollback")["result"] is True and router.running == START
    assert call("net.rollback")["comment"] == "There is no commit to roll back"


@both
def test_a_backup_replaces_what_someone_has_committed_since(call, router):
    backup = call("net.config", source="running")["out"]["running"]
    router.by_hand("ntp server 192.0.2.77")
    done = call("net.load_config", text=backup, replace=True)
    assert (done["diff"], router.running) == ("-  ntp server 192.0.2.77", START)


@both
def test_s18_s19_a_failure_quotes_the_router_and_leaves_nothing(call, router):
    rejected = call("net.load_config", text="ntp server 192.0.2.2\nbogus line")
    assert rejected["result"] is False
    assert "bogus line" in rejected["comment"] and INVALID in rejected["comment"]
    refused = call("net.load_config", text="ntp invalid", revert_in="5m")["comment"]
    assert "The policy is invalid" in refused and refused.endswith("Nothing was changed.")
    call("net.load_config", text=TEXT)
    assert router.commits == [START, CHANGED]


@both
def test_a_commit_among_the_lines_is_never_sent(call, router):
    for rest, words in [
        ("\n commit", "line 3 is the command 'commit'"),
        ("\n com", "line 3 is the command 'com'"),
        ("\nexit\nexit\nyes", "line 5 is the command 'yes'"),
        ("\rcommit", "line 3 is the command 'commit'"),
    ]:
        failed = call("net.load_config", text=TEXT + rest, test=True)
        assert words in failed["comment"] and router.commits == [START]


@both
def test_a_line_that_is_not_authorized_fails_the_whole_push(call, router):
    failed = call("net.load_config", text=f"{TEXT}\nforbidden line")
    assert failed["result"] is False and router.commits == [START]


@both
def test_s17_someone_elses_lock_stays(call, router):
    router.holder = "operator"
    assert LOCKED in call("net.load_config", text=TEXT)["comment"]
    assert (router.holder, router.commits) == ("operator", [START])
    router.holder = None


@both
def test_someone_elses_commit_is_not_rolled_back(call, router):
    call("net.load_config", text=TEXT)
    router.commits += [START, CHANGED]
    assert "not known to be the router's last" in call("net.rollback")["comment"]
    assert len(router.commits) == 4


@both
def test_a_commit_without_an_answer_is_no_verdict(call, router, driver):
    router.fatal = "Commit" if driver == "iosxr" else "commit"
    assert "may have taken effect" in call("net.load_config", text=TEXT)["comment"]
    assert router.commits == [START, CHANGED]
    wait_for(lambda: router.holder is None)


@both
def test_s20_the_router_waits_for_a_confirmation(call, router):
    id = call("net.load_config", text=TEXT, revert_in="5m")["commit_id"]
    call("saltutil.refresh_pillar", wait=True)
    assert call("net.facts")["result"] is True and router.trial[1] == 300
    assert WAITING in call("net.load_config", text="ntp server 192.0.2.9", test=True)["comment"]
    assert call("net.confirm_commit", "1")["result"] is False and router.trial
    assert call("net.confirm_commit", id)["result"] is True
    assert (router.running, router.trial, router.holder) == (CHANGED, None, None)
    assert call("net.rollback")["result"] is True and router.running == START


@both
def test_a_confirmation_after_the_routers_revert_fails(call, router):
    id = call("net.load_config", text=TEXT, revert_in="5m")["commit_id"]
    router.revert_trial()
    assert call("net.confirm_commit", id)["result"] is False
    assert call("net.rollback")["result"] is True and router.commits == [START, CHANGED, START]


@both
def test_a_rollback_has_the_router_revert_a_waiting_commit(call, router):
    call("net.load_config", text=TEXT, revert_in="5m")
    assert call("net.rollback")["result"] is True and router.commits == [START, CHANGED, START]


@pytest.mark.parametrize("driver", ["iosxr"])
def test_the_host_keeps_a_timer_that_is_too_long_for_the_agent(call, router):
    id = call("net.load_config", text=TEXT, revert_in="1h")["commit_id"]
    assert (router.trial, router.holder) == (None, None)
    assert f"{WAITING} (#{id})" in call("net.load_config", text="ntp server ::1")["comment"]
    assert call("net.confirm_commit", id)["result"] is True
    assert call("net.load_config", text="ntp server ::1")["result"] is True


def test_the_host_reverts_where_the_session_will_not_last(lab):
    router = lab.routers["brief"]
    assert lab.ok("brief", "net.load_config", text=TEXT, revert_in="1s")["commit_id"]
    wait_for(lambda: router.commits == [START, CHANGED, START], 60, lab.log)
    assert "Rollback" in router.seen


@pytest.mark.slow
@both
def test_no_timer_is_set_without_a_running_host(tmp_path, router, driver):
    inventory = tmp_path / "devices.json"
    inventory.write_text(json.dumps({"xr": router.settings(driver)}))
    job = ["xr", "net.load_config", "text=hostname xr2", "revert_in=1m"]
    refusal = Lab(tmp_path, None).run("call", "--inventory", inventory, *job).stdout
    assert "only a running host" in refusal and router.commits == [START]


@pytest.mark.parametrize("driver", ["iosxr"])
def test_commands_go_through_an_agent_that_is_started_again_if_need_be(call, router):
    router.end_idle_agents()
    shown = "00:00:00.000 UTC <Thu> Jan 1\nxr1#\nXML>"
    assert call("net.cli", "show clock")["out"] == {"show clock": shown}
    assert INVALID in call("net.cli", "show nothing")["comment"]


@pytest.mark.slow
@both
def test_config_lock_holds_the_lock_between_jobs(tmp_path, driver):
    with Xr() as router, Lab(tmp_path, {"xr": router.settings(driver, config_lock=True)}) as lab:
        call = caller(lab.wait_ready(timeout=300), "xr")
        assert router.holder
        assert call("net.load_config", text=TEXT)["result"] is True and router.holder
        assert call("net.rollback")["result"] is True and router.holder
        assert router.commits == [START, CHANGED, START]


@pytest.mark.slow
@both
def test_the_lock_is_freed_when_the_routers_time_is_up(call, router):
    call("net.load_config", text=TEXT, revert_in="1s")
    assert router.trial[1] == 30
    wait_for(lambda: (router.running, router.holder) == (START, None), 120)


def port(name, extra=""):
    kind = '<type xmlns:t="urn:ietf:params:xml:ns:yang:iana-if-type">t:ethernetCsmacd</type>'
    namespace = "urn:ietf:params:xml:ns:yang:ietf-interfaces"
    row = f"<interface><name>{name}</name>{kind}{extra}</interface>"
    return f'<config><interfaces xmlns="{namespace}">{row}</interfaces></config>'


def test_xml_on_a_real_server(lab):
    call = caller(lab, "yang")

    def running():
        return call("net.config", source="running")["out"]["running"]

    preview = call("net.load_config", text=port("one"), test=True)
    assert "+      <name>one</name>" in preview["diff"] and "one" not in running()
    assert "bogus" in call("net.load_config", text=port("two", "<bogus/>"))["comment"]
    assert call("net.load_config", text=port("one"))["diff"] == preview["diff"]
    backup = running()
    assert "<name>one</name>" in backup and "two" not in backup

    call("net.load_config", text=port("reverted"), revert_in="1h")
    assert "reverted" in running()
    assert call("net.rollback")["result"] is True and running() == backup
    id = call("net.load_config", text=port("kept"), revert_in="1h")["commit_id"]
    assert call("net.confirm_commit", id)["result"] is True and "kept" in running()
    assert call("net.load_config", text=backup, replace=True)["result"] is True
    assert running() == backup

    foreign = '<system xmlns="http://openconfig.net/yang/system"/>'
    assert "not one of XR's own models" in call("net.load_config", text=foreign)["comment"]
    lines = '<cli xmlns="http://cisco.com/ns/yang/Cisco-IOS-XR-cli-cfg">commit</cli>'
    assert "not one of XR's own models" in call("net.load_config", text=lines, test=True)["comment"]
    assert "config_encoding: cli" in call("net.config", sanitized=True)["comment"]
