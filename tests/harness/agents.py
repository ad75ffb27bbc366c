"""Real management servers on loopback: netconfd, snmpd and sushy-emulator."""

import contextlib
import os
import socket

from .process import Process
from .sshd import USER, Sshd
from .util import CACHE, free_port, require, wait_for

COMMUNITY = "c0mmunity-9Zk"
AUTH_PASSWORD = "auth-phrase-3Fw"
PRIV_PASSWORD = "priv-phrase-8Lr"


@contextlib.contextmanager
def _running(command, directory, is_ready, **env):
    log = directory / "server.log"
    process = Process(command, log, cwd=directory, env=os.environ | {"HOME": str(directory)} | env)

    def ready():
        assert process.poll() is None, log.read_text()
        return is_ready(log.read_text())

    try:
        wait_for(ready, 90, log.read_text)
        yield process
    finally:
        process.end()


@contextlib.contextmanager
def netconfd(target="candidate"):
    """yuma123 with ietf-interfaces, behind the `Sshd` that this gives."""
    server = Sshd()
    path = server.dir / "ncx.sock"
    relay = require("netconf-subsystem")
    server.config["Subsystem"] = f"netconf {relay} --ncxserver-sockname={server.port}@{path}"
    command = [require("netconfd"), f"--port={server.port}", f"--ncxserver-sockname={path}"]
    command += ["--no-startup", f"--superuser={USER}", f"--target={target}"]
    command += ["--module=ietf-interfaces", "--module=iana-if-type"]
    with server, _running(command, server.dir, lambda _: path.exists()):
        path.chmod(0o777)
        yield server


@contextlib.contextmanager
def snmpd(directory, users, more=()):
    """Gives the port. `users` maps names to net-snmp's names of an auth and a priv protocol.

    `more` has further lines of its config.
    """
    port = free_port()
    lines = [f"rocommunity {COMMUNITY} 127.0.0.1", "sysName agent1", "sysLocation Zürich, rack 4"]
    for name, (auth, priv) in users.items():
        keys = f"{auth} {AUTH_PASSWORD}" + (f" {priv} {PRIV_PASSWORD}" if priv else "")
        lines += [f"createUser {name} {keys}", f"rouser {name} {'priv' if priv else 'auth'}"]
    (directory / "agent.conf").write_text("\n".join([*lines, *more]) + "\n")
    command = [require("snmpd"), "-f", "-Lo", "-C", "-c", "agent.conf", "-I", "-smux"]
    command += [f"udp:127.0.0.1:{port}"]
    env = {"SNMP_PERSISTENT_DIR": str(directory / "state"), "MIBS": ""}
    with _running(command, directory, lambda log: "NET-SNMP version" in log, **env):
        yield port


@contextlib.contextmanager
def sushy(directory):
    """A Redfish emulator with one system, which is off. Gives the port."""
    port = free_port()
    (directory / "sushy.conf").write_text(f"SUSHY_EMULATOR_STATE_DIR = {str(directory)!r}\n")
    command = [require(CACHE / "sushy/bin/sushy-emulator"), "--fake", "-i", "127.0.0.1", "-p", port]

    def listening(_):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with _running([*command, "--config", directory / "sushy.conf"], directory, listening):
        yield port
