"""Devices that show a line otherwise than it was typed, and people who type at the same time."""

import re
from functools import partial

import pytest
from harness.lab import Lab
from harness.vendor_config import Config
from harness.vendors import load, vendors

AS_IT_WAS = "The config is as it was."
ROUTE = "ip route 0.0.0.0 0.0.0.0 192.0.2.1"
LIST = "ip access-list extended MGMT"
START = f"""hostname sw
ip domain name old.example
boot system flash:a.bin
boot system flash:b.bin
vlan 10
 name voice
vrf definition RED
 rd 1:1
interface Ethernet1
 description uplink
 switchport trunk allowed vlan 10,20
 ip access-group MGMT in
 shutdown
{LIST}
 deny tcp any any eq telnet
 permit icmp any any
 permit tcp any any eq 22
access-list 5 permit 192.0.2.1
policy-map EDGE
 class A
 class B
route-map INBOUND permit 10
 set local-preference 200
router bgp 65001
 neighbor 192.0.2.2 remote-as 65002
 neighbor 192.0.2.2 route-map INBOUND in
 address-family ipv4
  redistribute static
{ROUTE}
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with vendors() as (devices, inventory):
        inventory = {name: inventory[name] for name in ("ios", "nxos_ssh")}
        with Lab(tmp_path_factory.mktemp("habits"), inventory) as lab:
            lab.devices = devices
            yield lab.wait_ready(timeout=300)


@pytest.fixture
def ios(lab):
    return lab.devices["ios"].reset(START, has_flash=False)


@pytest.fixture
def push(lab):
    return partial(load, lab)


def takes_as(device, line, *lines):
    device.hooks[line] = lambda: "".join(device.config.type(it) for it in lines)


@pytest.mark.parametrize(
    ("section", "line", "effect"),
    [
        (LIST, "deny udp any eq 68 any eq 67", ["deny udp any eq bootpc any eq bootps"]),
        (LIST, "deny ip 10.0.0.1 0.0.0.0 any", ["deny ip host 10.0.0.1 any"]),
        (LIST, "deny icmp any any 8 0 dscp 46", ["deny icmp any any echo dscp ef"]),
        ("", "ip domain-name new.example", ["no ip domain name", "ip domain name new.example"]),
        ("", "snmp-server enable traps", [f"snmp-server enable traps {it}" for it in "abc"]),
        ("", f"{ROUTE} 250", [f"no {ROUTE}", f"{ROUTE} 250"]),
        (
            "vrf definition RED",
            "route-target both 1:1",
            ["route-target export 1:1", "route-target import 1:1"],
        ),
        (
            "interface Ethernet1",
            "channel-group 1 mode on",
            ["channel-group 1 mode on", "interface Port-channel1", "interface Ethernet1"],
        ),
        ("interface Ethernet1", "sw tr al vl 30", ["switchport trunk allowed vlan 30"]),
        (
            "router bgp 65001",
            "redistribute connected",
            ["address-family ipv4", "redistribute connected", "router bgp 65001"],
        ),
    ],
)
def test_a_line_that_is_shown_otherwise_is_the_pushs_own(lab, push, ios, section, line, effect):
    before = ios.config.settings()
    takes_as(ios, line, *effect)
    takes_as(ios, ROUTE, f"no {ROUTE}", ROUTE)
    takes_as(ios, f"no {ROUTE} 250", f"no {ROUTE}")
    text = f"{section}\n {line}" if section else line
    assert push(f"{text}\nexit\nbogus")["comment"].endswith(AS_IT_WAS)
    assert ios.config.settings() == before
    done = push(text)
    assert done["diff"] and done["comment"] == ""
    lab.ok("ios", "net.rollback")
    assert ios.config.settings() == before


def test_a_numbered_list_is_the_section_that_ios_xe_shows(push, ios, monkeypatch):
    running = ios.running

    def as_sections():
        entries = re.findall(r"(?m)^access-list 5 (.*)\n", running())
        lines = "".join(f" {10 * at + 10} {entry}\n" for at, entry in enumerate(entries))
        section = f"ip access-list standard 5\n{lines}" if entries else ""
        return (
            re.sub(r"(?m)^access-list 5 .*\n", "", running()).removesuffix("end") + section + "end"
        )

    monkeypatch.setattr(ios, "running", as_sections)
    assert push("no access-list 5\naccess-list 5 permit 192.0.2.1")["already_configured"] is True
    assert push(START, replace=True)["already_configured"] is True and ios.typed == []
    done = push("no access-list 5\naccess-list 5 permit 192.0.2.9")
    assert done["diff"].endswith("- 10 permit 192.0.2.1\n+ 10 permit 192.0.2.9")


@pytest.mark.parametrize(
    ("shown", "written"),
    [
        ("address-family ipv4", "address-family ipv4 unicast"),
        (" address-family ipv4\n  redistribute", " redistribute"),
        ("eq telnet", "eq 23"),
    ],
)
def test_a_replace_in_other_words_types_nothing(push, ios, shown, written):
    assert push(START.replace(shown, written), replace=True)["already_configured"] is True
    assert ios.typed == []


@pytest.mark.parametrize(("old", "new"), [("INBOUND", "IN"), ("voice", "VOICE"), ("voice", "vo")])
def test_a_name_is_no_abbreviation(push, ios, old, new):
    assert push(START.replace(old, new), replace=True)["diff"]
    assert ios.config.settings() == Config(START.replace(old, new)).settings()


@pytest.mark.parametrize(
    ("first", "second", "removal"),
    [
        ("boot system flash:a.bin\n", "boot system flash:b.bin\n", "no boot system flash:a.bin"),
        (" class A\n", " class B\n", "policy-map EDGE\n no class A"),
    ],
)
def test_an_order_that_counts_is_kept_and_can_be_changed(push, ios, first, second, removal):
    assert push(f"{removal}\nexit\nbogus")["comment"].endswith(AS_IT_WAS)
    assert first + second in ios.config.text()
    assert push(START.replace(first + second, second + first), replace=True)["diff"]
    assert second + first in ios.config.text()


@pytest.mark.parametrize(
    "text", [f"no {LIST}", f"{LIST}\n no permit tcp any any eq 22\n 1 permit tcp any any eq 22"]
)
def test_an_applied_list_never_shuts_us_out_while_it_is_restored(push, ios, text):
    before = ios.config.settings()
    assert push(f"{text}\nexit\nbogus")["comment"].endswith(AS_IT_WAS)
    assert ios.config.settings() == before
    for state in ios.states[ios.typed.index("bogus") :]:
        entries = state.settings().get(LIST)
        assert not entries or re.search(r"permit (ip any any|tcp any any eq 22)", str(entries))


@pytest.mark.parametrize(
    ("section", "ours", "theirs"),
    [
        ("router bgp 65001", "neighbor 192.0.2.2 weight 5", "neighbor 192.0.2.2 shutdown"),
        ("interface Ethernet1", "description new", "no shutdown"),
        ("interface Ethernet1", "description new", "no ip access-group MGMT in"),
        (LIST, "permit udp any any", "no permit icmp any any"),
    ],
)
def test_what_someone_types_in_the_same_section_meanwhile_stays(push, ios, section, ours, theirs):
    ios.hooks["bogus"] = lambda: ios.by_hand(section, theirs)
    assert "were left" in push(f"{section}\n {ours}\nexit\nbogus")["comment"]
    assert ios.config.settings() == Config(f"{START}{section}\n {theirs}").settings()


@pytest.mark.parametrize(
    ("theirs", "stays"), [("switchport trunk allowed vlan add 30", True), ("delay 30", False)]
)
def test_a_vlan_stays_only_if_someone_has_put_it_to_use(lab, push, ios, theirs, stays):
    push("vlan 30")
    ios.by_hand("interface Ethernet1", theirs)
    succeeded, _ = lab.job("ios", "net.rollback")
    assert ("vlan 30" in ios.config.tree) is stays and succeeded is not stays


@pytest.mark.parametrize(
    ("section", "line"),
    [
        ("router bgp 65001", "neighbor 192.0.2.2 route-map NEW in"),
        ("interface Ethernet1", "no shut"),
    ],
)
def test_an_old_value_that_stays_is_no_success(push, ios, section, line):
    ios.hooks[line] = lambda: "Not on this one"
    failed = push(f"{section}\n {line}")
    assert failed["result"] is False and "Not on this one" in failed["comment"]


@pytest.mark.parametrize(
    "message",
    [
        "%EC-SP-STDBY-5-BUNDLE: Interface Gi1/1 joined port-channel Po1",
        "%SYS-3-CPUHOG: Task ran for 2004 msec\n-Traceback= 6034A0 6034B8",
        "OSPF-1 HELLO Gi0/1: Send hello to 224.0.0.5 area 0",
    ],
)
def test_no_kind_of_log_message_is_config(lab, ios, message):
    def once():
        del ios.hooks["show running-config"]
        return ios.running().replace(" rd 1:1", f"*Jan  5 12:00:01.123: {message}\n rd 1:1")

    ios.hooks["show running-config"] = once
    assert lab.ok("ios", "net.config", source="running")["out"]["running"].endswith(
        ios.config.text() + "end"
    )


@pytest.mark.parametrize(
    ("driver", "text", "diff"),
    [
        ("nxos_ssh", "feature lacp", "+feature lacp"),
        ("nxos_ssh", "no feature ssh", "+no feature ssh"),
        ("nxos_ssh", "scheduler job name a\n copy a b", "+scheduler job name a\n+ copy a b"),
        ("ios", "ip routing", "+ip routing"),
        (
            "ios",
            "router bgp 65001\n no redistribute static",
            " router bgp 65001\n  address-family ipv4\n-  redistribute static",
        ),
        ("ios", "aaa authentication banner #a#", "+aaa authentication banner ^Ca^C"),
        (
            "ios",
            "int eth1\n desc new",
            " interface Ethernet1\n- description uplink\n+ description new",
        ),
    ],
)
def test_a_forecast_shows_no_more_and_no_less(lab, push, driver, text, diff):
    lab.devices[driver].reset(START)
    assert push(text, driver, test=True)["diff"] == diff


NUMBERED = "hostname sw\ninterface Vlan10\n ip access-group M in\nip access-list M\n"
ICMP, SSH, UDP, DENY = (
    "permit icmp any any",
    "permit tcp any any eq 22",
    "permit udp any any",
    "deny ip any any",
)


def numbered(*entries):
    return NUMBERED + "".join(f" {10 * at + 10} {it}\n" for at, it in enumerate(entries))


@pytest.mark.parametrize("entries", [(ICMP, UDP, SSH, DENY), (SSH, DENY), (SSH, ICMP, DENY)])
def test_entries_that_move_to_other_numbers_are_never_missing(lab, push, entries):
    device = lab.devices["nxos_ssh"].reset(numbered(ICMP, SSH, DENY), has_flash=False)
    assert push(numbered(*entries), "nxos_ssh", replace=True)["result"] is True
    assert device.config.settings() == Config(numbered(*entries), shows_numbers=True).settings()
    for state in device.states:
        assert re.search(f"{SSH}.*{DENY}", str(state.tree["ip access-list M"].entries()))


@pytest.mark.parametrize(
    ("text", "last_line"),
    [
        ("no ip access-list M", f"20 {SSH}"),
        (f"ip access-list M\n no 20\n 20 {UDP}", f"20 {SSH}"),
        ("no boot system flash:a", "boot system flash:b"),
    ],
)
def test_an_undo_that_is_cut_off_leaves_no_helper_and_loses_no_line(lab, push, text, last_line):
    start = numbered(ICMP, SSH, DENY) + "boot system flash:a\nboot system flash:b\n"
    device = lab.devices["nxos_ssh"].reset(start, has_flash=False)
    before = device.config.settings()

    def hang_up():
        del device.hooks[last_line]
        device.mode, device.config.path = "", []
        return False

    device.hooks[last_line] = hang_up
    assert "could not be undone" in push(f"{text}\nexit\nbogus", "nxos_ssh")["comment"]
    assert push("hostname sw", "nxos_ssh")["result"] is True
    assert device.config.settings() == before


def test_an_entry_is_taken_back_after_someone_has_resequenced_its_list(lab, push):
    device = lab.devices["nxos_ssh"].reset(numbered(SSH, DENY))
    push(f"ip access-list M\n 15 {UDP}", "nxos_ssh")
    device.by_hand("ip access-list resequence M 10 10")
    lab.ok("nxos_ssh", "net.rollback")
    assert device.config.tree["ip access-list M"] == {10: SSH, 30: DENY}


def test_a_route_map_comes_back_in_its_order(lab, push):
    ios = lab.devices["ios"].reset(
        "hostname sw\nroute-map M deny 10\n match tag 1\nroute-map M permit 20", has_flash=False
    )
    push("no route-map M\nbogus")
    assert ios.typed[2:] == ["route-map M deny 10", "match tag 1", "route-map M permit 20"]


@pytest.mark.parametrize(
    ("driver", "ours", "theirs"),
    [
        ("nxos_ssh", "feature bgp", ["router bgp 1", "router-id 192.0.2.1"]),
        ("ios", "route-map M deny 10\n match tag 1", ["route-map M deny 10", "description a"]),
        (
            "ios",
            "router bgp 1\n neighbor 192.0.2.9 remote-as 9\n neighbor 192.0.2.9 shutdown",
            ["router bgp 1", "neighbor 192.0.2.9 description a"],
        ),
        (
            "ios",
            "aaa group server tacacs+ T\n server name A",
            ["aaa authentication login a group T"],
        ),
        (
            "ios",
            "interface Port-channel5\n mtu 9000",
            ["interface Eth1", "channel-group 5 mode on"],
        ),
    ],
)
def test_what_someone_has_built_on_stays_whole(lab, push, driver, ours, theirs):
    device = lab.devices[driver].reset("hostname sw\n")
    push(ours, driver)
    device.by_hand(*theirs)
    built = device.config.settings()
    assert "someone else's need them" in lab.fails(driver, "net.rollback")
    assert device.config.settings() == built


def test_our_old_lines_do_not_land_on_a_peer_that_someone_has_made_anew(lab, push, ios):
    push("router bgp 65001\n no neighbor 192.0.2.2")
    ios.by_hand("router bgp 65001", "neighbor 192.0.2.2 remote-as 77")
    theirs = ios.config.settings()
    lab.ok("ios", "net.rollback")
    assert ios.config.settings() == theirs
