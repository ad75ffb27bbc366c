"""A real OpenSSH server on loopback, which leaves this machine's accounts and /etc alone."""

import contextlib
import functools
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from .process import Process
from .util import free_port, require, wait_for

USER = "lab"
PASSWORD = "open sesame-7Qx"
PATH = "/usr/local/bin:/usr/bin:/bin"

# The settings of a server that knows nothing newer than SHA-1 and CBC. It needs key_types=["rsa"].
LEGACY = {
    "KexAlgorithms": "diffie-hellman-group14-sha1",
    "HostKeyAlgorithms": "ssh-rsa",
    "PubkeyAcceptedAlgorithms": "ssh-rsa",
    "Ciphers": "aes128-cbc",
    "MACs": "hmac-sha1",
}

_PAM = """auth required pam_unix.so nodelay
account required pam_permit.so
session required pam_permit.so
"""

# Changes to /etc land in a tmpfs that ends with the server.
_PRIVATE_ETC = """
layer=$state/layer
mount -t tmpfs tmpfs "$layer"
mkdir "$layer/upper" "$layer/work"
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$layer/upper,workdir=$layer/work" /etc
"""


@functools.cache
def can_isolate():
    """Whether a server can have namespaces of its own, which takes root."""
    with tempfile.TemporaryDirectory() as state:
        (Path(state) / "layer").mkdir()
        command = ["unshare", "--mount", "--uts", "--pid", "--fork", "sh", "-ec", _PRIVATE_ETC]
        return (
            subprocess.run(
                command, env=os.environ | {"state": state}, capture_output=True
            ).returncode
            == 0
        )


def require_isolation():
    """For tests that need a terminal, PAM, sudo or a private /etc."""
    if not can_isolate():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "this test needs root, for a mount namespace"
        )


def keygen(path, kind="ed25519", passphrase="", *more):
    """Make a key pair at `path`, in place of any that is there."""
    path.unlink(missing_ok=True)
    bits = ["-b", "2048"] if kind == "rsa" else []
    subprocess.run(
        [require("ssh-keygen"), "-q", "-t", kind, *bits, "-N", passphrase, "-f", path, *more],
        check=True,
    )
    return path


def _descendants(pid):
    children = []
    with contextlib.suppress(OSError):
        children = [
            int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        ]
    return [each for child in children for each in (child, *_descendants(child))]


def _signal(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Sshd:
    """`with Sshd() as server`: USER logs in with PASSWORD or `server.key`, and may use sudo.

    `config` holds sshd_config settings. Without root, only exec channels and subsystems work, and
    these do not: `hostname`, `etc` (files to put in the server's /etc), `setup` (a script that runs
    as root in its namespace first) and `wrapper` (a command to run it under, which brings its own
    /run and processes). Programs in `server.bin` come first on the PATH.
    """

    def __init__(
        self, config=None, *, key_types=("ed25519",), hostname="box", etc=None, setup="", wrapper=()
    ):
        self.isolated = can_isolate()
        if etc or setup or wrapper:
            require_isolation()
        self.port = free_port()
        # pytest's own folders are closed to the login user.
        self.dir = Path(tempfile.mkdtemp(prefix="sshd-"))
        self.dir.chmod(0o755)
        self.home, self.bin, self.log_file = (
            self.dir / "home",
            self.dir / "bin",
            self.dir / "sshd.log",
        )
        self.hostname, self.setup, self.wrapper = hostname, setup, list(wrapper)
        self.process = None
        uid, gid = (14600, 14600) if os.getuid() == 0 else (os.getuid(), os.getgid())
        for name in ("home", "root", "bin", "layer"):
            (self.dir / name).mkdir()
        os.chown(self.home, uid, gid)
        self.host_keys = [keygen(self.dir / f"host_{kind}", kind) for kind in key_types]
        self.key = self.authorize(keygen(self.dir / "id_ed25519"))
        for name, text in (self._accounts(uid, gid) | (etc or {})).items():
            (self.dir / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.dir / "etc" / name).write_text(text)
        self.config = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "PidFile": "none",
            "AuthorizedKeysFile": self.dir / "authorized_keys",
            "StrictModes": "no",
            "UsePAM": "no",
            "KbdInteractiveAuthentication": "no",
            "PrintMotd": "no",
            "PrintLastLog": "no",
            "MaxStartups": 2000,
            "SetEnv": f"PATH={self.bin}:{PATH}",
        } | (config or {})

    def _accounts(self, uid, gid):
        command = [require("openssl"), "passwd", "-6", "-stdin"]
        hashed = subprocess.check_output(command, input=PASSWORD, text=True).strip()
        accounts = {
            "root": ("*", 0, 0, self.dir / "root"),
            USER: (hashed, uid, gid, self.home),
            "sshd": ("*", 14601, 14601, "/"),
            "nobody": ("*", 65534, 65534, "/nonexistent"),
        }
        return {
            "passwd": "".join(
                f"{name}:{h}:{u}:{g}::{home}:/bin/sh\n"
                for name, (h, u, g, home) in accounts.items()
            ),
            "shadow": "".join(f"{name}:{row[0]}:19000::::::\n" for name, row in accounts.items()),
            "group": "".join(f"{name}:x:{row[2]}:\n" for name, row in accounts.items()),
            "hosts": f"127.0.0.1 {self.hostname}.example {self.hostname} localhost\n",
            "pam.d/sshd": _PAM,
            "pam.d/sudo": _PAM,
            "sudoers": f'Defaults secure_path="{self.bin}:{PATH}:/usr/sbin:/sbin", !syslog\n'
            f"{USER} ALL=(ALL) ALL\n",
        }

    def authorize(self, key):
        """Let the key pair at this path log in."""
        with (self.dir / "authorized_keys").open("a") as file:
            file.write(Path(f"{key}.pub").read_text())
        return key

    def install(self, name, script):
        """Put a program on the server's PATH, and give its path."""
        (self.bin / name).write_text(script)
        (self.bin / name).chmod(0o755)
        return self.bin / name

    def settings(self, **changes):
        """A device's `proxy` settings, with the password. A change to None removes a key."""
        login = {"host": "127.0.0.1", "port": self.port, "username": USER, "password": PASSWORD}
        return {
            key: value
            for key, value in ({"proxytype": "ssh"} | login | changes).items()
            if value is not None
        }

    def key_settings(self, **changes):
        """As `settings`, with the key in place of the password."""
        return self.settings(**{"password": None, "priv": str(self.key)} | changes)

    def start(self):
        lines = [f"HostKey {key}" for key in self.host_keys]
        lines += [f"{name} {value}" for name, value in self.config.items()]
        (self.dir / "sshd_config").write_text("\n".join(lines) + "\n")
        sshd = [str(require("sshd")), "-D", "-e", "-f", str(self.dir / "sshd_config")]
        self.log_file.write_text("")
        self.process = Process(
            self._isolated(sshd) if self.isolated else self._plain(sshd), self.log_file
        )

        def listening():
            assert self.process.poll() is None, f"sshd ended:\n{self.log()}"
            return "Server listening" in self.log()

        wait_for(listening, 60, self.log)
        family = [self.process.pid, *_descendants(self.process.pid)]
        self.pid = next(pid for pid in family if self._is_sshd(pid))
        return self

    @staticmethod
    def _is_sshd(pid):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/comm").read_text().startswith("sshd")

    def _isolated(self, sshd):
        script = f"""state={shlex.quote(str(self.dir))}
            {_PRIVATE_ETC}
            cp -r --remove-destination "$state/etc/." /etc
            {"" if self.wrapper else "mount -t tmpfs -o mode=755 tmpfs /run"}
            mkdir -p /run/sshd
            mount -t tmpfs -o mode=755 tmpfs /var/log
            hostname {self.hostname}
            {self.setup}
            exec {shlex.join(sshd)}"""
        processes = [] if self.wrapper else ["--pid", "--fork", "--kill-child", "--mount-proc"]
        return [*self.wrapper, "unshare", "--mount", "--uts", *processes, "sh", "-ec", script]

    def _plain(self, sshd):
        library = next(Path("/usr/lib").glob("**/libnss_wrapper.so"), "/usr/lib/libnss_wrapper.so")
        accounts = [
            f"NSS_WRAPPER_{name.upper()}={self.dir}/etc/{name}" for name in ("passwd", "group")
        ]
        as_user = []
        if os.getuid() == 0:
            as_user = ["setpriv", "--reuid=14600", "--regid=14600", "--clear-groups"]
            for key in self.host_keys:
                os.chown(key, 14600, 14600)
        return [*as_user, "env", f"LD_PRELOAD={require(library)}", *accounts, *sshd]

    def stop(self):
        """Stop the server and all that it started. It may be started again."""
        if self.process and self.process.poll() is None:
            _signal([*_descendants(self.pid), self.pid], signal.SIGKILL)
            # A wrapper has to clean up after itself.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
        if self.process:
            self.process.end()

    def signal_connections(self, number=signal.SIGKILL):
        """Kill the processes that serve the open connections, or silence them with SIGSTOP."""
        _signal(filter(self._is_sshd, _descendants(self.pid)), number)

    def connections(self):
        """How many connections are open now."""
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
        return sum(row[1].endswith(f":{self.port:04X}") and row[3] == "01" for row in rows)

    def commands(self):
        """The command lines of the server's processes."""
        found = []
        for pid in _descendants(self.pid):
            with contextlib.suppress(OSError):
                found.append(Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ").strip())
        return found

    def logins(self):
        """How many logins have succeeded since the last start."""
        return self.log().count("Accepted ")

    def log(self):
        return self.log_file.read_text(errors="replace")

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.dir, ignore_errors=True)
