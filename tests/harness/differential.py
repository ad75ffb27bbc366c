"""Plays a file of cases against a stock salt-proxy and proxyhost, side by side.

tests/master/differential/README.md describes the files.
"""

import re
import shlex
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .host import Host
from .salt import REFERENCE, StockProxy
from .util import wait_for

# Salt reloads its grains after these have returned, and the next job must not overtake that.
SET_GRAINS = re.compile(r"grains\.(set|setval|setvals|append|remove|delval|delkey)")
RELOADS = re.compile(r"saltutil\.(refresh_pillar|pillar_refresh|refresh_grains|sync_(all|grains))")
TIMED = ("test.fib", "test.collatz")


@dataclass
class Case:
    name: str
    fun: str | list | None = None
    arg: list = field(default_factory=list)
    kwarg: dict = field(default_factory=dict)
    target: list | None = None
    answers: bool = True
    pillar: dict | None = None
    background: bool = False
    differs: str | None = None
    ours: dict | None = None
    same: list | None = None

    @classmethod
    def read(cls, entry):
        entry = {"job": entry} if isinstance(entry, str) else dict(entry)
        if "job" not in entry:
            label = [entry[key] for key in ("fun", "arg", "kwarg", "target") if key in entry]
            return cls(" ".join(map(str, label)) or "pillar", **entry)
        line = entry.pop("job")
        fun, *words = shlex.split(line)
        case = cls(" ".join([line, *map(str, entry.get("target", ()))]), fun, **entry)
        for word in words:
            if keyword := re.fullmatch(r"([a-z_]+)=(.*)", word):
                case.kwarg[keyword[1]] = _typed(keyword[2])
            else:
                case.arg.append(_typed(word))
        return case


def _typed(word):
    """Nearly as the `salt` command reads an argument: YAML where that is plainly meant."""
    meant = re.fullmatch(r"[\[{].*[\]}]|-?\d+(\.\d+)?|True|False|null|\".*\"", word)
    return yaml.safe_load(word) if meant else word


def read_script(path):
    script = yaml.safe_load(Path(path).read_text())
    return script | {"cases": [Case.read(entry) for entry in script["cases"]]}


def exact(value):
    """Comparable without Python's leniency, by which `1 == 1.0 == True`."""
    if isinstance(value, dict):
        return {repr(key): exact(item) for key, item in value.items()}
    return [exact(item) for item in value] if isinstance(value, list) else repr(value)


def _rewrite(value, change):
    """`value` with `change` applied to each string in it, keys too."""
    if isinstance(value, dict):
        return {_rewrite(key, change): _rewrite(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_rewrite(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


class Pair:
    """The two proxies, with the same options, pillar and files."""

    version = REFERENCE

    def __init__(self, master, directory, name, script):
        self.master = master
        self.dir = directory
        self.script = script
        self.ids = (f"dev-stock-{name}", f"dev-ours-{name}")
        self._background = None

    @contextmanager
    def running(self):
        for path, text in self.script.get("files", {}).items():
            file = self.master.dir / path
            (file if text is None else file.parent).mkdir(parents=True, exist_ok=True)
            if text is not None:
                file.write_text(text)
        self._set_pillar({})
        stock, ours = self.ids
        config = {"multiprocessing": False, "mine_enabled": False} | self.script.get("config", {})
        proxy = StockProxy(self.dir / stock, self.master, stock, self.version, **config)
        self._stock_link = str(proxy.short_dir)
        config |= {"cachedir": str(self.dir / ours / "cache")}
        host = Host(self.dir / ours, "--proxyid", ours, master=self.master, config=config)
        with ExitStack() as stack:
            stack.callback(proxy.close)
            proxy.start(wait=False)
            stack.enter_context(host).wait_ready(ours)
            self.master.wait_event(f"salt/minion/{ours}/start")
            proxy.wait_ready()
            yield self

    def _set_pillar(self, extra):
        for minion in self.ids:
            pillar = {"proxy": self._settings(minion)} | self.script.get("pillar", {}) | extra
            self.master.set_pillar(minion, pillar)

    def _settings(self, _minion):
        return {"proxytype": "dummy"}

    def _publish(self, case):
        """`{id: jid}`: one job for both, unless the case speaks of `<id>` or `<dir>`."""
        job = [case.target or ["list", list(self.ids)], case.arg, case.kwarg]
        jids, sent = {}, {}
        for minion in self.ids:

            def fill(text, minion=minion):
                text = text.replace("<dir>", str(self.dir / "<id>")).replace("<id>", minion)
                return text.replace("<jid>", str(self._background))

            (kind, tgt, *delimiter), arg, kwarg = filled = _rewrite(job, fill)
            if repr(filled) not in sent:
                if not case.target and filled != _rewrite(job, lambda t: fill(t, "")):
                    tgt = [minion]
                options = {"delimiter": delimiter[0]} if delimiter else {}
                sent[repr(filled)] = self.master.publish(tgt, case.fun, arg, kwarg, kind, **options)
            jids[minion] = sent[repr(filled)]
        return jids

    def _play(self, case):
        if case.pillar is not None:
            self._set_pillar(case.pillar)
            case = Case("", "saltutil.refresh_pillar", kwarg={"wait": True})
        since = self.master.mark()
        jids = self._publish(case)
        if case.background:
            self._background = jids[self.ids[0]]
            wait_for(self._both_are_running, what="the background job")
        elif case.answers:
            stock, _ = (self.master.returns(jids[id], [id], 30, check=False) for id in self.ids)
            if self.ids[0] in stock and _reloads(case, stock[self.ids[0]]):
                self.master.wait_event(f"minion/refresh/{self.ids[0]}", since)
                # Salt reloads once more when that pillar arrives, and meanwhile its jobs see only
                # the config's grains. This job takes that moment, so that no case does.
                self.ask("test.true")
        return jids

    def _both_are_running(self):
        # Salt's find_job deletes a job's file if it finds it empty, as it is when the job starts.
        stock = self.ids[0]
        file = self.dir / stock / "cache" / stock / "proc" / self._background
        is_noted = file.exists() and file.stat().st_size > 0
        return is_noted and all(self.ask("saltutil.find_job", self._background))

    def ask(self, fun, *arg):
        """What the stock proxy and proxyhost return for one job."""
        events = self.master.job(list(self.ids), fun, arg, tgt_type="list", expect=self.ids)
        return [events[minion]["return"] for minion in self.ids]

    def play(self):
        """For each case, the two outcomes. Silence is `None`."""
        played = [(case, self._play(case)) for case in self.script["cases"]]
        # Whoever wrongly took up a job has answered it by the time that it answers this one.
        self.ask("test.sleep", 1)
        return [[self._outcome(case, id, jids[id]) for id in self.ids] for case, jids in played]

    def _outcome(self, case, minion, jid):
        event = self.master.returns(jid, ()).get(minion)
        if event is None:
            return None
        outcome = {key: event.get(key) for key in ("return", "retcode", "success", "out")}
        returned = outcome["return"]
        if case.fun in TIMED and event["success"]:
            returned[1] = type(returned[1]).__name__
        # An unknown function is answered with the docstrings of those that it is a prefix of.
        if isinstance(returned, dict) and (case.fun == "sys.doc" or _is_hint(case, event)):
            outcome["return"] = {
                name: text if name == case.fun != "sys.doc" else text.strip() and "<doc>"
                for name, text in returned.items()
            }
        for job in returned if isinstance(returned, list) else [returned]:
            if isinstance(job, dict) and "jid" in job and isinstance(job.get("pid"), int):
                job["pid"] = "<pid>"
        return _rewrite(outcome, self._normalise)

    def _normalise(self, text):
        text = text.replace(self._stock_link, "<dir>")
        text = re.sub("|".join(self.ids), "<id>", text).replace(f"{self.dir}/<id>", "<dir>")
        text = re.sub(r"\b20\d{18}\b", "<jid>", text)
        text = re.sub(r"at pid \d+$", "at pid <pid>", text)
        return re.sub(r"(?s)^(Passed invalid arguments to [^\n]*\n).*", r"\1<doc>", text)


def _is_hint(case, event):
    return isinstance(case.fun, str) and not event["success"] and case.fun in event["return"]


def _reloads(case, event):
    returned = event["return"]
    if SET_GRAINS.fullmatch(str(case.fun)):
        changed = isinstance(returned, dict) and returned.get("changes", True)
        return changed and case.kwarg.get("refresh_pillar", True)
    asked = case.kwarg.get("refresh", True) and case.kwarg.get("refresh_pillar", True)
    return RELOADS.fullmatch(str(case.fun)) and asked and event["success"]
