"""A simulated IOS XR behind OpenSSH, with its XML agent and its NETCONF server.

The agent's words are those that pyIOSXR has recorded from routers. It checks what is sent and when,
not how hardware answers. It rejects a line with `bogus` or `forbidden`, and fails a commit that has
`invalid`.
"""

import contextlib
import difflib
import re
import socketserver
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from .scripted import _serving
from .sshd import Sshd, require_isolation
from .vendor_config import INVALID, Config

START = "hostname xr1\ninterface Loopback0\n description old\n"
PROMPT = "RP/0/RP0/CPU0:xr1#"
MODELS = "http://cisco.com/ns/yang/Cisco-IOS-XR-"
NETCONF = "urn:ietf:params:xml:ns:netconf:base:1.0"
LOCKED = "The Configuration Namespace is locked by another agent."
STALE = "One or more commits have occurred from other configuration sessions."


def relay(sshd, terminal_port, netconf_port=None):
    """Has a server pass a terminal's bytes to one port, and those of NETCONF to another."""
    script = f"#!/bin/bash\nport={netconf_port}\n"
    script += f"[ -t 0 ] && stty raw -echo && port={terminal_port}\n"
    script += "exec 3<>/dev/tcp/127.0.0.1/$port\ncat <&3 & down=$!\ncat <&0 >&3 & up=$!\n"
    path = sshd.install("relay", script + "wait -n\nkill $down $up 2>/dev/null\n")
    sshd.config |= {"ForceCommand": path, "Subsystem": f"netconf {path}"}
    return sshd


class Refused(Exception):
    def __init__(self, message, code="0x1"):
        super().__init__(message)
        self.code = code


class Xr(contextlib.ExitStack):
    """`commits` has each config that there was, and `seen` the name of each operation.

    `holder` is the session with the lock, and `trial` the one whose commit waits, with its seconds.
    It hangs up after carrying out the operation named `fatal`.
    """

    def __init__(self):
        super().__init__()
        self.sessions, self.holder, self.trial = [], None, None
        self.reset()

    def reset(self):
        self.commits, self.seen, self.fatal = [START], [], None
        for session in self.sessions:
            session.known = len(self.commits)
        return self

    def __enter__(self):
        require_isolation()
        ports = []
        for handler in (_Agent, _Netconf):
            server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler)
            server.router = self
            ports.append(self.enter_context(_serving(server)))
        self.sshd = self.enter_context(relay(Sshd(), *ports))
        return self

    def settings(self, driver, **options):
        login = self.sshd.settings(proxytype="napalm", driver=driver, port=None)
        return login | {"optional_args": {"port": self.sshd.port} | options}

    @property
    def running(self):
        return self.commits[-1]

    def by_hand(self, line):
        """Someone else's commit."""
        self.commits.append(f"{self.running}{line}\n")

    def revert_trial(self):
        self.trial = None
        self.commits.append(self.commits[-2])

    def end_idle_agents(self):
        """As `xml agent tty session timeout` does, it leaves each terminal at the CLI."""
        for session in self.sessions:
            if isinstance(session, _Agent):
                session.leave()

    def shown(self, config):
        heading = f"!! IOS XR Configuration 7.3.3\n!! Last change: {len(self.commits)}\n"
        return f"{heading}!\n{config}ssh server v2\nend\n"


class _Session(socketserver.BaseRequestHandler):
    """What both kinds of session do. Each has a candidate of its own."""

    def setup(self):
        self.router, self.lines, self.known = self.server.router, [], 0
        self.router.sessions.append(self)

    def finish(self):
        self.end()
        self.router.sessions.remove(self)

    def end(self):
        self.lines = []
        if self.router.trial and self.router.trial[0] is self:
            self.router.revert_trial()
        self.unlock()

    def lock(self):
        if self.router.holder:
            raise Refused(LOCKED, "0xa1863e00")
        self.router.holder = self

    def unlock(self):
        if self.router.holder is self:
            self.router.holder = None

    def load(self, text):
        """Keeps the good lines, and gives the complaints about the others."""
        complaints = ""
        for line in text.splitlines():
            if "bogus" in line:
                complaints += f"\n{line}\n ^\n{INVALID}\n"
            elif "forbidden" in line:
                complaints += "\nCommand authorization failed\n"
            elif line.strip() == "commit":
                self.commit(False, None)
            else:
                self.lines.append(line)
        return complaints

    def candidate(self, replaces):
        base = [] if replaces else self.router.running.splitlines()
        return Config("\n".join(it for it in base + self.lines if it != "ssh server v2")).text()

    def diff(self, replaces):
        old, new = self.router.running.splitlines(), self.candidate(replaces).splitlines()
        marked = [f"{it[0]}  {it[2:]}\n" for it in difflib.ndiff(old, new) if it[0] in "+-"]
        return f"Building configuration...\n!! IOS XR Configuration 7.3.3\n{''.join(marked)}end\n"

    def commit(self, replaces, seconds):
        router, config = self.router, self.candidate(replaces)
        if router.holder not in (None, self):
            raise Refused(LOCKED)
        if "invalid" in config:
            raise Refused("'BGP' detected the 'warning' condition 'The policy is invalid'")
        if config != router.running:
            router.commits.append(config)
        router.trial = (self, int(seconds)) if seconds else None
        self.lines, self.known = [], len(router.commits)

    def roll_back(self):
        if self.router.holder:
            raise Refused(LOCKED)
        self.router.commits.append(self.router.commits[-2])

    def send(self, text):
        self.request.sendall(text.replace("\n", "\r\n").encode())


class _Agent(_Session):
    FACTS = (
        "<SystemTime><Uptime><Hostname>xr1</Hostname><Uptime>60</Uptime></Uptime></SystemTime>"
        "<PlatformInventory><RackTable><Rack><Attributes><BasicInfo><ModelName>ASR-9901</ModelName>"
        "<SerialNumber>AB1</SerialNumber><SoftwareRevision>7.3.3</SoftwareRevision></BasicInfo>"
        "</Attributes></Rack></RackTable></PlatformInventory><Interfaces><InterfaceTable><Interface>"
        "<Naming><InterfaceName>Loopback0</InterfaceName></Naming><MTU>1500</MTU></Interface>"
        "</InterfaceTable></Interfaces>"
    )
    in_agent = False

    def handle(self):
        unread = b""
        with contextlib.suppress(OSError):
            self.send(f"\n{PROMPT}")
            while data := self.request.recv(1 << 16):
                unread += data
                while found := re.match(self.whole_input(unread), unread):
                    unread = unread[found.end() :]
                    if not self.take(found[1].decode().strip()):
                        return

    def whole_input(self, unread):
        is_request = self.in_agent and unread.lstrip().startswith(b"<")
        return rb"(?s)(.*?</Request>)\s*?\n" if is_request else rb"(.*)\n"

    def leave(self):
        self.end()
        self.in_agent = False

    def take(self, text):
        """False hangs up."""
        if self.in_agent and text == "exit":
            self.leave()
            self.send(f"\n{PROMPT}")
        elif self.in_agent:
            return not text or self.respond(ElementTree.fromstring(text))
        elif text == "xml":
            self.in_agent, self.known = True, len(self.router.commits)
            self.send("xml\nThu Jan  1 00:00:00.000 UTC\nXML> ")
        elif text == "exit":
            return False
        else:
            said = "" if re.match("terminal |$", text) else f"^\n{INVALID}\n"
            self.send(f"{text}\n{said}{PROMPT}")
        return True

    def respond(self, request):
        answers, errors = "", 0
        for operation in request:
            self.router.seen.append(operation.tag)
            try:
                answers += f"<{operation.tag}>{self.perform(operation) or ''}</{operation.tag}>"
            except Refused as refusal:
                error = f'ErrorCode="{refusal.code}" ErrorMsg={quoteattr(str(refusal))}'
                answers, errors = f"{answers}<{operation.tag} {error}/>", errors + 1
            if operation.tag == self.router.fatal:
                return False
        self.send(
            '<?xml version="1.0" encoding="UTF-8"?>\n<Response MajorVersion="1" MinorVersion="0">'
            f'{answers}<ResultSummary ErrorCount="{errors}"/></Response>\nXML> '
        )
        return True

    def perform(self, operation):
        match operation.tag:
            case "Get":
                return f"<Operational>{self.FACTS}</Operational>"
            case "CLI":
                mode = operation[0].tag
                return f"<{mode}>{escape(self.cli(mode, operation[0].text))}</{mode}>"
            case "Lock":
                self.lock()
            case "Unlock":
                self.unlock()
            case "Clear":
                self.lines = []
            case "Rollback":
                self.roll_back()
            case "Commit" if not self.lines and not self.router.trial:
                raise Refused("The target configuration buffer is empty.", "0x41864e00")
            case "Commit" if self.known != len(self.router.commits):
                raise Refused(STALE, "0x41866c00")
            case "Commit":
                self.commit(operation.get("Replace") == "true", operation.get("Confirmed"))
        return None

    def cli(self, mode, text):
        building = "\nBuilding configuration...\n"
        match mode, text:
            case _, "show running-config":
                return building + self.router.shown(self.router.running)
            case "Exec", "show clock":
                return "\n00:00:00.000 UTC <Thu> Jan 1\nxr1#\nXML>\n"
            case "Exec", _:
                return f"\n{text}\n     ^\n{INVALID}\n"
            case _, "show configuration merge":
                return building + self.router.shown(self.candidate(False))
            case _, "show configuration changes diff":
                return f"\n{self.diff(True)}"
            case _, "show configuration failed":
                return "\n".join(["", *(line for line in self.lines if "invalid" in line)])
        return self.load(text)


class _Netconf(_Session):
    FACTS = (
        f'<system-time xmlns="{MODELS}shellutil-oper"><uptime><host-name>xr1</host-name>'
        f'<uptime>60</uptime></uptime></system-time><inventory xmlns="{MODELS}invmgr-oper">'
        "<entities><entity><attributes><inv-basic-bag><model-name>ASR-9901</model-name>"
        "<serial-number>AB1</serial-number><software-revision>7.3.3</software-revision>"
        "</inv-basic-bag></attributes></entity></entities></inventory>"
    )
    replaces = False

    def handle(self):
        offers = ["base:1.0", "capability:candidate:1.0", "capability:confirmed-commit:1.1"]
        offers.append("capability:rollback-on-error:1.0")
        listed = "".join(f"<capability>urn:ietf:params:netconf:{it}</capability>" for it in offers)
        hello = f"<capabilities>{listed}</capabilities><session-id>1</session-id>"
        unread = b""
        with contextlib.suppress(OSError):
            self.send(f'<hello xmlns="{NETCONF}">{hello}</hello>]]>]]>')
            while data := self.request.recv(1 << 16):
                *messages, unread = (unread + data).split(b"]]>]]>")
                for rpc in (ElementTree.fromstring(message.strip()) for message in messages):
                    if rpc.tag.endswith("rpc") and not self.reply(rpc):
                        return

    def reply(self, rpc):
        """False hangs up."""
        name = rpc[0].tag.rpartition("}")[2]
        self.router.seen.append(name)
        try:
            body = self.perform(name, rpc[0]) or "<ok/>"
        except Refused as refusal:
            body = "<rpc-error><error-tag>operation-failed</error-tag><error-severity>error"
            body += f"</error-severity><error-message>{escape(str(refusal))}</error-message>"
            body += "</rpc-error>"
        if name == self.router.fatal:
            return False
        head = f'<rpc-reply xmlns="{NETCONF}" message-id="{rpc.get("message-id")}">'
        self.send(f"{head}{body}</rpc-reply>]]>]]>")
        return True

    def perform(self, name, operation):
        match name:
            case "get":
                return f"<data>{self.FACTS}</data>"
            case "get-config" if operation.find("{*}source/{*}running") is None:
                return "<data/>"
            case "get-config":
                config = escape(self.router.shown(self.router.running))
                return f'<data><cli xmlns="{MODELS}cli-cfg">\n{config}</cli></data>'
            case "get-cli-config-diff":
                diff = escape(self.diff(self.replaces))
                return f'<response xmlns="{MODELS}cli-diff-act">{diff}</response>'
            case "edit-config" | "copy-config":
                if name == "copy-config":
                    self.lines, self.replaces = [], True
                if complaints := self.load(operation.findtext(f".//{{{MODELS}cli-cfg}}cli")):
                    raise Refused(complaints)
            case "commit":
                self.commit(self.replaces, operation.findtext("{*}confirm-timeout"))
                self.replaces = False
            case "discard-changes":
                self.lines, self.replaces = [], False
            case "lock":
                self.lock()
            case "unlock":
                self.unlock()
            case "close-session":
                self.end()
            case "roll-back-configuration-last":
                self.roll_back()
        return None
