"""A command line that follows a script, and keeps what is typed on it. It has no socket."""

import re
from dataclasses import dataclass, field

USER, PASSWORD, SECRET = "lab", "pass-7Hq2", "secret-9Zk4"
SHOW, SHOWN = "show clock", "noon on Monday"
BOGUS = "bogus line"


@dataclass
class Ask:
    """A question. A wrong answer to it hangs up, and an empty one that it does not want is lost."""

    text: str
    answer: str
    is_key: bool = False
    # Whether an empty answer gives the command up.
    may_pass: bool = False


@dataclass
class Move:
    """What a command does. `kind` is `privilege` if it gains that, and `drop` if it loses it."""

    to: str | None = None
    say: str = ""
    asks: tuple = ()
    kind: str = "command"


HANG_UP = "gone"
LOGIN = (Ask("Username: ", USER), Ask("Password: ", PASSWORD))


@dataclass
class Script:
    """The first of `prompts` is the mode after a login. A key of `moves` is `LINE` or `MODE: LINE`.

    Any other line is accepted in silence. `auth` is `password`, `none` or `consent`.
    """

    prompts: dict
    moves: dict = field(default_factory=dict)
    complaint: str | None = "% Invalid input detected at '^' marker."
    auth: str = "password"
    ssh_user: str = USER
    ssh_login: tuple = ()
    telnet_login: tuple = LOGIN
    # The questions after either login.
    welcome: tuple = ()
    banner: str = "Welcome\n"
    # What it says to a line of config.
    accepts: str = ""
    echoes: bool = True
    echo_end: str = "\n"
    # Whether it takes CR LF for two lines.
    doubles_enter: bool = False
    # The keywords of the jobs.
    push: dict = field(default_factory=dict)
    commit: dict = field(default_factory=dict)


class Session:
    """`feed(keys)` gives what the device shows. `log` has `[kind, text, ending]` for each input."""

    def __init__(self, script, is_telnet):
        self.script, self.log, self.is_over = script, [], False
        self._shown, self._line, self._entry = "", "", None
        self._dialogue = self._run(script.telnet_login if is_telnet else script.ssh_login)
        self._asked = next(self._dialogue)

    def feed(self, keys=""):
        for key in re.findall("\r\n|[^\0]", keys):
            if not self.is_over:
                self._take(key)
            if key == "\r\n" and self.script.doubles_enter and not self._asked:
                self._take("\n")
        shown, self._shown = self._shown, ""
        return shown.replace("\n", "\r\n")

    def _take(self, key):
        asked = self._asked
        if key in ("\r", "\n", "\r\n"):
            self._entry = [None, self._line, key]
        elif asked and asked.is_key:
            self._entry = [None, key, ""]
        else:
            self._line += key
            is_hidden = asked and re.search(r"assword[^?]*[:>] ?$", asked.text)
            if key.isprintable() and self.script.echoes and not is_hidden:
                self._shown += key
            return
        self._line = ""
        try:
            self._asked = self._dialogue.send(self._entry)
        except StopIteration:
            self.is_over = True

    def _ask(self, questions, kind):
        for question in questions:
            self._shown += question.text
            entry = yield question
            while question.answer and not entry[1] and not question.may_pass:
                entry = yield question
            self._keep(entry, kind)
            self._shown += "\n"
            if entry[1].lower() != question.answer.lower():
                return False
        return True

    def _keep(self, entry, kind):
        entry[0] = kind
        if entry[1]:
            self.log.append(entry)

    def _run(self, login):
        script = self.script
        if not (yield from self._ask([*login, *script.welcome], "login")):
            return
        self._shown += script.banner
        mode, count = next(iter(script.prompts)), 0
        while mode != HANG_UP:
            count += 1
            self._shown += script.prompts[mode].replace("{count}", str(count))
            entry = yield None
            move = self._move(mode, entry[1])
            self._keep(entry, move.kind)
            self._shown += script.echo_end if script.echoes else ""
            if not (yield from self._ask(move.asks, move.kind)):
                if self._entry[1]:
                    return
                continue
            self._shown += move.say and f"{move.say}\n"
            mode = move.to or mode

    def _move(self, mode, line):
        script = self.script
        if move := script.moves.get(f"{mode}: {line}") or script.moves.get(line):
            return move
        if line in ("exit", "quit", "logout"):
            return Move(HANG_UP)
        if line == BOGUS:
            return Move(say=script.complaint or "")
        return Move(say=SHOWN if line == SHOW else script.accepts if " line" in line else "")
