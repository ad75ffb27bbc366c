"""Two real routers with zebra, staticd and bgpd, which can reach nothing but each other.

zebra writes kernel routes and bgpd dials its peers, so each router has a network namespace of its
own. The namespaces have no names, and end with their processes.
"""

import contextlib
import json
import os
import re
import select
import shlex
import subprocess

from .process import Process
from .sshd import PASSWORD, USER, Sshd, require_isolation
from .util import CACHE, require, wait_for

ADDRESSES = {"r1": "192.0.2.1", "r2": "192.0.2.2"}
SPARE_INTERFACES = ("eth1", "eth2")

# Within its route-map delay, bgpd 8.4 keeps pointers to a map that was deleted and made anew, and
# corrupts its heap when one of their users goes. With no delay, a round does not depend on timing.
BASE = """bgp route-map delay-timer 0
interface eth0
ip address {address}/30
exit
router bgp {local}
bgp router-id {address}
no bgp ebgp-requires-policy
neighbor CORE peer-group
neighbor {peer} remote-as {remote}
neighbor {peer} peer-group CORE
neighbor {peer} timers connect 1
exit"""

# The daemons write to these folders whatever their options say.
_PRIVATE = """
for dir in /run /var/tmp /var/lib /var/log /etc/frr; do mount -t tmpfs tmpfs $dir; done
install -d -o 14600 -g 14600 /run/frr /var/lib/frr
mount --bind passwd /etc/passwd
mount --bind group /etc/group
ip link set lo up
"""


class Crashed(Exception):
    """A daemon of FRR has ended."""


def program(version, path, root=None):
    """The words that run a program of FRR. FRR 10 is unpacked, and brings its own C library."""
    if version == "8":
        return [str(require(f"/{path}"))]
    unpacked = require(CACHE / "frr-10")
    loader = next(unpacked.glob("usr/lib/*/ld-linux*.so.*")).relative_to(unpacked)
    root = root or unpacked
    libraries = root / loader.parent
    search = f"{libraries}:{libraries}/frr"
    return [str(root / loader), "--library-path", search, str(root / path)]


class Vtysh:
    """A standing vtysh, since a new one takes longer to start than a whole config to type."""

    def __init__(self, command, folder):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        env = {"HOME": str(folder), "VTYSH_PAGER": "cat", "TERM": "dumb", "COLUMNS": "4000"}
        env |= {"VTYSH_HISTFILE": "/dev/null", "PATH": os.environ["PATH"]}
        self.process = Process(command, os.devnull, bufsize=0, env=env, **pipes)
        self._answer()

    def _answer(self):
        said = b""
        while not re.search(rb"(?:\A|\n)[\w.-]+(?:\([\w-]+\))?# \Z", said[-200:]):
            assert select.select([self.process.stdout], [], [], 60)[0], f"vtysh hangs: {said}"
            more = self.process.stdout.read(1 << 16)
            assert more, f"vtysh ended: {said}"
            said += more
        return said.decode()

    def run(self, line):
        """The output of one line, without its echo and the prompt."""
        self.process.stdin.write(f"{line}\n".encode())
        return "".join(self._answer().splitlines(keepends=True)[1:-1])


class Router:
    """The daemons of one router. Their sockets are in `folder`."""

    def __init__(self, name, version, folder):
        self.name, self.version, self.dir = name, version, folder
        self.daemons = ["zebra", "staticd", "bgpd"]
        if version != "8":
            self.daemons.insert(0, "mgmtd")
        self.log_file = folder / "daemons.log"
        self.process = self.vtysh = None
        folder.mkdir()
        os.chown(folder, 14600, 14600)
        files = {
            "vtysh.conf": f"hostname {name}\nno service integrated-vtysh-config\n",
            "passwd": "root:x:0:0::/:/bin/sh\nfrr:x:14600:14600::/:/bin/sh\n",
            "group": "root:x:0:\nfrr:x:14600:\nfrrvty:x:14600:frr\n",
        }
        for file, text in files.items():
            (folder / file).write_text(text)

    def vtysh_command(self, root=None):
        folders = ["--vty_socket", str(self.dir), "--config_dir", str(self.dir)]
        return [*program(self.version, "usr/bin/vtysh", root), *folders]

    def start(self):
        script = f"hostname {self.name}{_PRIVATE}"
        for daemon in self.daemons:
            (self.dir / f"{daemon}.vty").unlink(missing_ok=True)
            command = [*program(self.version, f"usr/lib/frr/{daemon}"), "-P", "0"]
            command += ["--vty_socket", str(self.dir), "--log", "stdout", "--log-level", "errors"]
            script += f"install -o frr -g frr /dev/null /etc/frr/{daemon}.conf\n"
            script += f"{shlex.join(command)} &\n"
            script += f"until [ -S {daemon}.vty ]; do kill -0 $!; sleep 0.05; done\n"
        namespaces = ["--net", "--mount", "--uts", "--pid", "--fork", "--kill-child"]
        command = ["unshare", *namespaces, "sh", "-ec", f"{script}wait"]
        require("ip")
        self.log_file.write_text("")
        self.process = Process(command, self.log_file, cwd=self.dir)

    def connect(self):
        def listening():
            assert self.process.poll() is None, f"{self.name} ended:\n{self.log_file.read_text()}"
            return (self.dir / f"{self.daemons[-1]}.vty").exists()

        wait_for(listening, 120, self.log_file.read_text)
        self.vtysh = Vtysh(self.vtysh_command(), self.dir)

    def ip(self, words):
        """Run `ip` in the router's network."""
        inside = ["nsenter", f"--net=/proc/{self.process.pid}/ns/net"]
        subprocess.run([*inside, require("ip"), *words.split()], check=True)

    def run(self, line):
        answer = self.vtysh.run(line)
        if re.search(r"Warning: (closing connection|connecting) to \w+", answer):
            raise Crashed(f"FRR crashed by '{line}':\n{self.log_file.read_text()[-4000:]}")
        return answer

    def configure(self, lines):
        """Type lines behind the back of any device, and give FRR's answer to each."""
        assert not (refusal := self.run("configure terminal")), refusal
        answers = [self.run(line) for line in lines]
        self.run("end")
        return answers

    def running(self):
        return self.run("show running-config")

    def stop(self):
        if self.vtysh:
            self.vtysh.process.end()
        if self.process:
            self.process.end()
        self.process = self.vtysh = None


class FrrLab:
    """`with FrrLab("8") as lab`: `lab.r1` (AS 65001) has an eBGP session with `lab.r2` (65002).

    r1 is behind an OpenSSH server on this machine's loopback, which `lab.settings()` reaches.
    """

    def __init__(self, version):
        require_isolation()
        program(version, "usr/lib/frr/bgpd")
        # The login user cannot enter the folder in which FRR 10 is unpacked.
        share = f"mount --bind {shlex.quote(str(CACHE / 'frr-10'))} $state/frr"
        self.sshd = Sshd(hostname="r1", setup="" if version == "8" else share)
        (self.sshd.dir / "frr").mkdir()
        self.r1, self.r2 = (Router(name, version, self.sshd.dir / name) for name in ADDRESSES)
        self.keys = self.sshd.home / "keys"
        vtysh = shlex.join(self.r1.vtysh_command(self.sshd.dir / "frr"))
        record = [str(require("script")), "-qfa", "-I", str(self.keys), "-c", f"exec {vtysh}"]
        login = f"#!/bin/sh\nexport VTYSH_PAGER=cat\nexec {shlex.join(record)}\n"
        self.sshd.config["ForceCommand"] = self.sshd.install("cli", login)

    def _start_routers(self):
        r1, r2 = self.r1, self.r2
        r1.start(), r2.start()
        r1.connect(), r2.connect()
        r1.ip(f"link add eth0 type veth peer name eth0 netns {r2.process.pid}")
        r1.ip("link add {} type veth peer name {}".format(*SPARE_INTERFACES))
        for name in ("eth0", *SPARE_INTERFACES):
            r1.ip(f"link set {name} up")
        r2.ip("link set eth0 up")
        for router, other, local, remote in [(r1, r2, 65001, 65002), (r2, r1, 65002, 65001)]:
            addresses = {"address": ADDRESSES[router.name], "peer": ADDRESSES[other.name]}
            config = BASE.format(local=local, remote=remote, **addresses)
            assert not any(answers := router.configure(config.splitlines())), answers
        wait_for(lambda: self.session()["bgpState"] == "Established", 120, self.session)

    def session(self):
        """What r2 knows of its session with r1, such as `bgpState` and `connectionsDropped`."""
        address = ADDRESSES["r1"]
        return json.loads(self.r2.run(f"show bgp neighbors {address} json"))[address]

    def settings(self):
        """r1's `proxy` settings."""
        found = {"proxytype": "napalm", "driver": "frr", "host": "127.0.0.1", "username": USER}
        return found | {"passwd": PASSWORD, "optional_args": {"port": self.sshd.port}}

    def typed(self):
        """What has been typed over SSH since this was last called."""
        if not self.keys.exists():
            return ""
        keys = self.keys.read_text(errors="replace")
        os.truncate(self.keys, 0)
        return keys

    def restart(self):
        """Start both routers afresh, and drop the SSH connections."""
        self.sshd.signal_connections()
        self.r1.stop(), self.r2.stop()
        self._start_routers()

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.callback(self.__exit__)
            self._start_routers()
            self.sshd.start()
            undo.pop_all()
        return self

    def __exit__(self, *_):
        self.r1.stop(), self.r2.stop()
        self.sshd.__exit__()
