"""Plays a table of jobs against a stock salt-proxy and proxyhost, each with a device of its own.

The stock proxy has NAPALM, netmiko, PyEZ and pyeapi, so a test that uses this is `slow`.
tests/drivers/test_napalm_beside_salt.py is an example.
"""

import functools
import re
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import pytest

from .differential import Case, Pair, exact
from .salt import WITH_NAPALM
from .util import ROOT

# What two runs of one state never have alike.
STATE_TIMES = ("start_time", "duration")


class Job:
    """`Job("net.cli", "show clock", test=True)`. In an argument, `<id>` is each proxy's own id and
    `<dir>` its folder. The methods add to the job, and return it.
    """

    def __init__(self, fun, /, *arg, **kwarg):
        words = [fun, *map(str, arg), *(f"{key}={value}" for key, value in kwarg.items())]
        self.case = Case(" ".join(words)[:80], fun, list(arg), kwarg)
        self.prepare = self.look = self.subject = self.expected = self.expected_device = None
        self.view = lambda returned: returned

    @classmethod
    def state(cls, fun, /, name="it", **kwarg):
        """One state. Its return is the state's own result, without the times."""
        return cls("state.single", fun, name=name, **kwarg)

    def after(self, prepare):
        """First calls `prepare(device)` with each of the two devices."""
        self.prepare = prepare
        return self

    def comparing(self, look):
        """Also compares what `look(device)` gives afterwards."""
        self.look = look
        return self

    def seen_as(self, view):
        """Compares `view(return)`, for a return that holds a time or the like."""
        self.view = view
        return self

    def differs(self, subject, ours=None, device=None):
        """Declares a deliberate difference, by words from the first cell of its row in the manual.

        `ours` is proxyhost's return, or a function that makes that from Salt's, and `device` is
        what `comparing` finds on proxyhost's device. Each is None where it equals Salt's. A return
        that differs may have another return code too.
        """
        self.subject, self.expected, self.expected_device = subject, ours, device
        return self

    def check(self, stock, ours):
        if self.subject:
            assert exact(ours) != exact(stock), "this is no longer a difference"
        wanted = dict(stock)
        if self.expected is not None:
            made = self.expected(stock["return"]) if callable(self.expected) else self.expected
            wanted |= {"return": made, "retcode": ours["retcode"], "success": ours["success"]}
        if self.expected_device is not None:
            wanted["device"] = self.expected_device
        assert exact(ours) == exact(wanted), f"Salt gave {stock}"


@dataclass
class Table:
    """`stand_in()` is a context manager that gives a new device and its `proxy` settings.

    `files` maps paths under the master's folder, such as `states/a.sls`, to their text.
    """

    stand_in: Callable
    jobs: list[Job]
    pillar: dict = field(default_factory=dict)
    config: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)


@dataclass
class Played:
    """Each job's two outcomes, and the two answers to `sys.argspec`. Salt's comes first."""

    outcomes: list
    argspecs: list


class DevicePair(Pair):
    """The two proxies, each with its own stand-in."""

    version = WITH_NAPALM

    def __init__(self, master, directory, name, table):
        script = {"pillar": table.pillar, "config": table.config, "files": table.files}
        super().__init__(master, directory, name, script)
        self.table, self.devices, self.settings = table, {}, {}

    @contextmanager
    def running(self):
        with ExitStack() as stack:
            for minion in self.ids:
                device, settings = stack.enter_context(self.table.stand_in())
                self.devices[minion], self.settings[minion] = device, settings
            yield stack.enter_context(super().running())

    def _settings(self, minion):
        return self.settings[minion]

    def play(self):
        outcomes = [self._run(job) for job in self.table.jobs]
        return Played(outcomes, self.ask("sys.argspec", "*"))

    def _run(self, job):
        if job.prepare:
            for device in self.devices.values():
                job.prepare(device)
        jids = self._publish(job.case)
        return [self._outcome_of(job, minion, jids[minion]) for minion in self.ids]

    def _outcome_of(self, job, minion, jid):
        self.master.returns(jid, [minion], 180)
        outcome = self._outcome(job.case, minion, jid)
        returned = _steady(outcome["return"])
        if job.case.fun == "state.single" and isinstance(returned, dict):
            (returned,) = returned.values()
            returned = {key: value for key, value in returned.items() if key[:2] != "__"}
        device = job.look(self.devices[minion]) if job.look else None
        return outcome | {"return": job.view(returned), "device": device}

    def _normalise(self, text):
        return re.sub(r"(127\.0\.0\.1|localhost):\d+", r"\1:<port>", super()._normalise(text))


def _steady(value):
    """Without the times of states, or the text of Python's tracebacks."""
    if not isinstance(value, dict):
        return value
    dropped = STATE_TIMES if "__run_num__" in value else ()
    kept = {key: _steady(item) for key, item in value.items() if key not in dropped}
    return kept | ({"traceback": ""} if "traceback" in kept else {})


def player(master, directory, tables):
    """A function that gives the `Played` of a table by its name, and plays each table only once."""

    @functools.cache
    def attempt(name):
        try:
            with DevicePair(master, directory, name, tables[name]).running() as pair:
                return pair.play()
        except Exception as error:
            return error

    def played(name):
        # A failure is remembered too, or each of the table's jobs would wait for it anew.
        if isinstance(result := attempt(name), Exception):
            pytest.fail(f"{name} could not be played: {result!r}", pytrace=False)
        return result

    return played


def each_job(tables):
    """Parametrizes a test with the `name` of a table and the `index` of a job in it."""
    jobs = [
        pytest.param(name, index, id=f"{name}-{index}-{job.case.name}")
        for name, table in tables.items()
        for index, job in enumerate(table.jobs)
    ]
    return pytest.mark.parametrize(("name", "index"), jobs)


def undocumented(tables, *pages):
    """The declared differences that are in the first cell of no table's row on these pages."""
    text = "".join((ROOT / page).read_text() for page in pages)
    cells = re.findall(r"(?m)^\| (.*?) \|", text)
    subjects = {job.subject for table in tables.values() for job in table.jobs} - {None}
    return {subject for subject in subjects if not any(subject in cell for cell in cells)}
