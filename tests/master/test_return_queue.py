"""A full queue holds jobs back and loses nothing, and no return blocks those behind it."""

import contextlib
import time

import pytest
from harness.fleet import Fleet, values
from harness.queue_file import record, write_queue
from harness.relay import Relay
from harness.salt import Master
from harness.util import wait_for

BIG = "x" * 50_000
SMALL_MESSAGES = {"master_max_message_bytes": 1 << 16}
LIMITS = {"bytes": {"return_queue_max_bytes": 150_000}, "entries": {"return_queue_max_entries": 1}}


@pytest.fixture
def relayed(tmp_path, master):
    """Makes a started fleet, and the relay through which it reaches the master."""
    with contextlib.ExitStack() as stack:

        def make(name, size=2, **config):
            relay = stack.enter_context(Relay(master))
            fleet = Fleet(tmp_path, [master], name, size, master_port=relay.port, **config)
            stack.enter_context(fleet).wait_started(master)
            stack.callback(relay.release)
            return fleet, relay

        yield make


def queue(fleet):
    return fleet.link()["queue"]


@pytest.mark.parametrize("limit", LIMITS)
def test_a_burst_over_the_limit_all_arrives(relayed, master, limit):
    fleet, _ = relayed(f"burst{limit}", 6, **LIMITS[limit])
    since = master.mark()
    jids = [master.publish(fleet.glob, "test.echo", [BIG + str(n)]) for n in range(3)]
    master.publish(fleet.glob, "event.send", [f"burst/{limit}"], {"text": BIG})
    for n, jid in enumerate(jids):
        assert values(master.returns(jid, fleet.ids)) == dict.fromkeys(fleet.ids, BIG + str(n))
    wait_for(lambda: len(master.events(f"burst/{limit}", since)) == 6)
    assert queue(fleet)["dropped"] == 0


@pytest.mark.parametrize("limit", LIMITS)
def test_a_full_queue_holds_jobs_which_can_be_found_and_killed(relayed, master, tmp_path, limit):
    fleet, relay = relayed(f"held{limit}", 3, **LIMITS[limit])
    *busy, free = fleet.ids
    # The control proxy's own start events would fill the queue too.
    master.wait_event(f"salt/minion/{fleet.control}/start", 0)
    wait_for(lambda: queue(fleet)["length"] == 0)
    relay.hold()
    big = master.publish(busy, "test.echo", [BIG], tgt_type="list")
    wait_for(lambda: queue(fleet)["full"] and queue(fleet)["length"] == 2)
    assert "jobs wait for the master" in fleet.run("status").stderr
    kept, killed = (
        fleet.wait_for_job(free, master.publish(free, "cmd.run", [f"touch {tmp_path}/{it}"]))
        for it in "ab"
    )

    def find(jid):
        return master.job(free, "saltutil.find_job", [jid], expect=[free])[free]["return"]

    assert find(kept)["jid"] == kept
    assert master.job(free, "saltutil.kill_job", [killed], expect=[free])[free]["success"]
    assert fleet.call(free, "test.ping") == {free: True}
    assert not (tmp_path / "a").exists()

    relay.release()
    assert values(master.returns(big, busy)) == dict.fromkeys(busy, BIG)
    assert master.returns(kept, [free])[free]["success"]
    assert (tmp_path / "a").exists() and not (tmp_path / "b").exists() and not find(killed)
    assert queue(fleet)["dropped"] == 0


def test_a_master_that_is_slow_to_sign_in_is_not_away(tmp_path, master):
    with Relay(master, large=0) as relay:
        relay.hold()
        config = {"master_port": relay.port} | LIMITS["entries"]
        with Fleet(tmp_path, [master], "slowstart", 3, **config) as fleet:
            wait_for(lambda: fleet.run("status").stdout, 120)
            # A master counts as away after 10 s.
            time.sleep(12)
            relay.release()
            fleet.wait_started(master)
            assert queue(fleet)["dropped"] == 0


def test_a_stop_saves_what_is_larger_than_the_queue(relayed, master):
    fleet, relay = relayed("stopped", return_queue_max_bytes=1000, shutdown_timeout=0)
    since = master.mark()
    relay.hold()
    fleet.run("call", "-t", 1, fleet.glob, "event.send", "stopped/big", f"text={BIG}")
    wait_for(lambda: queue(fleet)["length"] == 2)
    assert fleet.stop() == 0
    assert sum(file.stat().st_size for file in fleet.queue_files()) > 2 * len(BIG)
    relay.release()
    fleet.start()
    for id in fleet.ids:
        event = master.wait_event("stopped/big", since, where=lambda it, id=id: it["id"] == id)
        assert event["data"]["text"] == BIG
    wait_for(lambda: not fleet.queue_files())


def test_a_master_that_is_away_holds_no_job_back(relayed, tmp_path):
    runs = tmp_path / "runs"
    tick = {"function": "cmd.run", "args": [f"echo >> {runs}"], "seconds": 1}
    fleet, relay = relayed("away", 1, return_queue_max_entries=2, schedule={"tick": tick})
    wait_for(runs.exists)
    relay.close()
    wait_for(lambda: queue(fleet)["dropped"] > 0, 90, interval=0.5)
    before = runs.stat().st_size
    wait_for(lambda: runs.stat().st_size > before + 2)
    assert "return_queue_max_entries is 2" in queue(fleet)["error"]
    assert not queue(fleet)["full"]


@pytest.fixture(scope="module")
def tcp_master(tmp_path_factory):
    with Master(tmp_path_factory.mktemp("tcp"), transport="tcp") as running:
        yield running


@pytest.mark.parametrize(("which", "ordered"), [("master", False), ("tcp_master", True)])
def test_what_is_too_large_becomes_an_error(tmp_path, request, which, ordered):
    master, id = request.getfixturevalue(which), "large-1"
    with Fleet(
        tmp_path, [master], "large", 1, multifunc_ordered=ordered, **SMALL_MESSAGES
    ) as fleet:
        fleet.wait_started(master)
        event = master.job(id, "test.echo", [BIG * 2], expect=[id])[id]
        assert (event["success"], event["retcode"], event["fun"]) == (False, 1, "test.echo")
        assert event["return"].startswith("ERROR: the function ran, with retcode 0, but")
        assert "at most 65536" in event["return"]

        event = master.job(id, ["test.echo", "test.ping"], [[BIG], []], expect=[id])[id]
        assert event["retcode"] == ([1, 1] if ordered else {"test.echo": 1, "test.ping": 1})

        for call in [("event.send", "tag"), ("mine.send", "test.echo")]:
            assert "at most 65536" in fleet.call(id, *call, f"text={BIG * 2}")[id]

        since = master.mark()
        job = {"function": "test.echo", "job_args": [BIG], "seconds": 1}
        master.job(id, "schedule.add", ["big"], job, expect=[id])
        scheduled = master.wait_event(
            f"salt/job/*/ret/{id}", since, where=lambda it: "schedule" in it
        )
        assert "at most 65536" in scheduled["return"]
        fleet.ping(master)
        assert queue(fleet)["dropped"] == 0


@pytest.mark.parametrize("ordered", [False, True])
def test_the_master_takes_the_refusal_of_several_functions(tmp_path, master, ordered):
    name = f"several{ordered:d}"
    id, functions = f"{name}-1", ["test.sleep", "test.ping"]
    with Fleet(tmp_path, [master], name, 1, multifunc_ordered=ordered, shutdown_timeout=0) as fleet:
        fleet.wait_started(master)
        jid = fleet.wait_for_job(id, master.publish(id, functions, [[600], []]))
        assert fleet.stop() == 0
        fleet.start()
        fleet.wait_ready()
        event = master.returns(jid, [id])[id]
        assert event["retcode"] == ([1, 1] if ordered else dict.fromkeys(functions, 1))
        assert "was shut down" in event["return"][0 if ordered else "test.sleep"]
        wait_for(lambda: not fleet.queue_files())
        assert queue(fleet)["dropped"] == 0


def test_a_return_on_which_the_master_hangs_up_becomes_an_error(relayed, master):
    fleet, relay = relayed("cut", 1)
    relay.cuts_large = True
    event = master.job("cut-1", "test.echo", [BIG * 12], expect=["cut-1"])["cut-1"]
    assert event["retcode"] == 1 and "it failed 3 times" in event["return"]
    fleet.ping(master)


def test_saved_returns_arrive_whatever_their_time_or_size(tmp_path, master):
    fleet = Fleet(tmp_path, [master], "saved", 1, return_queue_max_age=3600, **SMALL_MESSAGES)
    saved = {
        "20260101000000000001": (1, BIG * 2),
        "20260101000000000002": (1, "from before the clock was set"),
        "20260101000000000003": (1 << 40, "from before it was set back"),
    }
    keys = fleet.dir / "etc/salt/pki/proxy"
    records = [record("saved-1", keys, time, jid, value) for jid, (time, value) in saved.items()]
    write_queue(fleet.dir / "var/cache/salt/proxy/saved", "saved", records)
    with fleet:
        large, *rest = (master.wait_event(f"salt/job/{jid}/ret/saved-1") for jid in saved)
        assert "at most 65536" in large["return"]
        assert [it["return"] for it in rest] == [value for _, value in saved.values()][1:]
        assert all(it["tgt"] == ["saved-1"] for it in rest)
        assert queue(fleet)["dropped"] == 0
