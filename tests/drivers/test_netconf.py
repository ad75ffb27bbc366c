"""The netconf driver on netconfd, and the junos driver on a scripted server."""

import contextlib
import time

import pytest
from harness.agents import netconfd
from harness.lab import Lab
from harness.scripted import Junos
from harness.sshd import Sshd
from harness.util import wait_for

framings = pytest.mark.parametrize("device", ["base10", "base11"])
CANDIDATE = "<target><candidate/></target>"


def interfaces(*names, extra=""):
    kind = '<type xmlns:t="urn:ietf:params:xml:ns:yang:iana-if-type">t:ethernetCsmacd</type>'
    bodies = [f"<name>{it}</name>{kind}{'<bogus/>' if it == 'bad' else extra}" for it in names]
    rows = "".join(f"<interface>{body}</interface>" for body in bodies)
    return f'<interfaces xmlns="urn:ietf:params:xml:ns:yang:ietf-interfaces">{rows}</interfaces>'


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        server, direct = (stack.enter_context(netconfd(it)) for it in ("candidate", "running"))
        junos, plain = stack.enter_context(Junos()), stack.enter_context(Sshd())
        devices = {
            "base10": server.settings(proxytype="netconf", netconf_version="1.0"),
            "base11": server.settings(proxytype="netconf"),
            "operator": server.settings(proxytype="netconf"),
            "direct": direct.settings(proxytype="netconf"),
            "mx": junos.sshd.settings(proxytype="junos"),
        }
        unfit = {"plain": plain.settings(proxytype="netconf")}
        lab = stack.enter_context(Lab(tmp_path_factory.mktemp("netconf"), devices | unfit))
        lab.server, lab.junos = server, junos
        yield lab.wait_ready(*devices)


def stored(lab, source="running", device="operator"):
    return lab.ok(device, "netconf.get_config", source, format="xml")


def push(lab, device, text, **kwargs):
    return lab.ok(device, "netconf.load_config", text=text, **kwargs)


@framings
def test_a_dry_run_a_change_and_a_repeat(lab, device):
    assert lab.ok(device, "grains.get", "netconf:version") == f"1.{device[-1]}"
    # Long enough to take many packets each way.
    description = "a &lt;b&gt; &amp; é ]]&gt;]]&gt; " + "x" * 30_000
    text = interfaces("{{ port }}", extra=f"<description>{description}</description>")
    (lab.files / "port.xml").write_text(f'\ufeff<?xml version="1.0"?>\r\n<config>{text}</config>')
    state = {"source": "salt://port.xml", "context": {"port": device}}
    before = stored(lab)
    dry = lab.state(device, "netconf.managed", state, test=True)
    assert dry["result"] is None
    assert f"+    <name>{device}</name>" in dry["changes"]["diff"]
    assert stored(lab) == stored(lab, "candidate") == before
    assert lab.state(device, "netconf.managed", state)["changes"] == dry["changes"]
    assert description in stored(lab, device=device)
    repeat = lab.state(device, "netconf.managed", state)
    assert (repeat["result"], repeat["changes"]) == (True, {})


@framings
@pytest.mark.parametrize("locks", [True, False])
def test_s17_a_failed_lock_keeps_another_clients_edits(lab, device, locks):
    if locks:
        lab.ok("operator", "netconf.rpc", f"<lock>{CANDIDATE}</lock>")
    lab.ok("operator", "netconf.rpc", edit("theirs"))
    try:
        assert "cannot lock" in lab.fails(device, "netconf.load_config", text=interfaces("ours"))
        assert "theirs" in stored(lab, "candidate")
        assert "theirs" not in stored(lab)
    finally:
        lab.ok("operator", "netconf.rpc", "<discard-changes/>")
        if locks:
            lab.ok("operator", "netconf.rpc", f"<unlock>{CANDIDATE}</unlock>")


@framings
def test_s18_a_failed_push_leaves_nothing_for_the_next(lab, device):
    lab.fails(device, "netconf.load_config", text=interfaces("first", "bad", "last"))
    # This one is accepted as an edit, and fails only at validation, for want of a type.
    untyped = interfaces("first").replace("</interfaces>", "<interface><name>last</name>")
    untyped += "</interface></interfaces>"
    for test in (True, False):
        lab.fails(device, "netconf.load_config", text=untyped, test=test)
    push(lab, device, interfaces(f"after-{device}"))
    running = stored(lab)
    assert f"after-{device}" in running
    assert not any(f">{name}<" in running for name in ("first", "bad", "last"))


@framings
def test_s19_a_rejected_line_fails_the_state_and_quotes_the_device(lab, device):
    outcome = lab.state(device, "netconf.managed", {"text": interfaces("bad")})
    assert (outcome["result"], outcome["changes"]) == (False, {})
    assert "bogus" in outcome["comment"]


def test_an_unconfirmed_commit_reverts_and_a_confirmed_one_outlives_its_session(lab):
    push(lab, "base11", interfaces("brief"), revert_in=1)
    # netconfd looks at its timers only after a quiet second.
    wait_for(lambda: time.sleep(2) or "brief" not in stored(lab))
    push(lab, "base11", interfaces("cancelled"), revert_in=600)
    lab.ok("base11", "netconf.cancel_commit")
    push(lab, "base11", interfaces("kept"), revert_in=600)
    lab.server.signal_connections()
    lab.ok("base11", "netconf.confirm_commit")
    lab.fails("base11", "netconf.cancel_commit")
    running = stored(lab)
    assert "kept" in running
    assert "cancelled" not in running


def test_a_session_that_was_killed_while_idle_is_replaced(lab):
    lab.ok("base10", "test.ping")
    lab.ok("operator", "netconf.rpc", "<close-session/>")
    assert "interfaces" in str(lab.ok("operator", "netconf.capabilities"))
    lab.server.signal_connections()
    assert push(lab, "base10", interfaces("revived"))["diff"]
    found = lab.ok("base10", "netconf.get_config", xpath="/interfaces/interface[name='revived']")
    assert found["interfaces"]["interface"]["name"] == "revived"


def edit(*names):
    return f"<edit-config>{CANDIDATE}<config>{interfaces(*names)}</config></edit-config>"


@pytest.mark.parametrize("locks", [True, False])
def test_edits_outlast_a_failed_edit_and_a_lost_session(lab, locks):
    first, second = f"first-{locks}", f"second-{locks}"
    if locks:
        lab.ok("base11", "netconf.rpc", f"<lock>{CANDIDATE}</lock>")
    lab.ok("base11", "netconf.rpc", edit(first))
    assert "bogus" in lab.fails("base11", "netconf.rpc", edit("partial", "bad"))
    for test in (True, False):
        refusal = lab.fails("base11", "netconf.load_config", text=interfaces("other"), test=test)
        assert "commit or discard them first" in refusal
    lab.server.signal_connections()
    lab.ok("base11", "netconf.rpc", edit(second))
    lab.server.signal_connections()
    lab.ok("base11", "netconf.rpc", "<commit/>")
    if locks:
        lab.ok("base11", "netconf.rpc", f"<unlock>{CANDIDATE}</unlock>")
    running = stored(lab)
    assert [name in running for name in (first, second, "partial")] == [True, True, False]
    assert push(lab, "operator", interfaces(f"unlocked-{locks}"))["diff"]


def test_a_commit_fails_unless_the_candidate_is_what_was_staged(lab):
    lab.ok("base11", "netconf.rpc", edit("mine"))
    lab.ok("operator", "netconf.rpc", edit("yours"))
    assert "does not hold just the staged" in lab.fails("base11", "netconf.rpc", "<commit/>")
    for device in ("base11", "operator"):
        lab.ok(device, "netconf.rpc", "<discard-changes/>")
    for operation in (f"<lock>{CANDIDATE}</lock>", edit("mine"), f"<unlock>{CANDIDATE}</unlock>"):
        lab.ok("base11", "netconf.rpc", operation)
    assert "unlocked before the commit" in lab.fails("base11", "netconf.rpc", "<commit/>")
    assert "mine" not in stored(lab)
    lab.ok("base11", "netconf.rpc", "<discard-changes/>")


def test_a_dry_run_leaves_a_waiting_commit_to_be_cancelled(lab):
    push(lab, "base11", interfaces("waits"), revert_in=600)
    assert "is waiting" in push(lab, "base11", interfaces("dry"), test=True)["comment"]
    for function in ("confirm_commit", "cancel_commit", "save_config"):
        assert "no dry run" in lab.fails("base11", f"netconf.{function}", test=True)
    assert "no dry run" in lab.fails("base11", "netconf.rpc", "<commit/>", test=True)
    assert "waits" in str(lab.ok("base11", "netconf.rpc", "<get/>", test=True))
    lab.ok("base11", "netconf.cancel_commit")
    assert "waits" not in stored(lab)


def test_a_server_without_a_candidate(lab):
    assert "cannot be previewed" in push(lab, "direct", interfaces("e0"), test=True)["comment"]
    lab.fails("direct", "netconf.load_config", text=interfaces("e0", "bad"))
    assert "e0" not in stored(lab, device="direct")
    assert "<name>e0</name>" in push(lab, "direct", interfaces("e0"))["diff"]
    assert push(lab, "direct", interfaces("e0"))["already_configured"]


def test_bad_input_is_refused_by_name(lab):
    assert "not valid" in lab.fails("base11", "netconf.rpc", "<get/></rpc><rpc><commit/>")
    assert "XML" in lab.fails("base11", "netconf.load_config", text="</config><config>")
    assert "not a name" in lab.fails("base11", "netconf.get_config", "running/><x")
    assert "no subsystem netconf" in lab.fails("plain", "netconf.get")
    assert "colour" in lab.fails("mx", "junos.cli", "show version", colour="red")


def test_junos_facts_commands_and_rpcs(lab):
    facts = lab.ok("mx", "junos.facts")["facts"]
    assert facts == lab.ok("mx", "grains.get", "junos_facts")
    assert (facts["hostname"], facts["model"], facts["serialnumber"]) == ("mx1", "MX204", "JN12")
    assert facts["version_info"] == {"major": [21, 4], "type": "R", "minor": "3", "build": 15}
    assert lab.ok("mx", "junos.cli", "show <a> & b") == {"message": "ran show <a> & b", "out": True}
    assert lab.ok("mx", "junos.cli", "show a", format="json")["message"] == {"ran": "show a"}
    lab.ok("mx", "junos.rpc", "get-config", filter="<configuration><snmp/></configuration>")
    assert lab.junos.seen[-1].find("configuration/snmp") is not None
    lab.ok("mx", "junos.ping", "192.0.2.1", rapid=True)
    assert [it.tag for it in lab.junos.seen[-1]] == ["host", "count", "rapid"]
    assert "expecting <command>" in lab.fails("mx", "junos.cli", "show bogus")
    reply = lab.ok("mx", "junos.rpc", "get_chassis_inventory", detail=True, slot_name="<0>")
    assert reply["rpc_reply"] == {"chassis-inventory": {"chassis": {"serial-number": "JN12"}}}
    sent = [(it.tag, it.text) for it in lab.junos.seen[-1]]
    assert sent == [("detail", None), ("slot-name", "<0>")]


def test_junos_install_config(lab):
    junos, line = lab.junos, 'set snmp location "<a> & b"'
    (lab.files / "a.set").write_text('set snmp location "{{ template_vars.place }}"\n')
    state = {"name": "salt://a.set", "template_vars": {"place": "<a> & b"}, "comment": "</log>"}
    dry = lab.state("mx", "junos.install_config", state, test=True)
    assert (dry["result"], dry["changes"]["diff"]) == (None, f"\n+ {line}\n")
    assert line not in junos.running + junos.candidate
    done = lab.state("mx", "junos.install_config", state)
    assert done["changes"]["message"] == "Successfully loaded and committed!"
    assert line in junos.running
    assert "</log>" in [rpc.findtext("log") for rpc in junos.seen]
    assert lab.state("mx", "junos.install_config", state)["changes"] == {}
    lab.ok("mx", "junos.rollback", id=1)
    assert line not in junos.running
    assert junos.holder is None


def test_s17_s18_s19_on_junos(lab):
    junos, before = lab.junos, lab.junos.running
    (lab.files / "bad.set").write_text("set a\nset bogus\nset c\n")
    outcome = lab.state("mx", "junos.install_config", {"name": "salt://bad.set"})
    assert outcome["result"] is False
    assert "syntax error: set bogus" in outcome["comment"]
    assert junos.candidate == junos.running == before
    junos.candidate = theirs = [*before, "set theirs"]
    for words in (["junos.install_config", "salt://bad.set"], ["junos.commit"], ["junos.rollback"]):
        assert "database modified" in lab.fails("mx", *words)
    assert (junos.candidate, junos.running) == (theirs, before)
    junos.candidate = before


def test_junos_never_repeats_an_unanswered_write(lab):
    junos = lab.junos
    (lab.files / "b.set").write_text("set b\n")
    junos.fatal, junos.seen = "load-configuration", []
    assert "is not repeated" in lab.fails("mx", "junos.install_config", "salt://b.set")
    assert [rpc.tag for rpc in junos.seen] == ["lock", "load-configuration"]
    junos.fatal = "get-system-uptime-information"
    assert lab.job("mx", "test.ping")[1] is False
    junos.fatal = None
    lab.ok("mx", "junos.load", "salt://b.set")
    assert lab.ok("mx", "junos.diff")["message"] == "\n+ set b\n"
    assert lab.ok("mx", "junos.commit") == {"message": "Commit Successful.", "out": True}
    assert "set b" in junos.running


def test_junos_keeps_an_explicit_lock_until_it_is_given_up(lab):
    assert lab.ok("mx", "junos.lock")["message"] == "Successfully locked the configuration."
    lab.ok("mx", "junos.set_hostname", "mx<2>", confirm=5)
    assert "mx<2>" in lab.junos.running
    assert "5" in [rpc.findtext("confirm-timeout") for rpc in lab.junos.seen]
    assert lab.junos.holder
    lab.ok("mx", "junos.commit_check")
    lab.ok("mx", "junos.unlock")
    assert lab.junos.holder is None
    assert "does not hold the lock" in lab.fails("mx", "junos.unlock")
