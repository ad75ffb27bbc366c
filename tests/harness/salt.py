"""Unmodified Salt daemons on loopback."""

import fnmatch
import getpass
import hashlib
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from .bus import Bus
from .process import Process
from .util import CACHE, free_port, require, wait_for

VERSIONS = ("3006.29", "3007.16", "3008.4")
REFERENCE = "3007.16"
# A version too: the reference, with NAPALM, netmiko, PyEZ and pyeapi beside it.
WITH_NAPALM = "napalm"
# For `parametrize`. The quick tier has only the reference.
EACH_VERSION = [
    pytest.param(version, marks=() if version == REFERENCE else pytest.mark.slow)
    for version in VERSIONS
]

# One line serves any number of ids, where a line for each would be matched for each pillar.
PILLAR_TOP = """\
base:
  '*':
    - ignore_missing: true
    - id_{everyone}
    - id_{{{{ opts['id'] | sha256 }}}}
"""


def program(version, name):
    return require(CACHE / f"salt-{version}/bin/{name}")


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


class _Daemon:
    """What a master and a stock proxy share: a folder, a config file, a log and a process."""

    def __init__(self, directory, version, kind, config):
        self.dir = Path(directory)
        self.version = version
        self.config_dir = self.dir / "etc"
        self.config_dir.mkdir(parents=True, exist_ok=True)
        self.config_file = self.config_dir / kind
        self.log_file = self.dir / f"{kind}.log"
        self.process = None
        # Salt puts its sockets under root_dir, and a socket's path holds only about 100 bytes.
        # So it is given a short link to its folder.
        self._links = tempfile.TemporaryDirectory(prefix="salt-", ignore_cleanup_errors=True)
        self.short_dir = Path(self._links.name) / "root"
        self.config = {
            "root_dir": str(self.dir),
            "sock_dir": str(self.dir / "sock"),
            "pki_dir": str(self.dir / "pki"),
            "cachedir": str(self.dir / "cache"),
            "user": getpass.getuser(),
            "enable_fqdns_grains": False,
            "enable_gpu_grains": False,
        } | config
        self._write_config()

    def _write_config(self):
        if not self.short_dir.is_symlink():
            self.short_dir.parent.mkdir(exist_ok=True)
            self.short_dir.symlink_to(self.dir)
        paths = {
            key: str(self.short_dir / Path(value).relative_to(self.dir))
            for key, value in self.config.items()
            if isinstance(value, str) and Path(value).is_relative_to(self.dir)
        }
        self.config_file.write_text(yaml.safe_dump(self.config | paths, sort_keys=False))

    def _launch(self, name, *args):
        self._write_config()
        command = [program(self.version, name), "-c", self.config_dir, *args]
        self.process = Process(command, self.log_file)

    def _check_running(self):
        assert self.process.poll() is None, f"{self.config_file.name} ended:\n{self.log()}"

    def log(self):
        return self.log_file.read_text(errors="replace")

    def stop(self):
        """SIGTERM, as a service manager would."""
        if self.process:
            self.process.end(grace=10)

    def kill(self):
        """SIGKILL to every process of the daemon."""
        if self.process:
            self.process.end()

    def close(self):
        self.kill()
        shutil.rmtree(self._links.name, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()


class Master(_Daemon):
    """A salt-master. It may be stopped and started again; `config` is written at each start."""

    def __init__(self, directory, version=REFERENCE, transport="zeromq", **config):
        directory = Path(directory)
        self.file_roots = directory / "states"
        self.pillar_roots = directory / "pillar"
        defaults = {
            "id": "master",
            "interface": "127.0.0.1",
            "publish_port": free_port(),
            "ret_port": free_port(),
            "transport": transport,
            "auto_accept": True,
            "worker_threads": 2,
            "worker_pools": {"default": {"worker_count": 2, "commands": ["*"]}},
            "file_roots": {"base": [str(self.file_roots)]},
            "pillar_roots": {"base": [str(self.pillar_roots)]},
            "fileserver_list_cache_time": 0,
            # Maintenance and file server updates would only take CPU from the tests.
            "loop_interval": 3600,
            "roots_update_interval": 3600,
        }
        super().__init__(directory, version, "master", defaults | config)
        self.pki_dir = Path(self.config["pki_dir"])
        self.file_roots.mkdir(exist_ok=True)
        self.pillar_roots.mkdir(exist_ok=True)
        (self.pillar_roots / "top.sls").write_text(PILLAR_TOP.format(everyone=_digest("*")))
        self._bus = None
        self._published = {}

    def start(self):
        """Return once the master answers requests and its events are being recorded."""
        if self.process and self.process.poll() is None:
            return self
        self._launch("salt-master")
        if self._bus is None:
            python = program(self.version, "python")
            self._bus = Bus(python, self.config_file, self.dir / "bus.log")
        wait_for(self._answers, 180, lambda: f"salt-master to start:\n{self.log()}")
        return self

    def _answers(self):
        self._check_running()
        try:
            socket.create_connection(("127.0.0.1", self.config["ret_port"]), 5).close()
            since = self.mark()
            self._bus.ask("probe")
        except (OSError, RuntimeError):
            return False
        return any(True for _ in self._bus.follow("harness/probe", since, 2))

    def close(self):
        if self._bus:
            self._bus.close()
            self._bus = None
        super().close()

    def proxy_config(self):
        """The options with which a proxy reaches this master."""
        return {
            "master": "127.0.0.1",
            "master_port": self.config["ret_port"],
            "publish_port": self.config["publish_port"],
            "transport": self.config["transport"],
        }

    def set_pillar(self, minion_id, data):
        """Set the pillar of one id, or of all with "*". A string is the text of an SLS file."""
        text = data if isinstance(data, str) else "#!yaml\n" + yaml.safe_dump(data, sort_keys=False)
        draft = self.pillar_roots / "draft"
        draft.write_text(text)
        draft.replace(self.pillar_roots / f"id_{_digest(minion_id)}.sls")

    def publish(self, tgt, fun, arg=(), kwarg=None, tgt_type="glob", **options):
        """Publish a job and return its jid. For a list of functions, `arg` has a list for each."""
        since = self.mark()
        reply = self._bus.ask("publish", tgt, fun, list(arg), kwarg, tgt_type, options)
        assert reply and reply["jid"], f"the master knows no minion that matches {tgt!r}"
        self._published[reply["jid"]] = (since, reply["minions"])
        return reply["jid"]

    def returns(self, jid, expect=None, timeout=60, check=True):
        """`{id: return event}`, once all of `expect` have answered.

        By default those are the ids that the master expects. With `check=False`, running out of
        time is no error.
        """
        since, predicted = self._published.get(jid, (0, ()))
        missing = set(predicted if expect is None else expect)
        pattern = f"salt/job/{jid}/ret/*"
        for event in self._bus.follow(pattern, since, timeout if missing else 0):
            missing.discard(event["id"])
            if not missing:
                break
        if missing and check:
            raise TimeoutError(f"job {jid}: no return in {timeout} s from {sorted(missing)[:20]}")
        return {event["id"]: event for event in self.events(pattern, since)}

    def job(
        self, tgt, fun, arg=(), kwarg=None, tgt_type="glob", expect=None, timeout=60, check=True
    ):
        """`publish`, then `returns`."""
        return self.returns(self.publish(tgt, fun, arg, kwarg, tgt_type), expect, timeout, check)

    def mark(self):
        """The present place in the stream of events, for `since`."""
        return len(self._bus.events)

    def events(self, tag="*", since=0):
        """The data of the events so far whose tag matches a glob."""
        return [data for seen, data in self._bus.events[since:] if fnmatch.fnmatchcase(seen, tag)]

    def wait_event(self, tag, since=0, timeout=60, where=lambda data: True):
        """The data of the first event whose tag matches a glob and whose data passes `where`."""
        for data in self._bus.follow(tag, since, timeout):
            if where(data):
                return data
        raise TimeoutError(f"no event {tag} in {timeout} s")

    def cli(self, name, *args, timeout=120):
        """Run one of Salt's commands, such as `salt` or `salt-run`, against this master."""
        command = [program(self.version, name), "-c", self.config_dir, *map(str, args)]
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout
        )

    def key(self, *args):
        """Run `salt-key -y`, which must succeed."""
        done = self.cli("salt-key", "-y", *args)
        assert done.returncode == 0, done.stdout + done.stderr
        return done


class StockProxy(_Daemon):
    """Salt's own salt-proxy, the reference for proxyhost's behaviour."""

    def __init__(self, directory, master, minion_id, version=REFERENCE, **config):
        self.master = master
        self.id = minion_id
        defaults = master.proxy_config() | {"multiprocessing": False}
        super().__init__(directory, version, "proxy", defaults | config)

    def start(self, wait=True):
        if not self.process or self.process.poll() is not None:
            self._since = self.master.mark()
            self._launch("salt-proxy", f"--proxyid={self.id}", "--disable-keepalive")
        return self.wait_ready() if wait else self

    def wait_ready(self, timeout=240):
        def started():
            self._check_running()
            return self.master.events(f"salt/minion/{self.id}/start", self._since)

        wait_for(started, timeout, lambda: f"salt-proxy to start:\n{self.log()}")
        # The start event can overtake the subscription, and a job sent before that is lost.
        wait_for(lambda: self.master.job(self.id, "test.true", timeout=5, check=False), 60)
        return self


class StockMinion(StockProxy):
    """A salt-minion of the master's own version, which on 3008 can hold resources."""

    def __init__(self, directory, master, minion_id):
        self.master = master
        self.id = minion_id
        config = master.proxy_config() | {"multiprocessing": False, "id": minion_id}
        _Daemon.__init__(self, directory, master.version, "minion", config)

    def start(self):
        self._since = self.master.mark()
        self._launch("salt-minion", "--disable-keepalive")
        return self.wait_ready()
