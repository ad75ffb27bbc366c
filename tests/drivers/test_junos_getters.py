"""The settings that choose which config the getters of Junos read."""

from harness.lab import Lab
from harness.scripted import Junos

SERVER = """<configuration><system>
<ntp><server><name>192.0.2.7</name></server></ntp>
</system></configuration>"""
CASES = {
    "usual": ({}, {"database": "committed", "inherit": "inherit", "groups": "groups"}),
    "each": (
        {"junos_config_database": "candidate", "junos_config_inherit": "defaults"},
        {"database": "candidate", "inherit": "defaults", "groups": "groups"},
    ),
    "all": ({"junos_config_options": {"database": "committed"}}, {"database": "committed"}),
}


def test_config_options_reach_the_device(tmp_path):
    with Junos() as junos:
        login = junos.sshd.settings(port=None) | {"proxytype": "napalm", "driver": "junos"}
        devices = {
            name: login | {"optional_args": {"port": junos.sshd.port} | options}
            for name, (options, _) in CASES.items()
        }
        with Lab(tmp_path, devices) as lab:
            lab.wait_ready(timeout=300)
            for name, (_, attributes) in CASES.items():
                junos.replies["get-configuration"] = SERVER
                assert lab.ok(name, "napalm.call", "get_ntp_servers")["out"] == {"192.0.2.7": {}}
                asked = [rpc for rpc in junos.seen if rpc.tag == "get-configuration"]
                assert asked[-1].attrib == attributes
