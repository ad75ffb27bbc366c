"""Staged work, waiting commits, warnings and verdicts: junos and netconf on a scripted server."""

import contextlib
import hashlib
import re

import pytest
from harness.lab import Lab
from harness.scripted import Junos, junos_error
from harness.util import wait_for

FILES = {
    "a": "set a",
    "b": "set b",
    "secret": "set key PLAIN",
    "bad": "set partial\nset bogus",
    "warned": "set w\ndelete absent",
    "invalid": "set invalid",
    # Over 1 MiB, which also has the driver's instance replaced.
    "big": "\n".join(f"set big {number} {'x' * 1000}" for number in range(1200)),
}
SUCCESS = {"message": "Commit Successful.", "out": True}
ENGINE = "<routing-engine><name>re0</name><commit-success/>"


def write_files(lab):
    for name, text in FILES.items():
        (lab.files / f"{name}.set").write_text(text)
    (lab.files / "big.xml").write_text(f"<line>{FILES['big']}</line>")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        junos, other = stack.enter_context(Junos()), stack.enter_context(Junos(branded=False))
        devices = {
            "mx": junos.sshd.settings(proxytype="junos"),
            "twin": junos.sshd.settings(proxytype="junos"),
            "generic": junos.sshd.settings(proxytype="netconf"),
            "other": other.sshd.settings(proxytype="netconf"),
        }
        # A keepalive's login would add to the RPCs that the tests count.
        lab = Lab(tmp_path_factory.mktemp("candidate"), devices, proxy_keep_alive=False)
        stack.enter_context(lab)
        lab.junos, lab.other = junos, other
        write_files(lab)
        yield lab.wait_ready()


@pytest.fixture
def lab(shared):
    yield shared
    shared.job("mx", "junos.unlock")
    shared.junos.reset()
    shared.other.reset()


def load(lab, *names):
    for name in names:
        lab.ok("mx", "junos.load", f"salt://{name}.set")


def push(lab, device, line, **kwargs):
    return lab.job(device, "netconf.load_config", text=f"<line>{line}</line>", **kwargs)[1]


def backdate(record):
    """Dates staged work to 1970. Its MessagePack ends the file, and its digest is in the header."""

    def digest(data):
        return hashlib.sha256(data).hexdigest().encode()

    whole = record.read_bytes()
    start = next(at for at in range(len(whole)) if digest(whole[at:]) in whole[:at])
    old = whole[start:]
    new = re.sub(b"(?s)(?<=since\xcf).{8}", bytes(8), old)
    record.write_bytes(whole[:start].replace(digest(old), digest(new)) + new)


def cut(server):
    server.sshd.signal_connections()
    wait_for(lambda: server.holder is None)


def test_loads_outlast_a_failed_load_and_a_lost_session(lab):
    load(lab, "a", "secret")
    assert "syntax error" in lab.fails("mx", "junos.load", "salt://bad.set")
    cut(lab.junos)
    load(lab, "b")
    lab.junos.replies["command"] = None
    lab.fails("mx", "junos.cli", "show version")
    wait_for(lambda: lab.junos.holder is None)
    assert "Nothing was loaded" in lab.ok("twin", "junos.commit")["warnings"][0]
    lab.junos.commit([*lab.junos.running, "set theirs"])
    assert lab.ok("mx", "junos.commit") == SUCCESS
    assert [line.split()[1] for line in lab.junos.running[1:]] == ["theirs", "a", "key", "b"]
    assert lab.junos.holder is None


def test_a_big_load_keeps_its_lock_and_outlasts_its_session(lab):
    lab.ok("mx", "junos.lock")
    holder = lab.junos.holder
    load(lab, "big")
    lab.ok("mx", "junos.cli", "show version")
    assert lab.junos.holder is holder
    cut(lab.junos)
    assert lab.ok("mx", "junos.commit") == SUCCESS
    assert lab.junos.running[1:] == FILES["big"].splitlines()
    assert lab.junos.holder, "junos.lock lasts until junos.unlock"


def test_work_that_cannot_be_restored_fails_every_commit(lab):
    junos = lab.junos
    load(lab, "a", "b")
    cut(junos)
    junos.candidate = [*junos.running, "set theirs"]
    assert "kept for another try" in lab.fails("mx", "junos.commit")
    junos.commit([*junos.running, "set a"])
    before = junos.running
    assert "changed beneath them" in lab.fails("mx", "junos.load", "salt://secret.set")
    for _ in range(2):
        assert "were lost" in lab.fails("mx", "junos.commit")
    assert (junos.running, junos.candidate, junos.holder) == (before, before, None)
    load(lab, "invalid")
    assert "check-out failed" in lab.fails("mx", "junos.commit")
    assert "refused their commit" in lab.fails("mx", "junos.commit")
    load(lab, "b")
    assert lab.ok("mx", "junos.commit") == SUCCESS


def test_staged_work_between_single_commands(tmp_path):
    with Junos() as junos:
        lab = Lab(tmp_path, {"mx": junos.sshd.settings(proxytype="junos")})
        write_files(lab)

        def call(*words):
            returned = lab.call("mx", *words, flags=lab.args)["mx"]
            wait_for(lambda: junos.holder is None)
            return returned

        assert call("junos.load", "salt://a.set")["out"]
        refused = call("junos.set_hostname", "mx2")
        assert (refused["out"], "salt://a.set" in refused["message"]) == (False, True)
        done = call("junos.commit")
        assert done["message"] == "Commit Successful."
        assert "earlier run: salt://a.set" in done["warnings"][0]
        assert junos.running[1:] == ["set a"]

        assert call("junos.load", "salt://b.set")["out"]
        backdate(next(tmp_path.rglob("junos.staged-*.p")))
        assert call("junos.set_hostname", "mx2")["message"] == "Successfully changed hostname."
        assert "too long ago (salt://b.set" in call("junos.commit")["message"]
        assert junos.running[1:] == ["set a", "mx2"]


def test_a_dry_run_keeps_staged_work(lab):
    load(lab, "a")
    assert lab.ok("mx", "junos.load", "salt://b.set", test=True)["diff"] == "\n+ set a\n+ set b\n"
    assert lab.ok("mx", "junos.commit", test=True)["diff"] == "\n+ set a\n"
    assert lab.ok("mx", "junos.rollback", test=True)["diff"] == ""
    for words in (["junos.install_config", "salt://b.set"], ["junos.set_hostname", "mx2"]):
        assert "commit them or unlock it" in lab.fails("mx", *words, test=True)
    for words in (["junos.unlock"], ["junos.rpc", "discard-changes"]):
        assert "no dry run" in lab.fails("mx", *words, test=True)
    assert (len(lab.junos.commits), lab.junos.candidate[1:]) == (1, ["set a"])
    cut(lab.junos)
    lab.ok("mx", "junos.rpc", "commit-configuration")
    assert (lab.junos.running[1:], lab.junos.holder) == (["set a"], None)


def test_a_dry_run_confirms_nobodys_commit(lab):
    junos, install = lab.junos, ["mx", "junos.install_config", "salt://invalid.set"]
    assert "check-out failed" in lab.fails(*install, test=True)
    assert "check-out failed" in push(lab, "generic", "set invalid", test=True)["comment"]
    junos.commit([*junos.running, "set theirs"], waiting="someone")
    assert "would confirm" in lab.ok(*install, test=True)["message"]
    assert lab.state("mx", install[1], {"name": "salt://a.set"}, test=True)["result"] is None
    for words in (["junos.commit"], ["junos.rollback", "id=1"], ["junos.set_hostname", "mx2"]):
        assert "would confirm" in lab.ok("mx", *words, test=True)["message"]
    lab.fails("mx", "junos.commit_check", test=True)
    assert "not validated" in push(lab, "generic", "set a", test=True)["comment"]
    junos.replies["get-commit-information"] = junos_error("permission denied")
    assert "does not show" in lab.ok("mx", install[1], "salt://a.set", test=True)["message"]
    load(lab, "a")
    assert "would confirm" in lab.fails("mx", "junos.commit_check")
    lab.ok("mx", "junos.unlock")
    assert (junos.waiting, len(junos.commits)) == ("someone", 2)
    assert "confirmed an earlier" in lab.ok("mx", "junos.commit_check")["warnings"][0]
    assert junos.waiting is None
    junos.clock += 3600
    assert "check-out failed" in lab.fails(*install, test=True)


def test_test_in_the_config_makes_dry_runs(tmp_path):
    with Junos() as junos:
        with Lab(tmp_path, {"mx": junos.sshd.settings(proxytype="junos")}, test=True) as lab:
            write_files(lab.wait_ready())
            assert "dry-run" in lab.ok("mx", "junos.install_config", "salt://a.set")["message"]
            assert "no dry run" in lab.fails("mx", "junos.cli", "request system reboot")
            assert len(junos.commits) == 1
            lab.ok("mx", "junos.install_config", "salt://a.set", test=False)
        assert junos.running[1:] == ["set a"]


def test_a_dry_run_only_reads(lab):
    lab.ok("mx", "junos.cli", "sh route | match a", test=True)
    lab.ok("mx", "junos.rpc", "get-route-information", test=True)
    lab.junos.seen = []
    for command in ("clear bgp neighbor", "show route | sav f", "file delete f"):
        assert "no dry run" in lab.fails("mx", "junos.cli", command, test=True)
    for keyword in ("test", "Test", "dry_run"):
        assert keyword in lab.fails("mx", "junos.rpc", "request-reboot", **{keyword: True})
    assert lab.junos.seen == []


def test_an_rpc_that_reads_may_name_a_test(lab):
    lab.ok("mx", "junos.rpc", "get-route-information", owner="noc", test="icmp")
    assert [(it.tag, it.text) for it in lab.junos.seen[-1]] == [("owner", "noc"), ("test", "icmp")]
    lab.junos.seen = []
    for value in ("icmp", "y", "ture", ""):
        assert "true or false" in lab.fails("mx", "junos.rpc", "request-reboot", test=value)
        assert "true or false" in lab.fails("mx", "junos.commit", test=value)
    assert lab.junos.seen == []


def test_a_warning_fails_a_load_or_is_shown(lab):
    install, warning = ["mx", "junos.install_config", "salt://warned.set"], "statement not found"
    assert warning in lab.fails(*install)
    assert warning in lab.fails("mx", "junos.load", "salt://warned.set", ignore_warning="other")
    assert (len(lab.junos.commits), lab.junos.candidate[1:]) == (1, [])
    assert lab.ok(*install, ignore_warning=["other", "NOT f.und"])["warnings"] == [warning]
    lab.junos.replies["commit-configuration"] = junos_error("reboot needed", "warning") + "<ok/>"
    outcome = lab.state("mx", install[1], {"name": "salt://a.set"})
    assert (outcome["result"], outcome["comment"][-22:]) == (True, "Warning: reboot needed")
    lab.junos.replies["command"] = junos_error("not running", "warning")
    assert lab.ok("mx", "junos.cli", "show vrrp")["warnings"] == ["not running"]
    # RFC 6241 has a warning in place of <ok/>.
    lab.other.replies["commit"] = junos_error("reboot needed", "warning")
    pushed = push(lab, "other", "set w\ndelete absent")
    assert pushed["comment"].splitlines()[1:] == [f"Warning: {warning}", "Warning: reboot needed"]
    assert pushed["result"]
    lab.other.replies["get"] = junos_error("partial", "warning") + "<data><a>1</a></data>"
    assert lab.ok("other", "netconf.get") == {"a": "1", "warnings": "partial"}


@pytest.mark.parametrize(
    "reply", [None, "", "<ok", f"{ENGINE}</routing-engine>{junos_error('re1 is away')}"]
)
def test_an_unclear_commit_may_have_taken_effect(lab, reply):
    lab.junos.replies = {"commit-configuration": reply, "commit": reply}
    load(lab, "a")
    said = lab.fails("mx", "junos.commit")
    assert ("It may have taken effect" in said, "failed" in said) == (True, False)
    wait_for(lambda: lab.junos.holder is None)
    pushed = push(lab, "generic", "set b")
    assert (pushed["result"], "It may have taken effect" in pushed["comment"]) == (False, True)
    assert len(lab.junos.commits) == 3
    wait_for(lambda: lab.junos.holder is None)


@pytest.mark.parametrize(
    "reply", [f"{ENGINE}<ok/>", f"<commit-results>{ENGINE}{ENGINE}</commit-results>"]
)
def test_an_unclosed_routing_engine(lab, reply):
    checked = reply.replace("commit-success", "commit-check-success")
    lab.junos.replies = {"commit-configuration": reply, "check": checked}
    assert lab.ok("mx", "junos.install_config", "salt://a.set")["diff"] == "\n+ set a\n"


def test_the_times_of_a_datastore_are_not_configuration(lab):
    pushed = push(lab, "generic", "set a", revert_in=300)
    assert [it for it in pushed["diff"].splitlines() if it[0] in "+-"] == ["+  <line>set a</line>"]
    assert push(lab, "generic", "set a")["already_configured"]
    assert "is waiting" in push(lab, "generic", "set b")["comment"]
    assert lab.junos.waiting
    assert lab.ok("generic", "netconf.confirm_commit") is True
    assert (lab.junos.waiting, lab.junos.running[1:]) == (None, ["set a"])


def test_a_commit_that_ends_with_its_session(lab):
    other, sessions = lab.other, lab.other.sessions
    lab.ok("other", "netconf.load_config", "salt://big.xml", revert_in=300)
    assert "is waiting" in push(lab, "other", "set b", test=True)["comment"]
    assert (bool(other.waiting), other.sessions) == (True, sessions)
    lab.ok("other", "netconf.cancel_commit")
    assert other.running[1:] == []
    assert push(lab, "other", "set a", revert_in=300)["result"]
    other.sshd.signal_connections()
    wait_for(lambda: other.running[1:] == [])
    assert "no longer waiting" in lab.fails("other", "netconf.confirm_commit")
