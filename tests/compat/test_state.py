"""A state folder that the first release wrote must open whole in every later one.

`record_state.py` made `v1.0/state`, which is never made again. If a test here fails, mend the host.
"""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness.frr import Frr
from harness.salt import Master
from record_state import BEACON, host_in, permit

STATE = Path(__file__).parent / "v1.0/state"
QUEUED_JOB = "20261230024931337953"
COMMIT = "napalm.commit_20261230024931039745"
REVERT = "napalm.revert_20261230024931129421"
UNDO = "napalm.undo_20261230024935731199"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The state's own master, which accepts no new key, and its router as it was left."""
    directory = tmp_path_factory.mktemp("state")
    shutil.copytree(STATE, directory / "host/state")
    shutil.copytree(STATE / "master_pki", directory / "master/pki")
    for key in directory.rglob("*.pem"):
        key.chmod(0o600)
    (directory / "host/plugins").mkdir()
    (directory / "host/plugins/survey.wasm").write_bytes(b"\0asm, cut short")
    left = f"{permit('UNCONFIRMED')}\nroute-map CUT permit 10\n set metric 1"
    with Master(directory / "master", auto_accept=False) as master, Frr(config=left) as router:
        master.set_pillar("sw1", {"site": "north"})
        with host_in(directory / "host", master, router, return_queue_max_age=10**9) as host:
            yield SimpleNamespace(host=host.wait_ready(), master=master, router=router)


def schedule(host, id):
    return host.call(id, "schedule.list", "show_all=True", "return_yaml=False")[id]


def test_its_keys_sign_in_and_its_queued_return_arrives(site):
    event = site.master.wait_event(f"salt/job/{QUEUED_JOB}/ret/sw1")
    assert (event["fun"], event["return"]) == ("test.sleep", True)
    known_hosts = (site.host.dir / "state/pki/known_hosts").read_text()
    assert known_hosts.startswith((STATE / "pki/known_hosts").read_text())


def test_its_last_good_plugin_serves(site):
    assert site.host.call("sw1", "grains.get", "wit") == {"sw1": "1.0.0"}
    assert site.host.call("sw1", "survey.system") == {"sw1": [True, True, 9]}


def test_its_grains_schedule_and_beacons_are_in_force(site):
    assert site.host.call("sw1", "grains.get", "rack") == {"sw1": {"row": 7, "name": "Blåbær"}}
    assert site.host.call("sw1", "beacons.list", "return_yaml=False") == {"sw1": {"watch": BEACON}}
    for id in ("sw1", "r1"):
        nightly = schedule(site.host, id)["nightly"]
        assert (nightly["function"], nightly["args"], nightly["cron"]) == (
            "test.echo",
            ["hi"],
            "0 3 * * *",
        )


def test_its_deferred_calls_wait_for_the_operator_and_then_run(site):
    host, router = site.host, site.router

    def held():
        entries = schedule(host, "r1").items()
        return {
            name.removeprefix("__deferred."): it["held"] for name, it in entries if "held" in it
        }

    assert set(held()) == {COMMIT, REVERT, UNDO} and "an earlier release" in held()[UNDO]
    # Saving the schedule rewrites the file that they are in.
    host.call("r1", "schedule.delete", "nightly")
    assert set(held()) == {COMMIT, REVERT, UNDO}
    assert "CUT" in router.running() and "LATER" not in router.running()

    for name, is_done in [
        (UNDO, lambda config: "CUT" not in config),
        (REVERT, lambda config: "UNCONFIRMED" not in config),
        (COMMIT, lambda config: permit("LATER") in config),
    ]:
        assert host.call("r1", "deferred.release", name)["r1"]["result"] is True
        key = f"__deferred.{name}"
        event = site.master.wait_event(
            "salt/job/*/ret/r1", timeout=90, where=lambda it, key=key: it.get("schedule") == key
        )
        assert event["return"]["result"] is True, event
        assert is_done(router.running()) and key not in schedule(host, "r1"), name
    assert not list((host.dir / "state/saved/r1/deferred").iterdir())
