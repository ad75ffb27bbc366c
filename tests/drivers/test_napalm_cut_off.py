"""A push ends whole or undone, and what is saved for later outlasts the process. On real FRR."""

import fcntl
import json
import signal
import time
from contextlib import contextmanager

import pytest
from harness.frr import Frr
from harness.frr_lab import FrrLab
from harness.host import binary, environment
from harness.lab import Lab
from harness.process import Process
from harness.util import wait_for

BASE = "ip prefix-list OLD seq 5 deny any\nroute-map OUT permit 10\n set metric 5\n"
# A section that is entered again and again takes long to type, and little to undo.
SLOW = (
    "no ip prefix-list OLD\nip prefix-list PUSH permit 10.1.0.1/16\nroute-map OUT permit 10\n"
    + " set metric 1\n" * 30_000
)
THEIRS = "ip prefix-list THEIRS seq 5 permit any"


@pytest.fixture
def router():
    with Frr(config=BASE) as router:
        yield router


def lab_for(router, folder, id="r1", **config):
    folder.mkdir(exist_ok=True)
    login = router.settings()
    device = {key: login[key] for key in ("host", "port", "username", "password")}
    lab = Lab(folder, {id: device | {"proxytype": "napalm", "driver": "frr"}}, **config)
    (lab.files / "slow.conf").write_text(SLOW)
    return lab


def once(lab, fun, *args, id="r1"):
    """A job with no running host."""
    return lab.call(id, fun, *args, flags=["--inventory", lab.inventory])[id]


def start_slow_push(lab, *flags):
    command = [binary(), "call", "-c", lab.config_dir, "--inventory", lab.inventory, *flags]
    command += ["r1", "net.load_config", "salt://slow.conf"]
    return Process(command, lab.log_file, env=environment(lab.home))


def wait_until_half_made(router):
    wait_for(lambda: "set metric 1" in router.running(), 120)


def kill_a_push(lab, router):
    push = start_slow_push(lab)
    wait_until_half_made(router)
    push.end(0)


@pytest.mark.parametrize("cut", ["ctrl-c", "timeout", "limit"])
def test_a_single_call_undoes_its_push_before_it_ends(router, tmp_path, cut):
    before = router.running()
    lab = lab_for(router, tmp_path, plugin_limits={"wall_seconds": 12} if cut == "limit" else {})
    assert once(lab, "test.ping") is True
    push = start_slow_push(lab, *["-t", "12"] * (cut == "timeout"))
    wait_until_half_made(router)
    if cut == "ctrl-c":
        push.send_signal(signal.SIGINT)
    assert push.wait(120) != 0 and "has been undone" in lab.log()
    assert router.running() == before


def test_after_a_kill_reads_only_report_it_and_the_next_push_undoes_it(router, tmp_path):
    lab = lab_for(router, tmp_path)
    kill_a_push(lab, router)
    router.vtysh("configure", THEIRS, "route-map OUT permit 10", "set weight 7")
    half = router.running()
    assert "was cut off" in once(lab, "net.config", "running")["comment"]
    assert "was cut off" in once(lab, "net.load_config", f"text={THEIRS}", "test=True")["comment"]
    assert router.running() == half
    assert "has been undone" in once(lab, "net.load_config", f"text={THEIRS}")["comment"]
    running = router.running()
    assert "PUSH" not in running and "OLD seq 5 deny any" in running and THEIRS in running
    assert " set metric 5\n set weight 7\n" in running


def test_a_host_that_starts_finishes_the_undo_of_a_killed_call(router, tmp_path):
    before, lab = router.running(), lab_for(router, tmp_path)
    kill_a_push(lab, router)
    with lab:
        wait_for(lambda: router.running() == before, 120, lab.log)


def test_an_undo_goes_by_the_device_and_not_by_its_id(router, tmp_path):
    before, saved = router.running(), str(tmp_path / "saved")
    kill_a_push(lab_for(router, tmp_path / "lab", saved_dir=saved), router)
    with Frr(config="ip prefix-list PUSH seq 5 permit 10.1.0.0/16") as namesake:
        untouched = namesake.running()
        prod = lab_for(namesake, tmp_path / "prod", saved_dir=saved)
        done = once(prod, "net.load_config", "text=hostname r1")
        assert "is not carried out" in done["comment"] and namesake.running() == untouched
    renamed = lab_for(router, tmp_path / "renamed", "edge1", saved_dir=saved)
    once(renamed, "net.load_config", "text=hostname r1", id="edge1")
    assert router.running() == before


@contextmanager
def delayed_commit_at_a_busy_router(lab):
    """Gives the id of a commit that is due, and waits for the lock that another push would hold."""
    lab.wait_ready().ok("r1", "net.load_config", text="ip prefix-list FIRST permit any")
    (lock_file,) = lab.dir.rglob("device.lock")
    with lock_file.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        id = lab.ok("r1", "net.load_config", text=THEIRS, commit_in="1s")["commit_id"]
        wait_for(lambda: "net.run_deferred" in str(lab.ok("r1", "saltutil.running")), 60, lab.log)
        # Had the commit left the disk at the start of its job, this is time enough to see it go.
        time.sleep(2)
        yield id


@pytest.mark.parametrize("cut", ["kill -9", "shutdown", "connection"])
def test_a_delayed_commit_outlasts_a_cut_that_comes_before_its_first_line(router, tmp_path, cut):
    with lab_for(router, tmp_path, shutdown_timeout=0) as lab:
        end, start = {
            "kill -9": (lab.kill, lab.start),
            "shutdown": (lab.stop, lab.start),
            "connection": (router.sshd.stop, router.sshd.start),
        }[cut]
        with delayed_commit_at_a_busy_router(lab):
            end()
            start()
        wait_for(lambda: "Carried out the saved commit" in lab.log(), 120, lab.log)
        assert THEIRS in router.running()
        assert "__deferred" not in str(lab.ok("r1", "schedule.list", show_all=True))


def test_a_delayed_commit_can_be_dropped_until_its_first_line(router, tmp_path):
    with lab_for(router, tmp_path) as lab:
        with delayed_commit_at_a_busy_router(lab) as id:
            assert lab.ok("r1", "schedule.delete", f"__deferred.napalm.commit_{id}")["result"]
        wait_for(lambda: "net.run_deferred" not in str(lab.ok("r1", "saltutil.running")), 120)
        assert f"The saved commit_{id} failed" not in lab.log()
        assert THEIRS not in router.running()
        assert "__deferred" not in str(lab.ok("r1", "schedule.list", show_all=True))


def test_staged_text_and_the_last_commit_outlast_the_process_at_any_size(router, tmp_path):
    before, lab = router.running(), lab_for(router, tmp_path)
    assert "no config is staged" in once(lab, "net.commit")["comment"]
    (lab.files / "big.conf").write_text(f"{THEIRS}\n" + f"! {'x' * 98}\n" * 12_000)
    assert once(lab, "net.load_config", "salt://big.conf", "commit=False")["result"] is True
    assert once(lab, "net.load_config", "text=do reload", "commit=False")["result"] is False
    assert once(lab, "net.commit")["result"] is True and THEIRS in router.running()
    assert once(lab, "net.rollback")["result"] is True and router.running() == before


def test_a_commit_fails_if_a_failed_push_has_dropped_the_staged_text(router, tmp_path):
    lab = lab_for(router, tmp_path)
    once(lab, "net.load_config", f"text={THEIRS}", "commit=False")
    assert "has been dropped" in once(lab, "net.load_config", "text=frobnicate")["comment"]
    assert once(lab, "net.commit")["result"] is False and THEIRS not in router.running()


def test_undoing_the_deletion_of_a_route_map_in_use_does_not_crash_bgpd(tmp_path):
    use = "router bgp 65001\n address-family ipv4 unicast\n  neighbor CORE route-map {} in\n"
    with FrrLab("8") as routers, Lab(tmp_path, {"r1": routers.settings()}) as lab:
        config = f"no bgp route-map delay-timer\n{BASE}{use.format('OUT')}"
        routers.r1.configure(config.splitlines())
        before = routers.r1.running()
        text = json.dumps(
            f"{use.format('OUT')}  neighbor CORE route-map OUT out\nno route-map OUT\nbogus"
        )
        failed = lab.wait_ready().fails("r1", "net.load_config", f"text={text}")
        assert "The config is as it was." in failed and routers.r1.running() == before
        assert routers.session()["connectionsDropped"] == 0
