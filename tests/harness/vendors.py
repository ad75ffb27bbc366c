"""Simulated IOS, NX-OS and EOS. They check what is sent and when, not how hardware answers."""

import contextlib
import difflib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .toy import Toy
from .vendor_config import INVALID, Config


class Device:
    """`typed` has every line of config, `commands` every other, and `states` each config there was.

    `hooks` maps a line to a function that is called before it; if that gives text, the device says
    this and does nothing else. Without `has_flash`, it refuses to keep files.
    """

    shows_numbers = True

    def __init__(self, text="hostname sw\n"):
        self.reset(text)

    def reset(self, text, has_flash=True):
        self.config, self.has_flash = Config(text, self.shows_numbers), has_flash
        self.files, self.hooks, self.saves = {}, {}, 0
        self.typed, self.commands, self.states = [], [], []
        return self

    def by_hand(self, *lines):
        """Someone else's change."""
        path, self.config.path = self.config.path, []
        assert not any(map(self.config.type, lines))
        self.config.path = path

    def hook(self, line):
        return self.hooks[line]() if line in self.hooks else None

    def configure(self, line):
        self.typed.append(line)
        said = self.hook(line)
        said = self.config.type(line) if said is None else said
        self.states.append(self.config.copy())
        return said

    def keep(self, name):
        if self.has_flash:
            self.files[name] = self.config.text()
        return self.has_flash


class Terminal(Device):
    """It takes each line at once."""

    def reset(self, text, **options):
        self.mode, self.block = "", None
        return super().reset(text, **options)

    def prompt(self):
        depth = "-sub" * len(self.config.path) if self.mode == "config" else ""
        return f"sw({self.mode}{depth})#" if self.mode else "sw#"

    def terminal(self, line):
        if self.block or (self.mode == "config" and re.match(r"banner \w+ \S|certificate ", line)):
            return self.gather(line)
        if self.mode != "config":
            self.commands.append(line)
            said = self.hook(line)
            said = self.execute(line) if said is None else said
        elif line in ("end", "exit"):
            self.mode = "config" if line == "exit" and self.config.path else ""
            self.config.path, said = self.config.path[:-1] if self.mode else [], ""
        else:
            said = self.configure(line)
        return None if said is False else (f"{said}\n" if said else "") + self.prompt()

    def gather(self, line):
        """Inside a banner or a certificate there is no prompt."""
        self.block = f"{self.block}\n{line}" if self.block else line
        if banner := re.fullmatch(r"(?s)(banner \w+ )(.)(.*?)\2.*", self.block):
            self.block = f"{banner[1]}^C{banner[3]}^C"
        elif not (self.block.startswith("certificate") and line.strip() == "quit"):
            return ""
        whole, self.block = self.block, None
        self.configure(whole)
        return self.prompt()

    def execute(self, line):
        if line == "configure terminal":
            self.mode = "config"
        return (
            ""
            if re.match(r"(no )?terminal |configure terminal$|show hostname|$", line)
            else INVALID
        )


class Ios(Terminal):
    shows_numbers = False

    def reset(self, text, has_archive=False, vtp="Transparent", **options):
        self.has_archive, self.vtp, self.timer = has_archive, vtp, None
        return super().reset(text, **options)

    def running(self):
        text = self.config.text(vlans=self.vtp == "Transparent")
        header = "Building configuration...\n\nCurrent configuration : 9 bytes\n"
        return f"{header}!\nversion 15.2\n{text}end"

    def expire(self):
        self.config.load(self.timer[1])
        self.timer = None

    def execute(self, line):
        match line.split():
            case _ if self.mode == "tcl":
                return self.tcl(line)
            case ["show", "running-config"]:
                return self.running()
            case ["show", "vtp", "status"]:
                return f"VTP Operating Mode                : {self.vtp}"
            case ["write", "mem"]:
                self.saves += 1
                return "Building configuration...\n[OK]"
            case ["dir"]:
                return "Directory of bootflash:/\n\n  12  -rw-  1024  vlan.dat"
            case ["copy", "running-config", name]:
                return "999 bytes copied" if self.keep(name) else "%Error writing (No space left)"
            case ["delete", "/force", name]:
                return "" if self.files.pop(name, None) else "%Error deleting (No such file)"
            case ["more", name] if name in self.files:
                return self.files[name].replace("\x03", "^C")
            case ["tclsh"] if self.has_flash:
                self.mode = "tcl"
                return ""
            case ["configure", "replace", name, "force"] if name in self.files:
                self.config.load(self.files[name])
                return "Total number of passes: 1\nRollback Done"
        return self.archive(line) if self.has_archive else super().execute(line)

    def archive(self, line):
        match line.split():
            case ["show", "archive"]:
                return "The maximum archive configurations allowed is 10."
            case ["show", "archive", "config", "rollback", "timer"] if self.timer:
                return f"Timer type: absolute timer\nTimer value: {self.timer[0]} min\nUser: lab"
            case ["show", "archive", "config", "rollback", "timer"]:
                return "%No Rollback Confirmed Change pending"
            case ["configure", "terminal", "revert", "timer", minutes]:
                self.mode, self.timer = "config", (int(minutes), self.config.text())
            case ["configure", "revert", "timer", _] if self.timer:
                pass
            case ["configure", "revert", "now"] if self.timer:
                self.expire()
            case ["configure", "confirm"] if self.timer:
                self.timer = None
            case _:
                return super().execute(line)
        return ""

    def tcl(self, line):
        if found := re.fullmatch(r'set f \[open "(\S+)" w\]', line):
            self.open, self.files[found[1]] = found[1], ""
        elif found := re.fullmatch(r'puts -nonewline \$f "([^"$\[]*)"', line):
            self.files[self.open] += re.sub(r"\\(\d{3})", lambda it: chr(int(it[1], 8)), found[1])
        elif line == "tclquit":
            self.mode = ""
        return ""


class Nxos(Terminal):
    """Over a terminal or NX-API."""

    def execute(self, line):
        match line.split():
            case ["show", "running-config"]:
                return f"\n!Command: show running-config\n!Time: {id(line)}\n\n{self.config.text()}"
            case ["copy", "running-config", "startup-config"]:
                self.saves += 1
                return "[########################################] 100%\nCopy complete."
            case ["checkpoint", "file", name]:
                return "Done" if self.keep(name) else "% Permission denied for the role"
            case ["rollback", "running-config", "file", name] if name in self.files:
                self.config.load(self.files[name])
                return "Rollback completed successfully."
            case ["delete", name]:
                return "" if self.files.pop(name, None) else "No such file or directory"
        return super().execute(line)

    def post(self, calls):
        replies, self.config.path = [], []
        for call in calls:
            line, is_text = call["params"]["cmd"], call["method"] == "cli_ascii"
            if is_text or line.startswith("show "):
                self.commands.append(line)
                said = self.hook(line) or self.execute(line)
            else:
                said = self.configure(line)
            if said.startswith("%"):
                return [*replies, {"id": call["id"], "error": {"data": {"msg": said}}}]
            replies.append({"id": call["id"], "result": {"msg": said} if said else None})
        return replies


class Eos(Device):
    """It takes config only in sessions. From 4.32 a commit timer is shown in another way."""

    def reset(self, text, version=(4, 32), **options):
        self.sessions, self.timer, self.version = {}, None, version
        return super().reset(text, **options)

    def post(self, call):
        self.session, results = None, []
        for command in call["params"]["cmds"]:
            line = command if isinstance(command, str) else self.block(**command)
            results.append(self.hook(line) or self.run(line))
            if results[-1] is None:
                data = [*results[:-1], {"errors": [INVALID]}]
                return {"jsonrpc": "2.0", "error": {"message": f"'{line}' failed", "data": data}}
        return {"jsonrpc": "2.0", "result": results}

    @staticmethod
    def block(cmd, input):
        """A command with its input, as the config shows it."""
        if cmd == "comment":
            return "\n ".join(f"!! {line}" for line in input.splitlines())
        return f"{cmd}\n{input}\nEOF"

    def show_sessions(self):
        sessions = {name: {"state": "pending"} for name in self.sessions}
        if not self.timer:
            return {"sessions": sessions}
        if self.version < (4, 32):
            return {"sessions": sessions | {self.timer[0]: {"state": "pendingCommitTimer"}}}
        sessions[self.timer[0]] = {"state": "committed"}
        timer = {"commitTimerSessionName": self.timer[0], "commitTimerExpireTime": 600}
        return {"sessions": sessions} | timer

    def run(self, line):
        self.commands.append(line)
        match line.split():
            case ["enable"] | ["show", "hostname"] | ["end"]:
                self.session = None
            case ["configure", "session", name, verb] if self.timer and name == self.timer[0]:
                self.config, self.timer = self.config if verb == "commit" else self.timer[2], None
            case ["configure", "session", name, *action]:
                self.session = name
                self.sessions.setdefault(name, self.config.copy()).path = []
                return self.run(" ".join(action)) if action else {}
            case ["abort"]:
                del self.sessions[self.session]
            case ["commit", *timer]:
                self.timer = (self.session, timer[1], self.config) if timer else None
                self.config = self.sessions.pop(self.session)
            case ["rollback", "clean-config"]:
                self.sessions[self.session].load("")
            case ["show", "configuration", "sessions", *_]:
                return self.show_sessions()
            case ["show", "running-config"]:
                return {"output": f"{self.config.text()}end\n"}
            case ["show", "session-config", "named", name]:
                return {"output": self.sessions[name].text()}
            case ["show", "session-config", "named", name, "diffs"]:
                old, new = (it.text().splitlines() for it in (self.config, self.sessions[name]))
                changes = [it for it in difflib.ndiff(old, new) if it[0] in "+-"]
                return {"output": "".join(f"{it[0]}{it[2:]}\n" for it in changes)}
            case ["copy", "running-config", name]:
                return {} if self.keep(name) else None
            case ["configure", "replace", name] if name in self.files:
                self.config.load(self.files[name])
            case ["delete", name]:
                self.files.pop(name, None)
            case ["write", "memory"]:
                self.saves += 1
                return {"messages": ["Copy completed successfully."]}
            case _:
                self.typed.append(line)
                return None if not self.session or self.sessions[self.session].type(line) else {}
        return {}


class _Api(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(self.server.devices[self.path].post(request)).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving_apis(devices):
    """An HTTP server with a device at each of these paths."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Api) as api:
        api.devices = devices
        threading.Thread(target=api.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()


@contextlib.contextmanager
def vendors(**others):
    """Gives a device for each of napalm's drivers, and an inventory that names them so.

    `others` are devices to use in place of the usual ones.
    """
    devices = {"ios": Ios(), "nxos_ssh": Nxos(), "nxos": Nxos(), "eos": Eos()} | others
    with (
        serving_apis({"/ins": devices["nxos"], "/command-api": devices["eos"]}) as api,
        Toy(devices["ios"].terminal, "sw#") as ios,
        Toy(devices["nxos_ssh"].terminal, "sw#") as nxos,
    ):
        inventory = {}
        for driver, server in {"ios": ios, "nxos_ssh": nxos, "nxos": api, "eos": api}.items():
            # The two APIs are devices of their own, although they share a server.
            host = "localhost" if driver == "eos" else "127.0.0.1"
            transport = "http" if server is api else "telnet"
            inventory[driver] = {"proxytype": "napalm", "driver": driver, "host": host}
            inventory[driver] |= {"username": "lab", "password": "unused-8Hq"}
            inventory[driver]["optional_args"] = {
                "port": server.server_address[1],
                "transport": transport,
            }
        yield devices, inventory


def load(lab, text, driver="ios", **more):
    """The return of `net.load_config` for a file with this text."""
    (lab.files / "push.conf").write_text(text)
    return lab.job(driver, "net.load_config", "salt://push.conf", **more)[1]
