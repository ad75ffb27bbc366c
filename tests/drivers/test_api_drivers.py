"""snmp on snmpd, redfish on sushy-emulator, and the HTTP drivers on scripted servers."""

import contextlib
import socket
import socketserver
import threading
from pathlib import Path

import pytest
from harness.agents import AUTH_PASSWORD, COMMUNITY, PRIV_PASSWORD, snmpd, sushy
from harness.fakenos import Fakenos
from harness.lab import Lab
from harness.scripted import ENABLE_PASSWORD, Eos, Nexus, Resources
from harness.toy import Toy
from harness.util import wait_for

SYSTEM = "1.3.6.1.2.1.1"
USERS = {
    "md5": ("MD5", None),
    "sha": ("SHA", "AES"),
    "sha224": ("SHA-224", "AES-192"),
    "sha256": ("SHA-256", "AES"),
    "sha384": ("SHA-384", "AES-256"),
    "sha512": ("SHA-512", "AES"),
    "lengthened": ("SHA", "AES-256"),
    "cisco": ("SHA", "AES-256-C"),
    "cisco192": ("MD5", "AES-192-C"),
}
# What an agent has at each OID, and what that is shown as.
OCTETS = {
    "1.3.6.1.2.1.1.4.0": (b"J\xfcrg\0old", "Jürg"),
    "1.3.6.1.2.1.17.1.1.0": (b"ABCDEF", "41:42:43:44:45:46"),
    "1.3.8.1.0": (b"Uplink Adapter\0", "Uplink Adapter"),
    "1.3.8.2.0": (b"Gen\xe8ve, rack 4", "Genève, rack 4"),
    "1.3.8.3.0": (b"HABCD\0", "48:41:42:43:44:00"),
    "1.3.8.4.0": (b"\xc0\xa8AB", "C0:A8:41:42"),
    "1.3.8.5.0": (b"@\0\0\0\0", "40:00:00:00:00"),
    "1.3.8.6.0": (b"\xff" * 5, "FF:FF:FF:FF:FF"),
}
NTP = "restconf/data/system:ntp"


def blades():
    """What sushy-emulator lacks: pages, several systems, drives and the newer kind of sensors."""

    def to(path):
        return {"@odata.id": path}

    return {
        "/redfish/v1/": {"Systems": to("/s"), "Chassis": to("/c")},
        "/s": {"Members": [to("/s/a")], "Members@odata.nextLink": "/s?page=2"},
        "/s?page=2": {"Members": [to("/s/b")]},
        "/s/b": {"Id": "b", "Storage": to("/raid"), "Memory": to("/absent")},
        "/raid": {"Members": [to("/raid/1")]},
        "/raid/1": {"Drives": [to("/disk")]},
        "/disk": {"Id": "0", "CapacityBytes": 2**40},
        "/c": {"Members": [to("/c/1")]},
        "/c/1": {"Id": "1", "Sensors": to("/sensors")},
        "/sensors": {"Members": [to("/inlet")]},
        "/inlet": {"Name": "Inlet", "Reading": 21.5, "ReadingUnits": "Cel"},
    }


def snmp_devices(port):
    agent = {"proxytype": "snmp", "host": "127.0.0.1", "port": port}
    devices = {"v2c": agent | {"community": COMMUNITY}}
    for name, (auth, priv) in USERS.items():
        user = {"username": name, "auth_protocol": auth, "auth_password": AUTH_PASSWORD}
        privacy = {"priv_protocol": priv, "priv_password": PRIV_PASSWORD} if priv else {}
        devices[name] = agent | user | privacy
    return devices, {
        "wrong-community": devices["v2c"] | {"community": "other-words", "timeout": 0.2},
        "wrong-user": devices["sha"] | {"username": "nobody"},
        "wrong-auth": devices["sha"] | {"auth_password": "other-words"},
        "wrong-priv": devices["sha"] | {"priv_password": "other-words", "timeout": 1, "retries": 0},
        "no-priv": devices["sha"] | {"priv_password": None},
    }


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp
    documents = {"/restconf/yang-library-version": {"ietf-restconf:yang-library-version": "2016"}}
    with contextlib.ExitStack() as stack:
        eos, nexus, rest = map(
            stack.enter_context, (Eos(), Nexus(), Resources(documents | blades()))
        )
        octets = [f"override .{oid} octet_str 0x{raw.hex()}" for oid, (raw, _) in OCTETS.items()]
        agents, refused = snmp_devices(stack.enter_context(snmpd(folder("snmpd"), USERS, octets)))
        port = stack.enter_context(sushy(folder("sushy")))
        devices = agents | {
            "bmc": {"proxytype": "redfish", "url": f"http://127.0.0.1:{port}"},
            "blades": rest.settings("redfish"),
            "eos": eos.settings("pyeapi", enablepwd=ENABLE_PASSWORD),
            "nxos": nexus.settings("nxos", connection="nxapi"),
            "nxos_api": nexus.settings("nxos_api"),
            "restconf": rest.settings("restconf"),
        }
        lab = stack.enter_context(Lab(folder("apis"), devices | refused))
        lab.eos, lab.nexus, lab.rest = eos, nexus, rest
        yield lab.wait_ready(*devices)


@pytest.mark.parametrize("device", ["v2c", *USERS])
def test_snmp_get(lab, device):
    assert lab.ok(device, "snmp.get", f".{SYSTEM}.6.0", f"{SYSTEM}.99.0") == {
        f"{SYSTEM}.6.0": "Zürich, rack 4",
        f"{SYSTEM}.99.0": None,
    }


@pytest.mark.parametrize("device", ["v2c", "sha256"])
def test_snmp_walks_interfaces_and_facts(lab, device):
    walked = lab.ok(device, "snmp.walk", SYSTEM, types=True)
    assert len(walked) > 25, "it must take more than one request"
    assert all(oid.startswith(f"{SYSTEM}.") for oid in walked)
    assert walked[f"{SYSTEM}.2.0"] == {"type": "oid", "value": "1.3.6.1.4.1.8072.3.2.10"}
    assert lab.ok(device, "snmp.walk", f"{SYSTEM}.5.0") == {f"{SYSTEM}.5.0": "agent1"}
    assert lab.ok(device, "snmp.walk", "1.3.9") == {}
    loopback = lab.ok(device, "snmp.interfaces")["lo"]
    assert loopback["mtu"] == int(Path("/sys/class/net/lo/mtu").read_text())
    assert (loopback["index"], loopback["is_up"]) == (1, True)
    assert lab.ok(device, "snmp.facts")["hostname"] == "agent1"
    assert lab.ok(device, "grains.get", "snmp:location") == "Zürich, rack 4"


def test_snmp_names_what_is_wrong_and_shows_no_secret(lab):
    for device, cause in {
        "wrong-community": "check the address and community",
        "wrong-user": "does not know the username",
        "wrong-auth": "auth_password or auth_protocol is wrong",
        "wrong-priv": "priv_password",
        "no-priv": "priv_password must have",
    }.items():
        assert cause in lab.fails(device, "snmp.facts")
    assert "not an OID" in lab.fails("v2c", "snmp.get", "sysName.0")
    assert not any(secret in lab.log() for secret in (COMMUNITY, AUTH_PASSWORD, PRIV_PASSWORD))


@contextlib.contextmanager
def udp_server(answer):
    """Gives the port. `answer` gets a datagram, the server's socket and the sender's address."""

    def handle(request, sender, _):
        answer(*request, sender)

    with socketserver.UDPServer(("127.0.0.1", 0), handle) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def ber(tag, *parts):
    content = b"".join(parts)
    return bytes([tag, 0x82]) + len(content).to_bytes(2, "big") + content


def ber_contents(data):
    """The content of each item of a sequence."""
    while data:
        start = 2 if data[1] < 0x80 else 2 + data[1] - 0x80
        end = start + (data[1] if start == 2 else int.from_bytes(data[2:start], "big"))
        yield data[start:end]
        data = data[end:]


def v2c_answer(request, values):
    """The answer to a get or a walk. `values` has the encoded value for each OID's last number."""
    (message,) = ber_contents(request)
    version, community, pdu = ber_contents(message)
    id, _, repetitions, asked = ber_contents(pdu)
    oids = [next(ber_contents(binding)) for binding in ber_contents(asked)]
    if any(repetitions):
        # All of 1.3.9, and then something beyond it.
        oids = [*(bytes([0x2B, 9, last]) for last in values), bytes([0x2B, 10, 0])]
    bindings = [ber(0x30, ber(6, oid), values.get(oid[-1], ber(0x80))) for oid in oids]
    response = ber(0xA2, ber(2, id), ber(2, b"\0"), ber(2, b"\0"), ber(0x30, *bindings))
    return ber(0x30, ber(2, version), ber(4, community), response)


def test_snmp_with_an_agent_that_misbehaves(tmp_path):
    zero, ten_gigabits = ber(0x42, b"\0"), ber(0x42, (10**10).to_bytes(5, "big"))
    values = {0: ber(4, b"text"), 1: zero, 2: ber(0x42, b"\1\0\0\0\0"), 3: ten_gigabits}
    heard = []

    def answer(request, server, sender):
        heard.append(request)
        # Only the second try is answered, and something else answers first from another port.
        if heard.count(request) == 2:
            with socket.socket(type=socket.SOCK_DGRAM) as other:
                other.sendto(v2c_answer(request, dict.fromkeys(values, zero)), sender)
            server.sendto(b"not SNMP", sender)
            server.sendto(v2c_answer(request, values), sender)

    with contextlib.ExitStack() as agent:
        port = agent.enter_context(udp_server(answer))
        device = {"proxytype": "snmp", "host": "127.0.0.1", "port": port, "community": COMMUNITY}
        with Lab(tmp_path, {"odd": device | {"timeout": 0.3, "retries": 20}}) as lab:
            lab.wait_ready()
            numbers = lab.ok("odd", "snmp.get", "1.3.9.1", "1.3.9.2", "1.3.9.3")
            assert list(numbers.values()) == [0, 2**32, 10**10]
            agent.close()
            assert "cannot reach the agent" in lab.fails("odd", "snmp.get", "1.3.9.1")


def test_snmp_a_garbled_value_spoils_only_itself(tmp_path):
    values = {0: ber(4, b"text"), 1: ber(0x40, b"\1\2\3"), 2: ber(2, b"\7")}

    def answer(request, server, sender):
        server.sendto(v2c_answer(request, values), sender)

    with udp_server(answer) as port:
        device = {"proxytype": "snmp", "host": "127.0.0.1", "port": port, "community": COMMUNITY}
        with Lab(tmp_path, {"odd": device}) as lab:
            lab.wait_ready()
            found = lab.ok("odd", "snmp.get", "1.3.9.0", "1.3.9.1", "1.3.9.2")
            assert found == {"1.3.9.0": "text", "1.3.9.1": None, "1.3.9.2": 7}
            assert lab.ok("odd", "snmp.walk", "1.3.9") == found


def test_snmp_tells_text_from_binary(lab):
    assert lab.ok("v2c", "snmp.get", *OCTETS) == {oid: shown for oid, (_, shown) in OCTETS.items()}


def test_snmp_follows_an_agent_that_was_replaced(tmp_path, tmp_path_factory):
    def relay(request, server, sender):
        with socket.socket(type=socket.SOCK_DGRAM) as onward:
            onward.settimeout(30)
            onward.sendto(request, ("127.0.0.1", ports[0]))
            server.sendto(onward.recv(65535), sender)

    with contextlib.ExitStack() as stack:
        folders = [tmp_path_factory.mktemp("snmpd") for _ in range(2)]
        ports = [stack.enter_context(snmpd(folder, {"sha": USERS["sha"]})) for folder in folders]
        devices, _ = snmp_devices(stack.enter_context(udp_server(relay)))
        lab = stack.enter_context(Lab(tmp_path, {"sha": devices["sha"]})).wait_ready()
        engine_id = "1.3.6.1.6.3.10.2.1.1.0"
        first = lab.ok("sha", "snmp.get", engine_id)
        ports.pop(0)
        assert lab.ok("sha", "snmp.get", engine_id) != first


def test_redfish(lab):
    assert lab.ok("bmc", "redfish.set_power", "on", test=True)["changed"]
    assert not lab.ok("bmc", "redfish.set_power", "off")["changed"]
    assert "only On, " in lab.fails("bmc", "redfish.set_power", "sideways")
    assert lab.ok("bmc", "redfish.set_power", "on")["reset_type"] == "On"
    (system,) = lab.ok("bmc", "redfish.systems")
    inventory = lab.ok("bmc", "redfish.inventory", system)
    assert inventory["uuid"] == system == lab.ok("bmc", "grains.get", "uuid")
    assert inventory["interfaces"][0]["mac_address"].count(":") == 5
    assert (inventory["drives"], list(inventory["errors"])) == (None, ["drives"])
    assert system in lab.fails("bmc", "redfish.power", "other")
    before = lab.ok("bmc", "redfish.boot")
    assert lab.ok("bmc", "redfish.set_boot", "pxe", test=True)["new"]["target"] == "Pxe"
    assert lab.ok("bmc", "redfish.boot") == before
    assert lab.ok("bmc", "redfish.set_boot", "pxe", persistent=True)["new"]["target"] == "Pxe"
    assert not lab.ok("bmc", "redfish.set_boot", "pxe", persistent=True)["changed"]
    readings = {(row["type"], row["units"]) for row in lab.ok("bmc", "redfish.sensors")}
    assert readings == {("Temperature", "Cel"), ("Rotational", "RPM")}
    wait_for(lambda: lab.ok("bmc", "redfish.power") == "On")


def test_redfish_with_several_systems(lab):
    assert "set system to one of: a, b" in lab.fails("blades", "redfish.inventory")
    inventory = lab.ok("blades", "redfish.inventory", "b")
    assert [drive["size_bytes"] for drive in inventory["drives"]] == [2**40]
    assert (inventory["memory"], inventory["errors"]) == ([], {})
    (sensor,) = lab.ok("blades", "redfish.sensors")
    assert (sensor["name"], sensor["reading"], sensor["units"]) == ("Inlet", 21.5, "Cel")


def test_pyeapi(lab):
    eos, before = lab.eos, lab.eos.running
    assert lab.ok("eos", "pyeapi.run_commands", 'show "a"') == [{"ran": 'show "a"'}]
    assert lab.ok("eos", "pyeapi.section", "^vlan 10") == "vlan 10\n   name users\n"
    assert "hostname eos1" in lab.ok("eos", "pyeapi.get_config")
    assert lab.ok("eos", "pyeapi.config", "vlan {{ 5 * 6 }}", test=True) == "+ vlan 30"
    assert "leave" in lab.fails("eos", "pyeapi.config", commands=["vlan 30", "commit"], test=True)
    complaint = lab.fails("eos", "pyeapi.config", commands=["vlan 30", "bogus"])
    assert "'bogus' failed: invalid command: Invalid input" in complaint
    assert (eos.running, eos.sessions) == (before, {})
    assert lab.ok("eos", "pyeapi.config", "vlan 30").endswith(" vlan 20\n+vlan 30\n")
    assert lab.ok("eos", "pyeapi.config", "vlan 30") == ""
    assert "host" in lab.fails("eos", "pyeapi.run_commands", "show clock", host="other")
    assert "5Tq" not in lab.log()


def test_nxos_api(lab):
    assert lab.ok("nxos_api", "nxos_api.show", "show a", raw_text=False) == [{"ran": "show a"}]
    (reply,) = lab.ok("nxos_api", "nxos_api.rpc", "show a", "cli_ascii")
    assert (reply["command"], reply["result"]) == ("show a", {"msg": "show a"})
    complaint = lab.fails("nxos_api", "nxos_api.config", commands=["vlan 1", "bogus", "vlan 2"])
    assert 'The command "bogus" raised the error "% Invalid command".' in complaint
    assert "+vlan 1" in complaint
    assert "vlan 2" not in lab.nexus.running
    assert lab.ok("nxos_api", "nxos_api.config", "vlan 1") == ""
    assert "test" in lab.fails("nxos_api", "nxos_api.config", "vlan 3", test=True)
    assert "vlan 3" not in lab.nexus.running


def test_nxos_over_nxapi(lab):
    about = lab.ok("nxos", "grains.get", "nxos")
    assert about["software"]["NXOS"] == "version 9.3(5)"
    assert about["hardware"] == {"Device name": "nx1"}
    assert about["plugins"] == ["Core Plugin", "Ethernet Plugin"]
    assert lab.ok("nxos", "nxos.sendline", "show a ; show b") == ["show a", "show b"]
    done = lab.ok("nxos", "nxos.config", commands=["feature bgp", "feature ospf"])
    assert done.startswith("COMMAND_LIST: feature bgp ; feature ospf\n\n--- \n+++ \n")
    assert "feature bgp" in lab.nexus.startup
    lab.ok("nxos", "nxos.delete_config", "feature bgp", save_config=False)
    assert "feature bgp" in lab.nexus.startup
    assert lab.ok("nxos", "nxos.find", "^feature (.*)") == ["ospf"]


def test_nxos_on_a_command_line(tmp_path):
    running, mode = ["hostname nx1"], [""]

    def answer(line):
        said = ""
        if "bogus" in line:
            said = "% Invalid command at '^' marker.\n"
        elif line.startswith("conf") or line == "end":
            mode[0] = "" if line == "end" else "(config)"
        elif mode[0]:
            running.append(line)
        elif line.startswith("copy"):
            said = "Copy complete.\n"
        elif line.startswith("show"):
            said = Nexus.VERSION if line == "show version" else "\n".join([*running, ""])
        return f"{said}nx1{mode[0]}# "

    with Fakenos(tmp_path / "fakenos", ["cisco_nxos"]) as canned, Toy(answer, "nx1# ") as toy:
        devices = {
            "canned": canned.settings("cisco_nxos", proxytype="nxos", device_type=None),
            "toy": toy.settings("cisco_nxos", proxytype="nxos"),
        }
        with Lab(tmp_path, devices) as lab:
            lab.wait_ready()
            assert "Nexus" in lab.ok("canned", "nxos.sendline", "show version")
            assert "BIOS" in lab.ok("canned", "nxos.grains")["software"]
            complaint = lab.fails("toy", "nxos.config", commands=["vlan 1", "bogus", "vlan 2"])
            assert "% Invalid command" in complaint
            assert (running[1:], mode) == (["vlan 1"], [""])
            assert "copy running-config startup-config" not in toy.heard
            assert lab.ok("toy", "nxos.config", "vlan 2").endswith("+vlan 2\n")
            assert toy.heard[-1] == "copy running-config startup-config"


def test_restconf(lab):
    def manage(config, **kwargs):
        state = {"path": NTP, "method": "PATCH", "config": {"system:ntp": config}}
        return lab.state("restconf", "restconf.config_manage", state, **kwargs)

    assert lab.ok("restconf", "restconf.get_data", NTP)["status"] == 404
    assert "could not find a working PATH" in manage({})["comment"]
    ntp = {"system:ntp": {"on": True, "server": [{"name": "a", "port": 123}]}}
    assert lab.ok("restconf", "restconf.set_data", NTP, "PUT", dict_payload=ntp)["status"] == 204
    assert lab.ok("restconf", "restconf.get_data", NTP)["dict"] == ntp
    assert manage({"server": [{"name": "a"}]})["comment"] == "Config is already set"
    dry = manage({"server": [{"name": "b"}]}, test=True)
    assert dry["result"] is None
    assert dry["changes"]["changed"].endswith("\n+   - name: b")
    assert len(lab.rest.writes) == 1
    assert manage({"server": [{"name": "b"}]})["changes"] == dry["changes"]
    assert lab.rest.writes[1] == ("PATCH", f"/{NTP}", {"system:ntp": {"server": [{"name": "b"}]}})
    assert "unknown element: bogus" in manage({"bogus": 1})["comment"]
    assert "unknown element" in lab.fails("restconf", "restconf.set_data", NTP, "PUT", "{bogus: 1}")


def test_restconf_lists_with_several_keys(lab):
    path = "restconf/data/routes"

    def route(mask, **more):
        return {"prefix": "10.0.0.0", "mask": mask} | more

    def manage(*routes, **kwargs):
        """The changes of the state, and how many requests it wrote."""
        state = {"path": path, "method": "PATCH", "config": {"route": list(routes)}}
        before = len(lab.rest.writes)
        outcome = lab.state("restconf", "restconf.config_manage", state, **kwargs)
        lines = outcome["changes"].get("changed", "").splitlines()[2:]
        changed = [" ".join(line.split()) for line in lines if line[0] in "+-"]
        return changed, len(lab.rest.writes) - before

    # The server gives a leaf that is no key first.
    lab.rest.documents[f"/{path}"] = {"route": [{"metric": 1} | route(8)]}
    added = ["+ - mask: 16", "+ prefix: 10.0.0.0"]
    assert manage(route(16), route(8), test=True) == (added, 0)
    assert manage(route(16), route(8)) == (added, 1)
    assert manage(route(16), route(8, metric=1)) == ([], 0)
    assert manage(route(16, metric=1)) == (["+ metric: 1"], 1)
    assert manage(route(8, metric=2)) == (["- metric: 1", "+ metric: 2"], 1)


def test_restconf_dry_runs_and_unclear_answers(lab, monkeypatch):
    path, before = "restconf/data/motd", len(lab.rest.writes)
    words = ["restconf", "restconf.set_data", path, "PUT", "{text: a}"]
    assert "no dry run" in lab.fails(*words, test=True)
    assert "tset" in lab.fails(*words, tset=True)
    assert len(lab.rest.writes) == before
    monkeypatch.setattr(lab.rest, "written", (504, None))
    assert "may have taken effect" in lab.fails(*words)
    state = {"path": path, "method": "PUT", "config": {"text": "b"}}
    outcome = lab.state("restconf", "restconf.config_manage", state)
    assert (outcome["result"], "may have taken effect" in outcome["comment"]) == (False, True)
    monkeypatch.setattr(lab.rest, "written", (200, {"warning": "needs a reboot"}))
    outcome = lab.state("restconf", "restconf.config_manage", state | {"config": {"text": "c"}})
    assert (outcome["result"], "needs a reboot" in outcome["comment"]) == (True, True)


def test_restconf_finds_its_root_and_needs_none(tmp_path):
    version = {"/top/yang-library-version": {"ietf-restconf:yang-library-version": "2016"}}
    offers = {"/top/data/ietf-restconf-monitoring:restconf-state/capabilities/capability": ["a"]}
    xrd = b"<XRD xmlns='urn:xrd'><Link rel='x' href='/x'/><Link rel='restconf' href='/top/'/></XRD>"
    links = {"links": [{"rel": "restconf", "href": "https://inner.example:8443/top"}]}
    with contextlib.ExitStack() as stack:
        devices = {}
        for name, document in {"xrd": xrd, "json": links, "none": None}.items():
            documents = version | offers | {"/.well-known/host-meta": document}
            devices[name] = stack.enter_context(Resources(documents)).settings("restconf")
        lab = stack.enter_context(Lab(tmp_path, devices)).wait_ready()
        assert lab.call("*", "test.ping") == {"xrd": True, "json": True, "none": False}
        assert lab.ok("xrd", "restconf.info")["dict"] == ["a"]
        assert lab.ok("json", "restconf.info")["dict"] == ["a"]
        assert lab.ok("none", "restconf.get_data", "top/yang-library-version")["status"] == 200


class Rootless(Resources):
    """It refuses every path with `status`, and hangs up on a probe. `heard` has each path."""

    def __init__(self):
        super().__init__({})
        self.status, self.heard = 404, []

    def answer(self, request, data):
        self.heard.append(request.path)
        if "yang-library-version" in request.path:
            request.connection.shutdown(socket.SHUT_RDWR)
        return self.status, None


def test_the_keepalive_of_restconf_needs_no_root_and_spares_a_refused_login(tmp_path):
    def heard_in_keepalive():
        server.heard.clear()
        lab.ok("r1", "status.proxy_reconnect", "restconf")
        return server.heard

    with Rootless() as server:
        devices = {"r1": server.settings("restconf")}
        with Lab(tmp_path, devices, proxy_keep_alive=False) as lab:
            lab.wait_ready()
            assert lab.ok("r1", "restconf.get_data", "rests/data")["status"] == 404
            assert heard_in_keepalive() == ["/.well-known/host-meta"]
            server.status = 401
            assert heard_in_keepalive() == ["/.well-known/host-meta"]
            assert heard_in_keepalive() == []
            assert "Reconnecting" not in lab.log()


def test_ping_follows_the_device(lab):
    servers = {"eos": lab.eos, "nxos": lab.nexus, "nxos_api": lab.nexus, "restconf": lab.rest}

    def all_say(answer):
        for server in servers.values():
            server.down = not answer
        pings = lab.call(",".join(servers), "test.ping", flags=["-L"])
        return pings == dict.fromkeys(servers, answer)

    assert all_say(False)
    wait_for(lambda: all_say(True), 60)
