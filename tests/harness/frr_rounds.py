"""One round of the property test: a random config and change, and what must hold afterwards."""

import contextlib
import difflib
import random
import re

from .frr_lab import Crashed
from .frr_random import Author
from .frr_text import body, name_of, parse, removal, render, set_aside

AS_IT_WAS = "The config is as it was."
# What FRR says of a line that it accepts.
NOTICE = re.compile(
    r"(?:The route-map '\S+' does not exist\.\n|There is already same aggregate network\.\n)+"
)


class Broken(Exception):
    """A property does not hold."""


class Unloadable(Exception):
    """The config that was to be reached is one that FRR shows, but does not load from that text.

    An example is `on-match goto` in an entry that was changed to `deny` afterwards.
    """


def difference(wanted, found):
    lines = (text.splitlines(keepends=True) for text in (wanted, found))
    return "".join(difflib.unified_diff(*lines, "wanted", "found", n=2))


class Round:
    """`call(fun, **kwargs)` runs a job on `lab.r1`. Each round starts from its config `base`."""

    def __init__(self, seed, lab, call, base):
        self.seed, self.lab, self.router, self.call, self.base = seed, lab, lab.r1, call, base
        self.random, self.fixed = random.Random(seed), parse(base)
        kinds = {self.failed_merge: 4, self.failed_replace: 2, self.merge: 2, self.replace: 2}
        self.kind = self.random.choices(list(kinds), list(kinds.values()))[0]
        self.notes = {}

    def play(self):
        self.clear()
        self.lab.typed()
        self.type(render(self.author().config()))
        self.kind()
        session = self.lab.session()
        state = session["bgpState"], session["connectionsDropped"]
        self.expect(state == ("Established", 0), "the session to r2 was dropped")

    def report(self, problem):
        notes = self.notes | {"typed": self.lab.typed()}
        parts = [f"--- {title}\n{str(text).rstrip()}\n" for title, text in notes.items()]
        return f"=== seed {self.seed}, {self.kind.__name__}: {problem}\n{''.join(parts)}"

    def failed_merge(self):
        before = self.router.running()
        lines = self.author().spoil(self.edits())
        self.expect_undone(self.push(before, lines), before, self.removed_by(lines))

    def failed_replace(self):
        before, target = self.two_configs()
        job = self.push(before, self.author().spoil(body(target).splitlines()), replace=True)
        self.expect_undone(job, before, self.differing(before, target))

    def merge(self):
        """FRR may refuse a line of this too. The same text, typed directly, shows what is right."""
        before, lines = self.router.running(), self.edits()
        job, movable = self.push(before, lines), self.removed_by(lines)
        after = self.router.running()
        if not job["result"]:
            self.expect_undone(job, before, movable)
            self.expect(self.type(lines), "the push failed, but FRR accepts every line")
            return
        self.roll_back(job, before, after, movable)
        refused = [line for line in self.type(lines) if not line.startswith("no ")]
        self.expect(not refused, f"the push succeeded, but FRR refuses {refused}")
        if not self.same(self.router.running(), after, movable):
            raise Broken("the push did not do what its lines do when they are typed")

    def replace(self):
        before, target = self.two_configs()
        job = self.push(before, body(target).splitlines(), replace=True)
        after = self.router.running()
        if not self.same(target, after, self.differing(target, "")):
            self.expect(
                not job["result"], "the replace succeeded, but the config is not the target"
            )
            self.expect_undone(job, before, self.differing(before, target))
            # No peer here is internal, but FRR takes a member without an AS for one.
            if "must be all internal or all external" in job["comment"]:
                raise Unloadable("FRR does not let an external peer join this group")
            self.require_loadable(target)
        self.expect(job["result"], "the replace failed")
        self.roll_back(job, before, after, self.differing(before, target))

    def author(self):
        return Author(self.random, parse(self.router.running()), self.fixed)

    def edits(self):
        return render(self.author().edits(), exits=self.random.random() < 0.5)

    def two_configs(self):
        """The router's config, and another as FRR shows it: most often a near one."""
        target = self.router.running()
        if self.random.random() < 0.2:
            self.clear()
            self.type(render(self.author().config()))
        else:
            self.type(self.edits())
        return self.router.running(), target

    def type(self, lines):
        """Types behind the proxy's back, and gives the lines that FRR refuses."""
        lines = [line.strip() for line in lines]
        answers = zip(lines, self.router.configure(lines), strict=True)
        return [line for line, answer in answers if answer and not NOTICE.fullmatch(answer)]

    def clear(self):
        """Takes the router back to its base config, if need be by a restart."""
        with contextlib.suppress(Crashed):
            self.type(render(removal(parse(self.router.running()), self.fixed)))
            if self.router.running() == self.base and not self.lab.session()["connectionsDropped"]:
                return
        self.lab.restart()

    def push(self, before, lines, **options):
        text = "\n".join(lines) + "\n"
        self.notes |= {"config before": body(before), "text": text}
        job = self.call("net.load_config", text=text, **options)
        self.notes["comment"] = job["comment"]
        return job

    def roll_back(self, job, before, after, movable):
        if after == before:
            # A rollback would be that of an earlier round.
            return
        changed = not self.same(before, after, movable)
        self.notes.pop("difference", None)
        self.expect(not (changed and job["already_configured"]), "a change was not reported")
        if changed:
            job = self.call("net.rollback")
            self.notes["comment of net.rollback"] = job["comment"]
            self.expect_restored(before, movable, claimed=job["result"])

    def expect_undone(self, job, before, movable):
        self.expect(job["result"] is False, "a push with a bad line succeeded")
        self.expect_restored(before, movable, claimed=AS_IT_WAS in job["comment"])

    def expect_restored(self, before, movable, claimed):
        if self.same(before, self.router.running(), movable):
            self.expect(claimed, "the config is restored, but the job does not say so")
            return
        self.expect(not claimed, "the job says that the config is restored, but it is not")
        self.require_loadable(before)
        raise Broken("the config is not restored")

    def require_loadable(self, config):
        self.expect(not self.lab.session()["connectionsDropped"], "the session to r2 was dropped")
        self.clear()
        self.type(render([command for command in parse(config) if command not in self.fixed]))
        if sorted(parse(self.router.running())) != sorted(parse(config)):
            raise Unloadable("FRR does not load this config from its own text")

    def same(self, wanted, found, movable):
        """Whether two configs are the same bytes.

        FRR 8 shows prefix lists, access lists and route maps in the order of their making. So one
        that the change may have removed can only come back in another place, which means nothing.
        """
        if self.router.version == "8" and wanted != found:
            wanted, found = set_aside(wanted, movable), set_aside(found, movable)
        if wanted != found:
            self.notes["difference"] = difference(wanted, found)
        return wanted == found

    @staticmethod
    def removed_by(lines):
        return {name_of(line) for line in lines if line.startswith("no ")} - {None}

    @staticmethod
    def differing(one, other):
        return {name_of(command[0]) for command in set(parse(one)) ^ set(parse(other))} - {None}

    @staticmethod
    def expect(holds, problem):
        if not holds:
            raise Broken(problem)
