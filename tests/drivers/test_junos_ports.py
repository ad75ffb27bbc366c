"""Where napalm looks for Junos's NETCONF when no port is set, and how it starts it."""

import contextlib
import socket

import pytest
from harness.lab import Lab
from harness.life import require_root
from harness.scripted import Junos
from harness.util import free_port


def hold(address, port):
    """Keeps a port of one loopback address closed, or shows that it is ours to use."""
    held = socket.socket()
    try:
        held.bind((address, port))
    except OSError:
        held.close()
        pytest.skip(f"this machine serves port {port} itself")
    return held


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    require_root()
    folder = tmp_path_factory.mktemp("ports")
    subnet = "127.{}.{}".format(*divmod(free_port(), 256))
    # The ports on which each device has its SSH server.
    ports = {"new": [22], "only-830": [830], "known": [22, 830], "blocked": [22], "pyez": [22, 830]}
    hosts = {name: f"{subnet}.{number}" for number, name in enumerate(ports, 1)}
    with contextlib.ExitStack() as stack:
        router, bare = stack.enter_context(Junos()), stack.enter_context(Junos())
        listened = []
        for name, host in hosts.items():
            for port in (22, 830):
                held = stack.enter_context(hold(host, port))
                if port in ports[name]:
                    held.close()
                    listened.append(f"{host}:{port}")
        router.sshd.config["ListenAddress"] = "\nListenAddress ".join(listened)
        relay = bare.sshd.config.pop("Subsystem").split()[1]
        bare.sshd.install(
            "xml-mode", f'#!/bin/sh\n[ "$*" = "netconf need-trailer" ] && exec {relay}\n'
        )
        for server in (router.sshd, bare.sshd):
            server.stop()
            server.start()
        known_hosts = folder / "known_hosts"
        key = router.sshd.host_keys[0].with_suffix(".pub").read_text()
        known_hosts.write_text(f"[{hosts['known']}]:830 {key}[{hosts['blocked']}]:830 {key}")
        common = {"proxytype": "napalm", "driver": "junos", "known_hosts_file": str(known_hosts)}
        common |= {"skip_connect_on_init": True}
        devices = {
            name: router.sshd.settings(host=host, port=None, **common)
            for name, host in hosts.items()
        }
        devices["pyez"] |= {"proxytype": "junos", "driver": None}
        devices["bare"] = bare.sshd.settings(**common)
        devices["bare-pyez"] = bare.sshd.settings(proxytype="junos")
        devices["bare-netconf"] = bare.sshd.settings(proxytype="netconf", skip_connect_on_init=True)
        lab = stack.enter_context(Lab(folder, devices))
        lab.names = lambda device: [
            name
            for name in (line.split()[0] for line in known_hosts.read_text().splitlines())
            if hosts[device] in name
        ]
        lab.hosts = hosts
        yield lab.wait_ready(timeout=300)


@pytest.mark.parametrize(
    ("device", "name"),
    [("new", "{}"), ("only-830", "[{}]:830"), ("known", "[{}]:830"), ("pyez", "[{}]:830")],
)
def test_the_port_that_is_used(lab, device, name):
    assert lab.ok(device, "test.ping") is True
    assert lab.names(device) == [name.format(lab.hosts[device])]


def test_a_device_that_is_on_record_is_not_sought_on_another_port(lab):
    assert ":830: cannot connect" in lab.fails("blocked", "net.facts")
    assert lab.names("blocked") == [f"[{lab.hosts['blocked']}]:830"]


def test_junos_without_the_subsystem(lab):
    assert lab.ok("bare", "net.cli", "show clock")["out"] == {"show clock": "ran show clock"}
    assert lab.ok("bare-pyez", "test.ping") is True
    assert "no subsystem netconf" in lab.fails("bare-netconf", "netconf.get_config")
