"""No return is lost, and nothing restarts, whatever happens to the masters."""

import contextlib
import hashlib
import os
import shutil
import signal
import stat
import time
from types import SimpleNamespace

import pytest
from harness.fleet import Fleet, values
from harness.salt import Master
from harness.util import wait_for

# Each test starts and kills masters of its own.
pytestmark = pytest.mark.slow

OUTAGE = 60
TRANSPORTS = ["zeromq", "tcp"]


def start_job(master, fleet):
    """Publish a job that lasts until `end_job`, and return its jid once all are running it."""
    line = f"until [ -e {fleet.dir}/end ]; do sleep 0.3; done; echo done"
    jid = fleet.wait_for_job(fleet.ids[0], master.publish(fleet.glob, "cmd.run", [line]))
    found = values(master.job(fleet.glob, "saltutil.find_job", [jid], expect=fleet.ids))
    assert all(found.values()), found
    return jid


def end_job(fleet):
    (fleet.dir / "end").touch()


def delivered(master, fleet, jid, value="done"):
    return values(master.returns(jid, fleet.ids)) == dict.fromkeys(fleet.ids, value)


@pytest.fixture(scope="module")
def outage(tmp_path_factory):
    """Masters on both transports, killed in mid-job. Other tests run while they are away."""
    with contextlib.ExitStack() as stack:
        sites = {}
        for transport in TRANSPORTS:
            directory = tmp_path_factory.mktemp(transport)
            master = stack.enter_context(Master(directory / "master", transport=transport))
            steady = stack.enter_context(Fleet(directory, [master], "steady", 5))
            killed = stack.enter_context(Fleet(directory, [master], "killed"))
            lives = steady.wait_started(master).lives()
            killed.wait_started(master)
            jids = {fleet: start_job(master, fleet) for fleet in (steady, killed)}
            master.kill()
            end_job(steady)
            end_job(killed)
            assert not any(master.returns(jid, []) for jid in jids.values())
            sites[transport] = SimpleNamespace(
                master=master,
                steady=steady,
                killed=killed,
                lives=lives,
                jids=jids,
                since=master.mark(),
                back=time.monotonic() + OUTAGE,
            )
        yield sites


@pytest.fixture(scope="module")
def pair(outage, tmp_path_factory):
    """Two masters with one key, as Salt's multi-master set-up has them."""
    directory = tmp_path_factory.mktemp("pair")
    with Master(directory / "first") as first:
        shutil.copytree(first.pki_dir, directory / "second/pki")
        with Master(directory / "second") as second:
            yield first, second


def queued(fleet, jid):
    return sum(path.read_bytes().count(jid.encode()) for path in fleet.queue_files())


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_returns_wait_on_disk_and_devices_keep_working(outage, transport):
    site = outage[transport]
    wait_for(lambda: queued(site.steady, site.jids[site.steady]) >= len(site.steady.ids))
    for path in site.steady.queue_files():
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    assert site.steady.call("steady-1", "test.ping") == {"steady-1": True}
    assert " queued, 0 dropped" in site.steady.run("status").stderr

    wait_for(lambda: queued(site.killed, site.jids[site.killed]) >= len(site.killed.ids))
    site.killed.kill()
    site.killed.start()


def test_with_all_active_a_return_goes_to_the_master_that_asked(tmp_path, pair):
    with Fleet(tmp_path, pair, "both") as fleet:
        for master, other in (pair, reversed(pair)):
            fleet.wait_started(master)
            jid = master.publish(fleet.glob, "test.ping")
            assert delivered(master, fleet, jid, True)
            assert not other.returns(jid, [])
        # Each master has learnt the grains, though only one compiled the pillar in use.
        for master in pair:
            cache = master.dir / "cache/minions/both-2/data.p"
            wait_for(lambda cache=cache: cache.exists() and b"dummy_grain_1" in cache.read_bytes())


def test_failover_in_mid_job_and_failback(tmp_path, pair):
    first, second = pair
    options = {"master_type": "failover", "master_failback": True, "master_alive_interval": 1}
    with Fleet(tmp_path, pair, "over", 4, log_level="info", **options) as fleet:
        lives = fleet.wait_started(first).lives()
        assert not second.events("salt/minion/over*/start")
        jid = start_job(first, fleet)
        first.kill()
        end_job(fleet)
        assert delivered(second, fleet, jid)
        wait_for(lambda: stored(second, fleet, jid))
        fleet.wait_started(second).ping(second)

        first.start()
        wait_for(lambda: fleet.log().count(f"Connected to master 127.0.0.1:{port(first)}") == 2)
        wait_for(lambda: is_heard(first, fleet), 60)
        fleet.ping(first)
        assert not second.job(fleet.glob, "test.ping", timeout=1, check=False)
        assert not first.returns(jid, [])
        assert fleet.lives() == lives


def port(master):
    return master.config["ret_port"]


def test_a_return_in_flight_to_a_frozen_master_goes_to_the_next(tmp_path, pair):
    first, second = pair
    with Fleet(tmp_path, pair, "cold", master_type="failover", master_alive_interval=1) as fleet:
        fleet.wait_started(first)
        jid = start_job(first, fleet)
        os.killpg(first.process.pid, signal.SIGSTOP)
        try:
            end_job(fleet)
            assert delivered(second, fleet, jid)
        finally:
            os.killpg(first.process.pid, signal.SIGCONT)
        assert "does not answer heartbeats" in fleet.log()


def test_a_full_queue_is_reported_and_the_other_master_is_still_served(tmp_path, pair):
    first, second = pair
    with Fleet(tmp_path, pair, "full", 8, return_queue_max_bytes=1000) as fleet:
        fleet.wait_started(first).wait_started(second)
        start_job(second, fleet)
        second.kill()
        end_job(fleet)
        wait_for(lambda: "the return queue is full" in fleet.log())
        wait_for(lambda: (queue := fleet.link()["queue"])["length"] + queue["dropped"] >= 8)
        assert "the return queue is full" in fleet.run("status").stderr
        assert 0 < sum(path.stat().st_size for path in fleet.queue_files()) <= 1000
        assert [it["connected"] for it in fleet.link()["masters"].values()] == [True, False]
        fleet.ping(first)


@pytest.fixture
def site(outage, request):
    site = outage[request.param]
    time.sleep(max(0, site.back - time.monotonic()))
    site.master.start()
    return site


def is_heard(master, fleet):
    """Whether the devices have come back to a master that has just started.

    Salt drops a job for an id that is between two connections, and the start events that would
    say so can reach the master before its bus has a listener.
    """
    return len(master.job(fleet.glob, "test.true", timeout=2, check=False)) == len(fleet.ids)


def stored(master, fleet, jid):
    """From the job cache: a starting master can take a return before its bus has a listener."""
    digest = hashlib.sha256(jid.encode()).hexdigest()
    job = master.dir / "cache/jobs" / digest[:2] / digest[2:]
    return all((job / id / "return.p").exists() for id in fleet.ids)


@pytest.mark.parametrize("site", TRANSPORTS, indirect=True)
def test_a_master_killed_for_a_minute_gets_every_return(site):
    wait_for(lambda: stored(site.master, site.steady, site.jids[site.steady]), 60)
    wait_for(lambda: not site.steady.queue_files())
    wait_for(lambda: is_heard(site.master, site.steady))
    site.steady.ping(site.master)
    assert site.steady.lives() == site.lives
    assert site.steady.link()["queue"]["dropped"] == 0
    assert site.steady.log().count("Connection refused") == 1


@pytest.mark.parametrize("site", TRANSPORTS, indirect=True)
def test_returns_survive_kill_9_of_proxyhost(site):
    wait_for(lambda: stored(site.master, site.killed, site.jids[site.killed]), 60)
    wait_for(lambda: not site.killed.queue_files())
