"""Acceptance, trust, rotation, and sharing key folders with salt-proxy."""

import time

import pytest
from harness.fleet import DUMMY, QUICK, Fleet, values
from harness.host import Host
from harness.salt import Master, StockProxy
from harness.util import wait_for

PENDING = "The Salt Master has cached the public key"
REJECTED = "The Salt Master has rejected this minion's public key"


@pytest.fixture(scope="module")
def wary(tmp_path_factory):
    """A master that accepts nobody unasked, and rotates its key promptly."""
    directory = tmp_path_factory.mktemp("wary")
    (directory / "autosign").mkdir()
    (directory / "autosign/ticket").write_text("golden\n")
    options = {"loop_interval": 1, "autosign_grains_dir": str(directory / "autosign")}
    with Master(directory, auto_accept=False, **options) as master:
        yield master


def decide(master, id, verdict="minions", before="minions_pre"):
    """What salt-key does, without its second of start-up."""
    key = master.pki_dir / before / id
    wait_for(lambda: key.exists() and key.read_text())
    key.rename(master.pki_dir / verdict / id)


def lone(directory, master, id, **config):
    master.set_pillar(id, DUMMY)
    return Host(directory, "--proxyid", id, master=master, config=QUICK | config)


def problem(host, id):
    return host.status().get(id, {}).get("error") or ""


def test_a_pending_device_waits_and_holds_up_no_other(tmp_path, wary):
    with Fleet(tmp_path, [wary], "wait") as fleet:
        decide(wary, "wait")
        decide(wary, "wait-2")
        wary.wait_event("salt/minion/wait-2/start")
        wait_for(lambda: PENDING in problem(fleet, "wait-1"))
        assert values(wary.job("wait-2", "test.ping")) == {"wait-2": True}
        time.sleep(1.5)
        assert len([it for it in fleet.log().splitlines() if PENDING in it and "wait-1" in it]) == 1
        decide(wary, "wait-1")
        fleet.wait_started(wary).ping(wary)


def test_autosign_grains_get_a_key_accepted(tmp_path, wary):
    with lone(tmp_path, wary, "auto", grains={"ticket": "golden"}, autosign_grains=["ticket"]):
        wary.wait_event("salt/minion/auto/start")
    assert (wary.pki_dir / "minions/auto").exists()


def test_a_rejected_proxy_exits(tmp_path, wary):
    with lone(tmp_path, wary, "no") as host:
        decide(wary, "no", "minions_rejected")
        assert host.wait() != 0
        assert REJECTED in host.log()


def test_rejected_retry_keeps_asking(tmp_path, wary):
    with lone(tmp_path, wary, "again", rejected_retry=True) as host:
        decide(wary, "again", "minions_rejected")
        wait_for(lambda: REJECTED in problem(host, "again") if REJECTED in host.log() else False)
        decide(wary, "again", before="minions_rejected")
        wary.wait_event("salt/minion/again/start")


def test_rotation_in_mid_job_loses_nothing_and_costs_one_sign_in(tmp_path, wary):
    with Fleet(tmp_path, [wary], "turn", 3) as fleet:
        for id in [fleet.control, *fleet.ids]:
            decide(wary, id)
        lives = fleet.wait_started(wary).lives()
        (wary.pki_dir / "minions/other").write_text((wary.pki_dir / "master.pub").read_text())
        since = wary.mark()
        running = wary.publish(fleet.glob, "test.sleep", [8])
        wary.key("-d", "other")
        wary.wait_event("key", since, where=lambda data: data.get("rotate_aes_key"))

        fleet.ping(wary)
        assert values(wary.returns(running)) == dict.fromkeys(fleet.ids, True)
        assert len(wary.events("salt/auth", since)) == 1
        assert fleet.lives() == lives


def test_a_deleted_id_stops_obeying_and_its_return_waits_for_acceptance(tmp_path, wary):
    with Fleet(tmp_path, [wary], "gone") as fleet:
        for id in [fleet.control, *fleet.ids]:
            decide(wary, id)
        fleet.wait_started(wary)
        running = wary.publish("gone-1", "test.sleep", [2])
        (wary.pki_dir / "minions/gone-1").unlink()
        wait_for(fleet.queue_files)

        assert list(wary.job(fleet.glob, "grains.setval", ["seen", 1])) == ["gone-2"]
        decide(wary, "gone-1")
        assert values(wary.returns(running)) == {"gone-1": True}
        wait_for(lambda: len(wary.events("salt/minion/gone-1/start")) == 2)
        assert values(wary.job(fleet.glob, "grains.get", ["seen"])) == {"gone-1": "", "gone-2": 1}


def test_a_wrong_finger_is_refused(tmp_path, master):
    with lone(tmp_path, master, "finger", master_finger=":".join(["ab"] * 32)) as host:
        assert host.wait() != 0
        assert "does not match master_finger" in host.log()
    assert not list(tmp_path.glob("**/minion_master.pub"))
    assert not master.events("salt/minion/finger/start")


def test_a_changed_master_key_is_refused_until_the_pin_is_removed(tmp_path, master, wary):
    pin = tmp_path / "pki/minion_master.pub"
    pin.parent.mkdir()
    old = (wary.pki_dir / "master.pub").read_text()
    pin.write_text(old)
    with lone(tmp_path, master, "pinned", pki_dir="/pki") as host:
        assert host.wait() != 0
        assert "The master key has changed" in host.log()
        assert str(pin) in host.log()
        assert pin.read_text() == old
        assert not master.events("salt/minion/pinned/start")
        pin.unlink()
        host.start()
        master.wait_event("salt/minion/pinned/start")


@pytest.mark.parametrize("per_id", [False, True], ids=["shared key", "key per id"])
def test_takeover_and_back(tmp_path, wary, per_id):
    id = f"swap{int(per_id)}"
    wary.set_pillar(id, DUMMY)
    layout = {"append_minionid_config_dirs": ["pki_dir", "cachedir"]} if per_id else {}
    stock = StockProxy(tmp_path, wary, id, acceptance_wait_time=1, **layout)

    def keys():
        return {path: path.read_bytes() for path in tmp_path.glob("pki/**/*.p*")}

    try:
        stock.start(wait=False)
        decide(wary, id)
        stock.wait_ready().kill()
        before, since = keys(), wary.mark()
        assert {path.parent.name for path in before} == {id if per_id else "pki"}

        with Host(tmp_path, "--proxyid", id):
            wary.wait_event(f"salt/minion/{id}/start", since)
            assert values(wary.job(id, "test.ping")) == {id: True}
        assert keys() == before

        stock.start()
        assert values(wary.job(id, "test.ping")) == {id: True}
        assert {event["act"] for event in wary.events("salt/auth", since)} == {"accept"}
    finally:
        stock.close()


def test_salt_proxy_starts_on_keys_that_proxyhost_made(tmp_path, master):
    layout = {"append_minionid_config_dirs": ["pki_dir", "cachedir"], "pki_dir": "/pki"}
    with Fleet(tmp_path, [master], "made", **layout) as fleet:
        fleet.wait_started(master)
    keys = {path.parent.name: path.read_text() for path in fleet.dir.glob("pki/*/minion.pub")}
    assert sorted(keys) == ["made", *fleet.ids]
    assert len(set(keys.values())) == 3

    del layout["pki_dir"]
    with StockProxy(fleet.dir, master, "made-1", **layout):
        assert values(master.job("made-1", "test.ping")) == {"made-1": True}
