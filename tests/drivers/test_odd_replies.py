"""A byte that XML or JSON cannot hold, on its way from the wire to a getter's return."""

import pytest
from harness.lab import Lab
from harness.scripted import ENABLE_PASSWORD, Eos, Junos

PORTS = """<interface-information>
<physical-interface><name>odd</name><description>a{}z</description></physical-interface>
<physical-interface><name>plain</name><mtu>1500</mtu></physical-interface>
</interface-information>"""
# What the device sends, and what the user gets.
BYTES = [(b"\x1b[1m", "\x1b[1m"), (b"\0", "\0"), (b"\xe9", "\ufffd")]


class OddEos(Eos):
    """It puts the bytes `odd` into a description as they are."""

    odd = b""

    def answer(self, request, call):
        ports = {"odd": {"description": "aODDz"}, "plain": {"mtu": 1500}}
        results = [{"interfaces": ports} for _ in call["params"]["cmds"]]
        return 200, {"jsonrpc": "2.0", "id": call["id"], "result": results}

    def encode(self, reply):
        return super().encode(reply).replace(b"ODD", self.odd)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with OddEos() as eos, Junos() as junos:
        api = {"transport": "http", "port": eos.port, "enable_password": ENABLE_PASSWORD}
        login = junos.sshd.settings(port=None) | {"proxytype": "napalm"}
        devices = {
            "eos": eos.settings("napalm", driver="eos", hostname="127.0.0.1", optional_args=api),
            "junos": login | {"driver": "junos", "optional_args": {"port": junos.sshd.port}},
        }
        with Lab(tmp_path_factory.mktemp("odd"), devices) as lab:
            lab.eos, lab.junos = eos, junos
            yield lab.wait_ready(timeout=300)


def description(lab, device):
    ports = lab.ok(device, "net.interfaces")["out"]
    assert ports["plain"]["mtu"] == 1500
    return ports["odd"]["description"]


@pytest.mark.parametrize(("sent", "read"), [*BYTES, (rb"\udce9", "\ufffd"), (rb"\q", r"\q")])
def test_json_over_http(lab, sent, read):
    lab.eos.odd = sent
    assert description(lab, "eos") == f"a{read}z"


@pytest.mark.parametrize(("sent", "read"), [*BYTES, (b"&#0;", "&#0;"), (b" & < ", " & < ")])
def test_xml_over_netconf(lab, sent, read):
    odd = sent.decode(errors="surrogateescape")
    lab.junos.replies["get-interface-information"] = PORTS.format(odd)
    assert description(lab, "junos") == f"a{read}z"
    lab.junos.replies["command"] = f"<output>a{odd}z</output>"
    assert lab.ok("junos", "net.cli", "show version")["out"] == {"show version": f"a{read}z"}
