"""A real router: FRR's bgpd, behind OpenSSH, behind Dropbear, and on its own telnet port."""

import contextlib
import os
import subprocess
from pathlib import Path

from .process import Process
from .sshd import PASSWORD, USER, Sshd, _descendants, _signal, require_isolation
from .util import free_port, require, wait_for

# FRR takes one word for each.
TELNET_PASSWORD = "vty-sesame-3Kp"
SECRET = "enable-sesame-9Zr"

# bgpd makes a folder in /var/tmp/frr whatever its options say.
_PRIVATE = 'mount -t tmpfs tmpfs /var/tmp; exec "$@"'


def listens(port):
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
    return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows)


class Frr:
    """`with Frr() as router`. `config` is more of bgpd's config, and `sshd` goes to `Sshd`.

    With `bgp_port`, it listens for BGP on 127.0.0.1. `router.sshd` is its OpenSSH server. Over
    SSH a login is privileged; over telnet it takes `enable` and SECRET.
    """

    def __init__(self, hostname="r1", config="", bgp_port=0, sshd=None, **sshd_options):
        require_isolation()
        self.bgpd, self.vtysh_path = require("/usr/lib/frr/bgpd"), require("vtysh")
        self.sshd = Sshd(sshd, **sshd_options)
        self.dir, self.bgp_port = self.sshd.home, bgp_port
        self.ports = {"openssh": self.sshd.port, "dropbear": free_port(), "telnet": free_port()}
        self.processes = {}
        library = require(next(Path("/usr/lib").glob("*/libnss_wrapper.so"), "/libnss_wrapper.so"))
        self.as_user = ["setpriv", "--reuid=14600", "--regid=14600", "--clear-groups", "env"]
        self.as_user += [f"HOME={self.dir}", f"LD_PRELOAD={library}"]
        self.as_user += [
            f"NSS_WRAPPER_{name.upper()}={self.sshd.dir}/etc/{name}" for name in ("passwd", "group")
        ]
        files = {
            "vtysh.conf": f"hostname {hostname}\nno service integrated-vtysh-config\n",
            "bgpd.conf": f"hostname {hostname}\npassword {TELNET_PASSWORD}\n"
            f"enable password {SECRET}\n{config}\n",
        }
        for name, text in files.items():
            (self.dir / name).write_text(text)
            os.chown(self.dir / name, 14600, 14600)
        self.cli = self.sshd.install(
            "cli",
            f"#!/bin/sh\nexport VTYSH_PAGER=cat\n"
            f'exec {self.vtysh_path} --vty_socket {self.dir} --config_dir {self.dir} "$@"\n',
        )
        self.sshd.config = {"ForceCommand": self.cli} | self.sshd.config

    def _serve(self, name, command):
        log = self.sshd.dir / f"{name}.log"
        private = ["unshare", "--mount", "sh", "-ec", _PRIVATE, "sh"]
        self.processes[name] = Process([*private, *self.as_user, *command], log)
        wait_for(lambda: listens(self.ports[name]), 60, log.read_text)

    def start(self):
        """Start bgpd and OpenSSH. Dropbear starts when its settings are first asked for."""
        bgp = ["-p", self.bgp_port, *(["-l", "127.0.0.1"] if self.bgp_port else [])]
        vty = ["-A", "127.0.0.1", "-P", self.ports["telnet"], "--vty_socket", self.dir]
        files = ["-f", self.dir / "bgpd.conf", "-i", self.dir / "bgpd.pid", "--log", "stdout"]
        self._serve("telnet", [self.bgpd, "-Z", "-S", *bgp, *vty, *files])
        wait_for((self.dir / "bgpd.vty").exists)
        self.sshd.start()
        return self

    def _start_dropbear(self):
        key = self.dir / "dropbear_key"
        command = [*self.as_user, require("dropbearkey"), "-t", "ed25519", "-f", key]
        subprocess.run(command, check=True, capture_output=True)
        # Dropbear clears the environment, and this machine has no such account.
        cli = self.sshd.install(
            "dropbear-cli", f"#!/bin/sh\nexec env {' '.join(self.as_user[5:])} {self.cli}\n"
        )
        listen = ["-p", f"127.0.0.1:{self.ports['dropbear']}", "-P", self.dir / "dropbear.pid"]
        self._serve("dropbear", [require("dropbear"), "-F", "-E", *listen, "-r", key, "-c", cli])

    def settings(self, via="openssh", **changes):
        """A netmiko device's `proxy` settings. A change to None removes a key."""
        if via == "dropbear" and via not in self.processes:
            self._start_dropbear()
        found = {"proxytype": "netmiko", "device_type": "cisco_ios", "host": "127.0.0.1"}
        found |= {"port": self.ports[via], "username": USER, "password": PASSWORD}
        if via == "telnet":
            found |= {"device_type": "cisco_ios_telnet", "password": TELNET_PASSWORD}
            found |= {"secret": SECRET}
        return {key: value for key, value in (found | changes).items() if value is not None}

    def vtysh(self, *commands):
        """Run commands behind the back of any device, and give their output."""
        words = [word for command in commands for word in ("-c", command)]
        command = [*self.as_user, self.cli, *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def running(self):
        return self.vtysh("show running-config")

    def drop_connections(self, via="openssh"):
        """Kill the processes that serve one SSH server's connections."""
        if via == "openssh":
            self.sshd.signal_connections()
        else:
            _signal(_descendants(self.processes[via].pid), 9)

    def stop(self):
        if "dropbear" in self.processes:
            self.drop_connections("dropbear")
        while self.processes:
            self.processes.popitem()[1].end()
        self.sshd.__exit__()

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.callback(self.stop)
            self.start()
            undo.pop_all()
        return self

    def __exit__(self, *_):
        self.stop()
