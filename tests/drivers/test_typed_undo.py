"""The typed undo and the verdicts, on a simulated IOS that has no room for a checkpoint."""

from functools import partial

import pytest
from harness.lab import Lab
from harness.vendor_config import Config
from harness.vendors import load, vendors

AS_IT_WAS = "The config is as it was."
LOG = "*Jan  5 12:00:01.123: %LINK-3-UPDOWN: Interface Ethernet9, changed state to up"
ROUTE = "ip route 0.0.0.0 0.0.0.0 192.0.2.1"
START = f"""hostname sw
username lab privilege 15 secret 9 OLD
vlan 10,20
interface Ethernet1
 description uplink
 switchport trunk allowed vlan 10,20
interface Ethernet2
 shutdown
interface Vlan10
 ip address 127.0.0.1 255.0.0.0
 ip access-group MGMT in
 ip tcp adjust-mss 1400
ip access-list extended MGMT
 deny tcp any any eq telnet
 permit tcp any any eq 22
 deny ip any any
access-list 5 permit 192.0.2.1
access-list 5 permit 192.0.2.2
line vty 0 4
 access-class 5 in
router bgp 65001
 neighbor 192.0.2.2 remote-as 65002
 neighbor 192.0.2.2 description transit
 address-family ipv4
  neighbor 192.0.2.2 activate
{ROUTE}
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with vendors() as (devices, inventory):
        port = inventory["ios"]["optional_args"]["port"]
        netmiko = {"proxytype": "netmiko", "device_type": "cisco_ios_telnet", "port": port}
        inventory["netmiko"] = netmiko | {"host": "127.0.0.1"}
        inventory["nxos_api"] = inventory["nxos"]["optional_args"] | {"proxytype": "nxos_api"}
        inventory["nxos_api"] |= {"host": "127.0.0.1"}
        with Lab(tmp_path_factory.mktemp("undo"), inventory) as lab:
            lab.devices = devices
            yield lab.wait_ready(timeout=300)


@pytest.fixture
def ios(lab):
    return lab.devices["ios"].reset(START, has_flash=False)


@pytest.fixture
def push(lab):
    return partial(load, lab)


def undone(push, device, text, driver="ios"):
    """Fails a push after these lines, and gives the lines of its undo."""
    before = device.config.settings()
    failed = push(f"{text}\nexit\nbogus", driver)
    assert failed["result"] is False and failed["comment"].endswith(AS_IT_WAS), failed
    assert device.config.settings() == before
    del device.states[: device.typed.index("bogus")]
    return device.typed[device.typed.index("bogus") + 1 :]


@pytest.mark.parametrize(
    ("text", "undo"),
    [
        ("vlan 30,40", ["no vlan 40", "no vlan 30"]),
        ("no vlan 20", ["vlan 20"]),
        (
            "interface Ethernet1\n switchport trunk allowed vlan 20-30",
            ["interface Ethernet1", "switchport trunk allowed vlan add 10"]
            + ["interface Ethernet1", "switchport trunk allowed vlan remove 21-30"],
        ),
        ("username lab privilege 15 secret 9 NEW", ["username lab privilege 15 secret 9 OLD"]),
        (f"{ROUTE}0\nno {ROUTE}", [ROUTE, f"no {ROUTE}0"]),
        # No rule says that this has one value. Reading back does.
        (
            "interface Vlan10\n ip tcp adjust-mss 1300",
            ["interface Vlan10", "ip tcp adjust-mss 1400"],
        ),
        (
            "interface Vlan10\n vrf forwarding RED\n ip address 127.0.0.1 255.0.0.0",
            ["interface Vlan10", "no vrf forwarding RED", "ip address 127.0.0.1 255.0.0.0"],
        ),
        (
            "interface Ethernet2\n no shutdown\ninterface Ethernet1\n shutdown",
            ["interface Ethernet1", "no shutdown", "interface Ethernet2", "shutdown"],
        ),
        (
            "router bgp 65001\n neighbor 192.0.2.2 remote-as 65009",
            ["router bgp 65001", "neighbor 192.0.2.2 remote-as 65002"],
        ),
        ("access-list 5 permit 192.0.2.3", ["ip access-list standard 5", "no permit 192.0.2.3"]),
        ("line vty 0 4\n transport input ssh", ["line vty 0 4", "default transport input"]),
    ],
)
def test_the_undo_types_just_what_is_needed_in_a_safe_order(push, ios, text, undo):
    assert undone(push, ios, text) == undo


@pytest.mark.parametrize(
    "text",
    [
        "ip access-list extended MGMT\n no deny tcp any any eq telnet",
        "ip access-list extended MGMT\n no 10\n 25 deny tcp any any eq telnet",
        "ip access-list extended MGMT\n 15 permit icmp any any\n no deny ip any any",
        "no ip access-list extended MGMT\nip access-list extended MGMT\n permit tcp any any eq 22",
    ],
)
def test_an_access_list_in_use_is_edited_entry_by_entry(push, ios, text):
    undone(push, ios, text)
    lists = [state.tree["ip access-list extended MGMT"].entries() for state in ios.states]
    assert all("permit tcp any any eq 22" in entries for entries in lists)


def test_a_numbered_entry_that_is_overwritten_leaves_no_gap(lab, push):
    start = (
        "hostname sw\nip access-list MGMT\n 10 permit tcp any any\nline vty\n access-class MGMT in"
    )
    device = lab.devices["nxos_ssh"].reset(start, has_flash=False)
    undone(push, device, "ip access-list MGMT\n no 10\n 10 permit ip any any", "nxos_ssh")
    assert all(state.tree["ip access-list MGMT"] for state in device.states)


def test_a_route_stays_if_its_predecessor_cannot_come_back(push, ios):
    ios.hooks[ROUTE] = lambda: "%Invalid next hop address (it's this router)"
    failed = push(f"{ROUTE}0\nno {ROUTE}\nbogus")
    assert failed["comment"].endswith(f"Still to do:\n-{ROUTE}0\n+{ROUTE}")
    assert f"{ROUTE}0" in ios.config.tree


@pytest.mark.parametrize("has_flash", [False, True])
def test_a_later_rollback_keeps_the_account_that_is_now_in_use(lab, push, has_flash):
    ios = lab.devices["ios"].reset("hostname sw\n", has_flash=has_flash)
    push("username lab secret 9 NEW\nntp server 192.0.2.1")
    assert "-username lab" in lab.fails("ios", "net.rollback")
    assert ios.config.text() == "hostname sw\nusername lab secret 9 NEW\n"


def test_what_someone_types_during_a_push_or_its_undo_stays(push, ios):
    theirs = ["interface Ethernet1", "mtu 9000", "ntp server 192.0.2.77"]
    ios.hooks["bogus"] = lambda: ios.by_hand(*theirs)
    ios.hooks["description uplink"] = lambda: ios.by_hand("ntp server 192.0.2.78")
    failed = push("interface Ethernet1\n description new\nntp server 192.0.2.1\nbogus")
    assert "were left" in failed["comment"] and AS_IT_WAS not in failed["comment"]
    expected = Config(
        START + "\n".join([theirs[0], " " + theirs[1], theirs[2], "ntp server 192.0.2.78"])
    )
    assert ios.config.settings() == expected.settings()


def test_a_rollback_leaves_what_others_have_built_on(lab, push, ios):
    text = (
        "interface Ethernet1\n description ours\nip access-list extended NEW\n permit ip any any\n"
    )
    push(text + "router bgp 65001\n neighbor 192.0.2.9 remote-as 65009\nvlan 30")
    ios.by_hand("interface Ethernet1", "description theirs", "ip access-group NEW in", "vlan 40")
    ios.by_hand("router bgp 65001", "neighbor 192.0.2.9 description theirs")
    assert "someone else's need them" in lab.fails("ios", "net.rollback")
    text = ios.config.text()
    assert text.count("description theirs") == 2 and "vlan 10,20,40" in text
    assert "remote-as 65009" in text and "extended NEW\n permit ip any any" in text


def test_a_replace_adds_first_and_brings_no_port_up(push, ios):
    target = START.replace(ROUTE, f"{ROUTE}0").replace("interface Ethernet2\n shutdown\n", "")
    preview, done = (push(target, replace=True, test=test) for test in (True, False))
    assert done["diff"] == preview["diff"] == f"-{ROUTE}\n+{ROUTE}0"
    assert ios.typed == [f"{ROUTE}0", f"no {ROUTE}"]


def test_a_replace_with_a_bad_line_removes_nothing(push, ios):
    failed = push(START.replace(ROUTE, "ip route 0.0.0.0 0.0.0.0 bogus"), replace=True)
    assert failed["comment"].endswith(AS_IT_WAS) and len(ios.typed) == 1


def test_bytes_that_are_not_utf8_survive_an_undo_and_a_backup(lab, push, ios, tmp_path):
    ios.by_hand("interface Ethernet1", "description Caf\udce9 \udc85 é")
    before = ios.config.settings()
    assert (
        "- description Caf\\xe9" in push("interface Ethernet1\n description x", test=True)["diff"]
    )
    undone(push, ios, "interface Ethernet1\n description new")
    backup = tmp_path / "sw.conf"
    lab.state("ios", "netconfig.saved", {"name": str(backup)})
    ios.by_hand("interface Ethernet1", "description lost")
    assert lab.ok("ios", "net.load_config", str(backup), replace=True)["result"] is True
    assert ios.config.settings() == before


@pytest.mark.parametrize(
    "block",
    [
        "banner motd ^C\nsw#\n\n% Invalid input\n ! kept\n^C",
        "crypto pki certificate chain A\n certificate ca 01\n  3082 AA\n  3082 AA\n  quit",
    ],
)
def test_a_block_goes_in_whole_and_comes_back_whole(push, ios, block):
    assert push(block)["result"] is True and block in ios.config.text()
    assert push(block)["already_configured"] is True
    undone(push, ios, "no " + block.split(" ^C")[0].split("\n")[0])


@pytest.mark.parametrize("message", [f"\n{LOG}\n", f"{LOG}\n"])
@pytest.mark.parametrize("place", [" ip address 127", "ess 127"])
def test_a_log_message_in_the_config_is_no_config(lab, push, ios, message, place):
    def once():
        del ios.hooks["show running-config"]
        return ios.running().replace(place, message + place)

    ios.hooks["show running-config"] = once
    assert undone(push, ios, "ntp server 192.0.2.1") == ["no ntp server 192.0.2.1"]
    ios.hooks["show running-config"] = once
    assert lab.ok("netmiko", "netmiko.send_command", "show running-config") == ios.running()


def test_a_log_message_that_is_asked_for_or_configured_is_output(lab, ios):
    ios.hooks["show logging"] = lambda: LOG
    assert lab.ok("ios", "net.cli", "show logging")["out"] == {"show logging": LOG}
    ios.by_hand(f"banner motd ^C\n{LOG}\n^C", 'logging match "%LINK-3-UPDOWN: x"')
    shown = lab.ok("ios", "net.config", source="running")["out"]["running"]
    assert LOG in shown and '"%LINK-3-UPDOWN: x"' in shown


@pytest.mark.parametrize("fun", ["net.load_config", "netmiko.send_config"])
@pytest.mark.parametrize("answer", ["% Think twice", "Think twice"])
@pytest.mark.parametrize("is_taken", [True, False])
def test_an_unknown_answer_is_judged_by_the_config(lab, ios, fun, answer, is_taken):
    lines = ["interface Ethernet1", "description new", "mtu 9000"]
    ios.hooks[lines[1]] = lambda: (ios.config.type(lines[1]) if is_taken else "") + answer
    if fun == "net.load_config":
        succeeded, returned = lab.job("ios", fun, text="\n".join(lines))
    else:
        succeeded, returned = lab.job("netmiko", fun, config_commands=lines)
    assert succeeded is is_taken and answer in str(returned)
    assert ("mtu 9000" in ios.config.tree[lines[0]]) is is_taken


@pytest.mark.parametrize(
    ("line", "complaint"), [(f"no {ROUTE}", "still has"), ("ntp server 192.0.2.1", "lacks")]
)
def test_silence_is_no_success(lab, push, ios, line, complaint):
    nxos = lab.devices["nxos"].reset(f"hostname sw\n{ROUTE}")
    ios.hooks[line] = nxos.hooks[line] = lambda: ""
    failed = push(f"vlan 30\n{line}")
    assert complaint in failed["comment"] and failed["comment"].endswith(AS_IT_WAS)
    assert complaint in lab.fails("nxos_api", "nxos_api.config", commands=[line])


def test_a_complaint_in_a_successful_reply_of_nx_api_is_a_rejection(lab, push):
    nxos = lab.devices["nxos"].reset("hostname sw\n")
    nxos.hooks["mtu 1"] = lambda: "ERROR: MTU out of range"
    assert "MTU out of range" in push("interface Ethernet1\n mtu 1", "nxos")["comment"]
    assert nxos.config.text() == "hostname sw\n"
    assert "MTU out of range" in lab.fails("nxos_api", "nxos_api.config", commands=["mtu 1"])


def test_already_configured_means_that_nothing_was_disturbed(push, ios):
    peer = [line for line in START.splitlines() if "neighbor" in line or "family" in line]
    again = "\n".join(["router bgp 65001", " no neighbor 192.0.2.2", *peer])
    assert push(again)["already_configured"] is True and ios.typed == []
    ios.hooks["no unknown default"] = lambda: ""
    done = push(f"{again}\nexit\nexit\nno unknown default")
    assert (done["already_configured"], done["diff"]) == (False, "")
    assert "removed and typed again" in done["comment"]


@pytest.mark.parametrize(
    ("text", "gone"),
    [
        ("router bgp 65001\n no neighbor 192.0.2.2", "-  neighbor 192.0.2.2 activate"),
        ("interface Vlan10\n vrf forwarding RED", "- ip address 127.0.0.1 255.0.0.0"),
        ("int eth1\n switchport trunk allowed vlan 30", "- switchport trunk allowed vlan 10,20"),
        ("interface range Ethernet1 - 2\n description all", "- description uplink"),
        ("no access-list 5 permit 192.0.2.1", "-access-list 5 permit 192.0.2.2"),
        ("username lab secret 9 NEW", "-username lab privilege 15 secret 9 OLD"),
    ],
)
def test_a_forecast_shows_what_a_line_takes_away(push, ios, text, gone):
    assert gone in push(text, test=True)["diff"].splitlines() and ios.typed == []


@pytest.mark.parametrize(
    ("line", "name"),
    [("vlan 30", "vlan 30"), ("snmp-server user ops G v3 auth sha hush-1", "snmp-server user ops")],
)
def test_a_line_that_no_undo_can_take_back_is_named(lab, push, line, name):
    ios = lab.devices["ios"].reset(START, has_flash=False, vtp="Server")
    ios.hooks["snmp-server user ops G v3 auth sha hush-1"] = lambda: ""
    named = f"No undo can take these back, since the running config does not show them:\n  {name}"
    assert push(line, test=True)["comment"].endswith(named)
    for later in ({}, {"commit_in": 5}):
        refused = push(line, revert_in=5, **later)
        assert refused["result"] is False and refused["comment"].endswith(named) and not ios.typed
    done = push(line)
    assert (done["result"], done["already_configured"], done["comment"]) == (True, False, named)
    failed = push(f"{line}\nbogus")["comment"]
    assert named in failed and AS_IT_WAS not in failed


def test_a_dry_run_of_a_command_sends_only_shows(lab, ios):
    for command in ["write mem", "show version | redirect flash:x", "show clock ; reload"]:
        assert "nothing was sent" in lab.fails("ios", "net.cli", command, test=True)
    assert ios.commands == []
    assert lab.ok("ios", "net.cli", "show vtp status", test=True)["result"] is True
