"""The proxyhost binary under test."""

import json
import os
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from .process import Process
from .util import ROOT, wait_for

USABLE = ("ready", "idle")


def binary():
    path = Path(os.environ.get("PROXYHOST_BIN") or ROOT / "target/debug/proxyhost").resolve()
    assert path.exists(), f"{path} is missing: run make build"
    return path


def compiled_dir():
    """A debug binary takes seconds to compile a driver, so all tests share what it has compiled."""
    folder = Path(tempfile.gettempdir()) / f"proxyhost-compiled-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    return str(folder)


def environment(home):
    """An environment in which nothing is read from or written to the real user's folders."""
    private = ("XDG_", "SALT_", "SSH_", "NOTIFY_SOCKET")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(private)}
    # `plugin build` still has to find the toolchain.
    toolchain = {
        "CARGO_HOME": str(Path.home() / ".cargo"),
        "RUSTUP_HOME": str(Path.home() / ".rustup"),
    }
    return toolchain | kept | {"HOME": str(home), "PROXYHOST_COMPILED_DIR": compiled_dir()}


def proxyhost(*args, home=None, env=None, timeout=120, **options):
    """Run one command to its end, in a throw-away home unless one is given."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    with tempfile.TemporaryDirectory(prefix="home-") as scratch:
        return subprocess.run(
            [binary(), *map(str, args)],
            env=environment(home or scratch) | (env or {}),
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )


def compile_bundled():
    """Fill the shared cache, so that no test's deadline has to cover a debug binary's compiler."""
    commands = [("plugin", "inspect", file) for file in (ROOT / "plugins/dist").glob("*.wasm")]
    # A single command compiles the bundled plugins in another way.
    commands.insert(0, ("generate", "--reference"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for done in pool.map(lambda words: proxyhost(*words, timeout=900), commands):
            assert done.returncode == 0, done.stderr


def is_alive(pid):
    """A zombie is not."""
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def worker_of(supervisor):
    """The supervisor's live child, or None."""
    found = subprocess.run(["pgrep", "-P", str(supervisor)], capture_output=True, text=True)
    return next(filter(is_alive, map(int, found.stdout.split())), None)


class Host:
    """`proxyhost run ARGS`, with its home, config and state inside `directory`.

    `config` goes into the file `proxy`. `inventory` is a dict or a file's path. A host that was
    stopped may be started again.
    """

    def __init__(self, directory, *args, master=None, config=None, inventory=None, env=None):
        self.dir = Path(directory)
        self.home = self.dir / "home"
        self.config_dir = self.dir / "etc"
        self.log_file = self.dir / "proxyhost.log"
        self.args = list(args)
        self.env = env or {}
        self.process = None
        self.home.mkdir(parents=True, exist_ok=True)
        self.config_dir.mkdir(exist_ok=True)
        if master or config is not None:
            options = (master.proxy_config() if master else {}) | (config or {})
            if "master" not in options and "--master" not in args:
                # A config file that names no master means the host called "salt".
                options.setdefault("file_client", "local")
            options.setdefault("root_dir", str(self.dir))
            (self.config_dir / "proxy").write_text(yaml.safe_dump(options, sort_keys=False))
        if isinstance(inventory, dict):
            (self.dir / "inventory.yaml").write_text(yaml.safe_dump(inventory, sort_keys=False))
            inventory = self.dir / "inventory.yaml"
        self.inventory = inventory
        if inventory:
            self.args += ["--inventory", inventory]

    def start(self):
        if not self.process or self.process.poll() is not None:
            command = [binary(), "run", "-c", self.config_dir, *self.args]
            self.process = Process(command, self.log_file, env=environment(self.home) | self.env)
        return self

    @property
    def pid(self):
        """The supervisor's, or with --disable-keepalive the worker's."""
        return self.process.pid

    @property
    def worker_pid(self):
        """The process that holds the devices, once there is one."""
        if "--disable-keepalive" in self.args:
            return self.pid
        return wait_for(lambda: worker_of(self.pid), what="a worker")

    def signal(self, number=signal.SIGTERM):
        self.process.send_signal(number)

    def wait(self, timeout=60):
        """The exit code, once the host has ended by itself."""
        return self.process.wait(timeout)

    def stop(self, grace=30):
        """SIGTERM, then SIGKILL. Returns the exit code."""
        return self.process.end(grace) if self.process else None

    def kill(self):
        """SIGKILL to the supervisor and the worker at once."""
        return self.stop(grace=0)

    def log(self):
        return self.log_file.read_text(errors="replace")

    def run(self, command, *args, **options):
        """Run `proxyhost COMMAND` beside this host; returns the CompletedProcess."""
        options |= {"home": self.home, "env": self.env}
        return proxyhost(*command.split(), "-c", self.config_dir, *args, **options)

    def _json(self, command, *args, **options):
        done = self.run(command, "--out", "json", *args, **options)
        try:
            return json.loads(done.stdout)
        except ValueError:
            raise AssertionError(f"{command}: {done.stdout}{done.stderr}\n{self.log()}") from None

    def status(self):
        """`{id: {driver, version, state, since, error}}`."""
        return self._json("status")

    def call(self, tgt, fun, *args, flags=(), timeout=120):
        """`{id: return}`, whether or not the job succeeded."""
        return self._json("call", *flags, tgt, fun, *args, timeout=timeout)

    def wait_for_job(self, id, jid):
        """Wait until a device has a job. A master's workers may publish jobs out of order."""
        wait_for(lambda: self.call(id, "saltutil.find_job", jid)[id], 60, self.log)
        return jid

    def wait_ready(self, *ids, timeout=120):
        """Wait until these devices are usable: by default, all that the host has."""
        seen = None

        def usable():
            nonlocal seen
            assert self.process.poll() is None, f"proxyhost ended:\n{self.log()}"
            done = self.run("status", "--out", "json")
            if not done.stdout.lstrip().startswith("{"):
                seen = done.stderr
                return False
            seen = json.loads(done.stdout)
            return seen and all(seen.get(id, {}).get("state") in USABLE for id in ids or seen)

        wait_for(usable, timeout, lambda: f"{ids or 'devices'}; last saw {seen}\n{self.log()}")
        return self

    def __enter__(self):
        return self.start()

    def __exit__(self, failure, *_):
        self.stop()
        if failure:
            print(self.log())
        else:
            assert "panicked at host/" not in self.log(), self.log()
