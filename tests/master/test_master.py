"""The wire, against each supported master."""

import contextlib
import json
import shutil
import time

import pytest
from harness.fleet import Fleet, values
from harness.salt import EACH_VERSION, REFERENCE, Master
from harness.util import wait_for


@pytest.mark.parametrize("transport", ["zeromq", "tcp"])
@pytest.mark.parametrize("version", EACH_VERSION)
def test_a_fleet_runs_each_job_once(tmp_path, request, version, transport):
    with contextlib.ExitStack() as stack:
        if (version, transport) == (REFERENCE, "zeromq"):
            master = request.getfixturevalue("master")
        else:
            master = stack.enter_context(Master(tmp_path / "master", version, transport))
        finger = json.loads(master.key("-F", "--out=json").stdout)["local"]["master.pub"]
        fleet = stack.enter_context(Fleet(tmp_path, [master], "wire", 3, master_finger=finger))
        fleet.wait_started(master)
        since = master.mark()

        # On TCP the first two reach only the connections of their targets, and the third all.
        last = fleet.ids[-1]
        fleet.ping(master)
        assert values(master.job([last], "test.echo", ["é"], tgt_type="list")) == {last: "é"}
        both = f"G@dummy_grain_1:one and {fleet.glob}"
        assert sorted(master.job(both, "test.true", tgt_type="compound")) == fleet.ids

        large = "x" * 300_000
        assert values(master.job(last, "test.echo", [large])) == {last: large}
        assert values(master.job(last, "pillar.get", ["proxy:proxytype"])) == {last: "dummy"}
        assert len(master.events("salt/job/*/ret/wire*", since)) == 3 + 1 + 3 + 1 + 1
        wait_for(lambda: not fleet.queue_files())


def test_the_salt_command_waits_for_a_slow_job(tmp_path, master):
    with Fleet(tmp_path, [master], "slow") as fleet:
        fleet.wait_started(master)
        done = master.cli("salt", "-t1", "--static", "--out=json", fleet.glob, "test.sleep", 4)
        assert json.loads(done.stdout) == dict.fromkeys(fleet.ids, True)
        asked = master.events("salt/job/*/ret/slow-1")
        assert any(it["fun"] == "saltutil.find_job" and it["return"] for it in asked)


def test_every_device_is_present(tmp_path, master):
    with Fleet(tmp_path, [master], "here") as fleet:
        fleet.wait_started(master)
        present = json.loads(master.cli("salt-run", "--out=json", "manage.present").stdout)
        assert set(fleet.ids) <= set(present)


def test_chosen_grains_go_with_the_start_event(tmp_path, master):
    options = {
        "start_event_grains": ["dummy_grain_1", "absent"],
        "enable_legacy_startup_events": False,
    }
    since = master.mark()
    with Fleet(tmp_path, [master], "tell", **options):
        event = master.wait_event("salt/minion/tell-1/start")
    assert event["grains"] == {"dummy_grain_1": "one"}
    assert event["data"].startswith("Minion tell-1 started at ")
    assert not master.events("minion_start", since)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """A master with every optional feature of the wire turned on."""
    with Master(
        tmp_path_factory.mktemp("strict"),
        interface="::",
        ipv6=True,
        zmq_filtering=True,
        publish_session=3,
        request_server_ttl=30,
        master_sign_pubkey=True,
        require_minion_sign_messages=True,
        drop_messages_signature_fail=True,
        signing_algorithm="PKCS1v15-SHA224",
        publish_signing_algorithm="PKCS1v15-SHA224",
    ) as master:
        yield master


def strict_fleet(directory, master, name, signer=None, /, **config):
    pki = directory / "pki"
    pki.mkdir(exist_ok=True)
    shutil.copy(signer or master.pki_dir / "master_sign.pub", pki / "master_sign.pub")
    options = {
        "root_dir": "/",
        "pki_dir": str(pki),
        "cachedir": str(directory / name / "cache"),
        "sock_dir": str(directory / "s"),
        "log_file": str(directory / "log"),
        "pidfile": str(directory / "pid"),
        "verify_master_pubkey_sign": True,
        "minion_sign_messages": True,
        "signing_algorithm": "PKCS1v15-SHA224",
        "encryption_algorithm": "OAEP-SHA224",
    }
    return Fleet(directory, [master], name, **options | config)


def test_filtering_signatures_and_ipv6(tmp_path, strict):
    with strict_fleet(tmp_path, strict, "six", master="::1", ipv6=True) as fleet:
        fleet.wait_started(strict)
        since = strict.mark()
        fleet.ping(strict)
        mixed = {"text": "é", "bytes": b"\xff\x00", "float": 0.1, "big": 2**40, "none": None}
        returned = values(strict.job(fleet.glob, "test.arg", [mixed]))
        assert [it["args"] for it in returned.values()] == [[mixed]] * 2
        assert len(strict.events("salt/job/*/ret/six*", since)) == 4


def test_an_expired_session_is_renewed(tmp_path, strict):
    with strict_fleet(tmp_path, strict, "old") as fleet:
        fleet.wait_started(strict)
        session = strict.dir / "cache/sessions/old-1"
        first = session.read_bytes()
        time.sleep(3.5)
        fleet.ping(strict)
        assert session.read_bytes() != first


def test_a_return_that_the_master_refuses_is_reported(tmp_path, strict):
    with strict_fleet(tmp_path, strict, "unsigned", minion_sign_messages=False) as fleet:
        fleet.wait_started(strict)
        jid = strict.publish("unsigned-1", "test.ping")
        wait_for(lambda: "set minion_sign_messages" in fleet.log())
        assert strict.returns(jid, []) == {}


def test_a_signed_master_key_replaces_the_pin(tmp_path, strict, master):
    fleet = strict_fleet(tmp_path, strict, "repin")
    pin = tmp_path / "pki/minion_master.pub"
    shutil.copy(master.pki_dir / "master.pub", pin)
    with fleet:
        fleet.wait_started(strict)
    assert pin.read_text().strip() == (strict.pki_dir / "master.pub").read_text().strip()


def test_a_master_key_signed_by_another_is_refused(tmp_path, strict, master):
    with strict_fleet(tmp_path, strict, "forged", master.pki_dir / "master.pub") as fleet:
        wait_for(lambda: "the master's key is not signed by" in fleet.log())
    assert not (tmp_path / "pki/minion_master.pub").exists()
    assert not strict.events("salt/minion/forged*/start")


def test_a_master_that_signs_no_key_is_refused_when_a_signature_is_wanted(tmp_path, strict, master):
    with strict_fleet(tmp_path, master, "bare", strict.pki_dir / "master_sign.pub") as fleet:
        wait_for(lambda: "does not have master_sign_pubkey on" in fleet.log())
    assert not master.events("salt/minion/bare*/start")
