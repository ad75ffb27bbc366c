"""Junos's private candidates and lasting locks, on a scripted server."""

import contextlib

import pytest
from harness.lab import Lab
from harness.scripted import Junos
from harness.util import wait_for

START = ["set system host-name mx1"]
LOST = "the session has ended in which a candidate was opened by hand"


def napalm(router, **options):
    return router.sshd.settings(proxytype="napalm", driver="junos", optional_args=options)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        router, held = stack.enter_context(Junos()), stack.enter_context(Junos())
        devices = {
            "junos": router.sshd.settings(proxytype="junos"),
            "netconf": router.sshd.settings(proxytype="netconf"),
            "napalm": napalm(router),
            "private": napalm(router, config_private=True),
            "unlocked": napalm(router, lock_disable=True, config_lock=True),
            "locked": napalm(held, config_lock=True),
        }
        both = {"both": napalm(router, config_lock=True, config_private=True)}
        lab = stack.enter_context(Lab(tmp_path_factory.mktemp("modes"), devices | both))
        lab.router, lab.held = router, held
        (lab.files / "b.set").write_text("set b")
        yield lab.wait_ready(*devices, timeout=300)


@pytest.fixture
def lab(shared):
    shared.router.reset()
    shared.held.reset()
    return shared


def reconnect(lab, device):
    """A round of keepalive, which replaces a session that has been dropped."""
    lab.ok(device, "status.proxy_reconnect", lab.status()[device]["driver"])


def drop_sessions(lab, router, device):
    router.sshd.signal_connections()
    wait_for(lambda: not router.private and router.holder is None)
    read = {"junos": ["junos.facts_refresh"], "netconf": ["netconf.capabilities"]}
    reconnect(lab, device)
    lab.ok(device, *read.get(device, ["net.cli", "show version"]))


@pytest.mark.parametrize("device", ["private", "unlocked"])
def test_a_private_change_takes_no_lock_and_leaves_nothing_open(lab, device):
    router = lab.router
    reconnect(lab, device)
    assert lab.ok(device, "net.load_config", text="set a", test=True)["diff"] == "+ set a"
    assert "syntax error" in lab.fails(device, "net.load_config", text="set b\nset bogus")
    assert lab.ok(device, "net.load_config", text="set c")["comment"] == ""
    assert router.running == [*START, "set c"] and not router.private
    sent = [rpc.tag for rpc in router.seen]
    assert "lock" not in sent and sent.count("open-configuration") == 3
    lab.ok(device, "net.rollback")
    assert router.running == START and router.holder is None


def test_a_private_change_never_falls_back_on_the_shared_candidate(lab):
    reconnect(lab, "private")
    lab.router.candidate = theirs = [*START, "set theirs"]
    assert "cannot open a private candidate" in lab.fails(
        "private", "net.load_config", text="set a"
    )
    assert (lab.router.running, lab.router.candidate) == (START, theirs)


def test_config_lock_holds_the_lock_between_jobs_and_in_each_session(lab):
    router = lab.held
    assert (holder := router.holder)
    lab.ok("locked", "net.load_config", text="set a", test=True)
    lab.fails("locked", "net.load_config", text="set b\nset bogus")
    lab.ok("locked", "net.load_config", text="set c")
    assert router.running == [*START, "set c"]
    lab.ok("locked", "net.rollback")
    # This one has the driver's instance replaced.
    (lab.files / "big.set").write_text("\n".join(f"set {n} {'x' * 1000}" for n in range(1200)))
    lab.ok("locked", "net.load_config", "salt://big.set", test=True)
    lab.ok("locked", "net.cli", "show version")
    assert router.holder is holder and router.candidate == START
    router.sshd.signal_connections()
    wait_for(lambda: router.holder is not holder)
    reconnect(lab, "locked")
    lab.ok("locked", "net.cli", "show version")
    assert router.holder


def test_a_lock_and_a_private_candidate_are_refused_together(lab):
    wait_for(lambda: "exclude each other" in lab.fails("both", "net.load_config", text="set a"))


def by_hand(lab, device, rpc, line=None):
    """Whether one of Junos's own RPCs succeeded, and its return."""
    if device == "netconf":
        inside = f"<configuration-set>{line}</configuration-set>" if line else ""
        return lab.job(device, "netconf.rpc", f"<{rpc}>{inside}</{rpc}>")
    function = "junos.rpc" if device == "junos" else "napalm.junos_rpc"
    return lab.job(device, function, rpc, **({"configuration_set": line} if line else {}))


@pytest.mark.parametrize("device", ["junos", "netconf", "napalm"])
@pytest.mark.parametrize(("begin", "end"), [("open", "close"), ("lock", "unlock")])
def test_edits_made_by_hand_are_committed_or_their_loss_is_told(lab, device, begin, end):
    router = lab.router
    drop_sessions(lab, router, device)
    for rpc, line in [(begin, None), ("load", "set a"), ("commit", None), ("load", "set b")]:
        assert by_hand(lab, device, f"{rpc}-configuration", line)[0], rpc
    drop_sessions(lab, router, device)
    for rpc, line in [("commit", None), ("load", "set c"), ("commit", None)]:
        succeeded, returned = by_hand(lab, device, f"{rpc}-configuration", line)
        assert not succeeded and LOST in str(returned)
    assert router.running == router.candidate == [*START, "set a"]
    assert by_hand(lab, device, f"{end}-configuration")[0]
    assert by_hand(lab, device, "commit-configuration")[0]


def test_junos_commit_serves_a_private_candidate_while_it_lasts(lab):
    router = lab.router
    drop_sessions(lab, router, "junos")
    lab.ok("junos", "junos.rpc", "open-configuration", private=True)
    assert by_hand(lab, "junos", "load-configuration", "set a")[0]
    assert "opened by hand" in lab.fails("junos", "junos.install_config", "salt://b.set")
    assert lab.ok("junos", "junos.commit", test=True)["diff"].strip() == "+ set a"
    assert lab.ok("junos", "junos.commit") == {"message": "Commit Successful.", "out": True}
    assert by_hand(lab, "junos", "load-configuration", "set lost")[0]
    drop_sessions(lab, router, "junos")
    assert LOST in lab.fails("junos", "junos.commit")
    lab.ok("junos", "junos.install_config", "salt://b.set")
    assert router.running == [*START, "set a", "set b"]
    lab.ok("junos", "junos.commit")
