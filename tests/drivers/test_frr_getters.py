"""NAPALM's getters on real FRR, with zebra and a live BGP session."""

import pytest
from harness.frr_lab import FrrLab
from harness.lab import Lab
from harness.util import require, wait_for

ANNOUNCER = """route-map OUT permit 10
set community 65002:1 65002:2
set metric 7
exit
router bgp 65002
no bgp network import-check
address-family ipv4 unicast
neighbor 192.0.2.1 route-map OUT out
network 198.51.100.0/24
network 198.51.100.128/25"""
ROUTER = """ip route 198.51.100.0/24 192.0.2.2 200
ip route 203.0.113.0/24 blackhole
interface eth1
description spare port
ipv6 address 2001:db8:1::1/64
exit
vrf red
exit-vrf
router bgp 65001
neighbor 192.0.2.2 description the core
neighbor 192.0.2.9 remote-as internal
neighbor 192.0.2.9 shutdown
neighbor 192.0.2.9 update-source 192.0.2.1
neighbor eth9 interface remote-as 65009
address-family ipv4 unicast
neighbor 192.0.2.9 route-reflector-client
neighbor 192.0.2.9 maximum-prefix 100 80 restart 5
exit
exit
router bgp 65001 vrf red
address-family ipv4 unicast
rd vpn export 65001:7"""


@pytest.fixture(
    scope="module", params=["8", pytest.param("10", marks=pytest.mark.slow)], ids="frr{}".format
)
def lab(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frr-getters")
    with FrrLab(request.param) as routers:
        for router, config in [(routers.r1, ROUTER), (routers.r2, ANNOUNCER)]:
            answers = router.configure(config.splitlines())
            assert not any("%" in answer for answer in answers), answers

        def has_settled():
            run = routers.r1.run
            prefixes = ("198.51.100.0/24", "198.51.100.128/25")
            return (
                all(
                    '"bgp", distance 20, metric 7, best' in run(f"show ip route {p}")
                    for p in prefixes
                )
                and '"static"' in run(f"show ip route {prefixes[0]}")
                and "best" in run("show ip route 203.0.113.0/24")
                and "eth1" in run("show ipv6 route 2001:db8:1::/64")
            )

        wait_for(has_settled, 120)
        with Lab(folder, {"r1": routers.settings()}) as lab:
            lab.version = request.param
            yield lab.wait_ready(timeout=300)


@pytest.fixture
def get(lab):
    return lambda getter, **arguments: lab.ok("r1", "napalm.call", getter, **arguments)["out"]


def test_facts_interfaces_and_vrfs(get, lab):
    facts = get("get_facts")
    assert (facts["hostname"], facts["os_version"].split(".")[0]) == ("r1", lab.version)
    port = get("get_interfaces")["eth1"]
    assert (port["is_up"], port["description"], port["mtu"]) == (True, "spare port", 1500)
    assert get("get_interfaces_ip")["eth0"]["ipv4"] == {"192.0.2.1": {"prefix_length": 30}}
    instances = get("get_network_instances")
    assert {"eth0", "eth1", "lo"} <= set(instances["default"]["interfaces"]["interface"])
    assert instances["red"]["state"] == {"route_distinguisher": "65001:7"}


def test_bgp_sessions(get):
    table = get("get_bgp_neighbors")["global"]
    up, shut = table["peers"]["192.0.2.2"], table["peers"]["192.0.2.9"]
    assert (table["router_id"], up["description"]) == ("192.0.2.1", "the core")
    assert (up["is_up"], up["remote_as"], up["remote_id"]) == (True, 65002, "192.0.2.2")
    assert up["address_family"]["ipv4"]["accepted_prefixes"] == 2 and up["uptime"] >= 0
    assert (shut["is_enabled"], shut["remote_as"], shut["uptime"]) == (False, 65001, -1)
    (unnumbered,) = get("get_bgp_neighbors_detail", neighbor_address="eth9")["global"]["65009"]
    assert (unnumbered["remote_address"], unnumbered["up"]) == ("eth9", False)


def test_bgp_config(get):
    groups = get("get_bgp_config")
    assert groups["CORE"]["neighbors"]["192.0.2.2"]["remote_as"] == 65002
    assert set(groups["_"]["neighbors"]) == {"192.0.2.9", "eth9"}
    limit = {"limit": 100, "teardown": {"threshold": 80, "timeout": 5}}
    wanted = {"remote_as": 65001, "local_address": "192.0.2.1", "route_reflector_client": True}
    wanted["prefix_limit"] = {"inet": {"unicast": limit}}
    assert groups["_"]["neighbors"]["192.0.2.9"].items() >= wanted.items()


def test_routes(get):
    paths = get("get_route_to", destination="198.51.100.7")["198.51.100.0/24"]
    bgp, static = sorted(paths, key=lambda path: path["preference"])
    wanted = {"current_active": True, "next_hop": "192.0.2.2", "outgoing_interface": "eth0"}
    assert bgp.items() >= wanted.items()
    wanted = {"as_path": "65002", "local_as": 65001, "remote_as": 65002, "metric": 7}
    wanted["communities"] = ["65002:1", "65002:2"]
    assert bgp["protocol_attributes"].items() >= wanted.items()
    assert (static["protocol"], static["current_active"]) == ("static", False)
    longer = get("get_route_to", destination="198.51.100.0/24", protocol="bgp", longer=True)
    assert [len(longer[f"198.51.100.{end}"]) for end in ("0/24", "128/25")] == [1, 1]
    connected = get("get_route_to", destination="2001:db8:1::/64", protocol="direct")
    assert "eth1" in [path["outgoing_interface"] for path in connected["2001:db8:1::/64"]]
    assert get("get_route_to", destination="203.0.113.0/24")["203.0.113.0/24"][0]["next_hop"] == ""
    assert get("get_route_to", destination="10.0.0.0/8") == {}


def test_ping_is_stopped_and_the_session_goes_on(get):
    require("ping")
    ping = get("ping", destination="127.0.0.1", count=2, timeout=60)["success"]
    assert (ping["probes_sent"], ping["packet_loss"]) == (2, 0)
    assert [echo["ip_address"] for echo in ping["results"]] == ["127.0.0.1"] * 2
    assert "ping" in get("ping", destination="::1%nosuch", timeout=60)["error"]
    assert get("get_facts")["hostname"] == "r1"


def test_traceroute(get):
    require("traceroute")
    hops = get("traceroute", destination="127.0.0.1")["success"]
    (probes,) = (hop["probes"] for hop in hops.values())
    assert len(probes) == 3 and "127.0.0.1" in [probe["ip_address"] for probe in probes.values()]


def test_what_frr_cannot_answer_fails_by_name(lab):
    assert "get_interfaces_counters is not implemented" in lab.fails(
        "r1", "napalm.call", "get_interfaces_counters"
    )
