"""Small scripted servers for interfaces that have no free implementation.

They follow the vendors' documents as far as the tests need. A configuration is a list of lines,
and a line that holds the word `bogus` is rejected.
"""

import base64
import contextlib
import difflib
import json
import socketserver
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from .sshd import PASSWORD, USER, Sshd

ENABLE_PASSWORD = 'enable "me"-5Tq'


@contextlib.contextmanager
def _serving(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield server.server_address[1]
    finally:
        server.shutdown()
        server.server_close()


def _changed(config, lines):
    gone = {line.removeprefix("no ") for line in lines if line.startswith("no ")}
    return [it for it in dict.fromkeys(config + lines) if it not in gone and it[:3] != "no "]


def _diff(old, new):
    return "".join(f"{line}\n" for line in difflib.ndiff(old, new) if line[0] in "+-")


class _Api(contextlib.ExitStack):
    """JSON over HTTP, behind a login. While `down`, it answers 503.

    `reply_headers` go with every answer. A reply that is bytes is sent as it is.
    """

    down, reply_headers = False, ()

    def encode(self, reply):
        return reply if isinstance(reply, bytes) else json.dumps(reply).encode()

    def __enter__(self):
        device = self
        login = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if device.down or self.headers.get("Authorization") != login:
                    status, reply = 503 if device.down else 401, None
                else:
                    status, reply = device.answer(self, json.loads(body or "null"))
                data = b"" if reply is None else device.encode(reply)
                self.send_response(status)
                for header in device.reply_headers:
                    self.send_header(*header)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PUT = do_PATCH = answer  # noqa: N815

            def log_message(self, *_):
                pass

        self.port = self.enter_context(_serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)))
        return self

    def settings(self, proxytype, **changes):
        login = {"username": USER, "password": PASSWORD, "transport": "http"}
        return {"proxytype": proxytype, "hostname": f"127.0.0.1:{self.port}"} | login | changes


class Eos(_Api):
    def __init__(self):
        super().__init__()
        self.running, self.sessions = ["hostname eos1", "vlan 10", "   name users", "vlan 20"], {}

    def answer(self, request, call):
        assert (request.path, call["method"]) == ("/command-api", "runCmds")
        commands, results, session = call["params"]["cmds"], [], None
        for number, command in enumerate(commands, 1):
            line = command["cmd"] if isinstance(command, dict) else command
            output, denied = "", command != {"cmd": "enable", "input": ENABLE_PASSWORD}
            if "bogus" in line or (number == 1 and denied):
                message = (
                    f"CLI command {number} of {len(commands)} '{line}' failed: invalid command"
                )
                data = [*results, {"errors": ["Invalid input (at token 0)"]}]
                error = {"code": 1002, "message": message, "data": data}
                return 200, {"jsonrpc": "2.0", "id": call["id"], "error": error}
            match line.split():
                case ["configure", "session", name]:
                    session = self.sessions.setdefault(name, [])
                case ["configure", "session", name, "commit"]:
                    self.running = _changed(self.running, self.sessions.pop(name))
                case ["configure", "session", name, "abort"]:
                    del self.sessions[name]
                case ["show", "session-config", "named", name, "diffs"]:
                    output = _diff(self.running, _changed(self.running, self.sessions[name]))
                case ["show", "running-config", *_]:
                    output = "\n".join(["! Command: show running-config", *self.running, ""])
                case _ if session is not None:
                    session.append(line)
            as_text = call["params"]["format"] == "text"
            results.append({"output": output} if as_text else {"ran": line})
        return 200, {"jsonrpc": "2.0", "id": call["id"], "result": results}


class Nexus(_Api):
    VERSION = (
        "Cisco Nexus Operating System (NX-OS) Software\n\nSoftware\n  BIOS: version 07.59\n"
        "  NXOS: version 9.3(5)\n\nHardware\n  cisco Nexus9000 C9396PX Chassis\n\n"
        "  Device name: nx1\n\nplugin\n  Core Plugin, Ethernet Plugin\n"
    )

    def __init__(self):
        super().__init__()
        self.running, self.startup = ["hostname nx1"], []

    def execute(self, line, as_text):
        """The status of one command, and its output or the switch's complaint."""
        if "bogus" in line:
            return 400, "% Invalid command\n"
        if line.startswith("show"):
            config = "\n".join(["", f"!Time: {time.time()}", "", *self.running, ""])
            text = {"show version": self.VERSION, "show running-config": config}.get(line, line)
            return 200, text if as_text else {"ran": line}
        if line.startswith("copy"):
            self.startup = self.running
        else:
            self.running = _changed(self.running, [line])
        return 200, ""

    def answer(self, request, calls):
        assert request.path == "/ins"
        if "ins_api" in calls:
            return self._ins_api(calls["ins_api"])
        assert request.headers["Content-Type"] == "application/json-rpc"
        replies, status = [], 200
        for call in calls:
            line, as_text = call["params"]["cmd"], call["method"] == "cli_ascii"
            is_refused = "|" in line or " ; " in line
            code, said = (400, "Pipe is not allowed") if is_refused else self.execute(line, as_text)
            reply = {"result": {"msg" if as_text else "body": said} if said else None}
            if code != 200:
                error = {"code": -32602, "message": "Invalid", "data": {"msg": said}}
                status, reply = 500, {"error": error}
            replies.append({"jsonrpc": "2.0", "id": call["id"]} | reply)
            if status != 200:
                break
        return status, replies if len(replies) > 1 else replies[0]

    def _ins_api(self, call):
        assert list(call) == ["version", "type", "chunk", "sid", "input", "output_format"]
        outputs, as_text = [], call["type"] == "cli_show_ascii"
        for line in call["input"].split(" ; "):
            code, said = self.execute(line, as_text)
            if code != 200:
                outputs.append({"code": str(code), "msg": "CLI execution error", "clierror": said})
                break
            outputs.append(
                {"code": "200", "msg": "Success", "body": said if said or as_text else {}}
            )
        output = outputs if len(outputs) > 1 else outputs[0]
        return 200, {"ins_api": {"type": call["type"], "sid": "eoc", "outputs": {"output": output}}}


def _patched(old, patch, keys):
    if isinstance(old, dict):
        return old | {name: _patched(old.get(name), value, keys) for name, value in patch.items()}
    if not isinstance(old, list):
        return patch
    entries = {}
    for entry in old + patch:
        key = tuple(entry.get(name) for name in keys)
        entries[key] = _patched(entries.get(key), entry, keys)
    return list(entries.values())


class Resources(_Api):
    """A JSON document at each path, as RESTCONF and Redfish have.

    A PATCH knows the entries of lists by `keys`. `written` is the answer to a write that is made.
    """

    keys, written = ("name", "prefix", "mask"), (204, None)

    def __init__(self, documents):
        super().__init__()
        self.documents, self.writes = documents, []

    def answer(self, request, data):
        if request.command == "GET":
            found = self.documents.get(request.path)
            return 200 if found else 404, found
        self.writes.append((request.command, request.path, data))
        if "bogus" in json.dumps(data):
            return 400, {"errors": {"error": [{"error-message": "unknown element: bogus"}]}}
        if request.command == "PATCH":
            data = _patched(self.documents.get(request.path), data, self.keys)
        self.documents[request.path] = data
        return self.written


RELAY = """#!/bin/bash
exec 3<>/dev/tcp/127.0.0.1/{port}
cat <&3 & from_server=$!
cat <&0 >&3 & to_server=$!
wait -n
kill $from_server $to_server 2>/dev/null
"""

_JUNOS_FACTS = {
    "get-software-information": "<software-information><host-name>mx1</host-name>"
    "<product-model>mx204</product-model><junos-version>21.4R3.15</junos-version>"
    "</software-information>",
    "get-chassis-inventory": "<chassis-inventory><chassis><serial-number>JN12</serial-number>"
    "</chassis></chassis-inventory>",
    "get-route-engine-information": "<route-engine-information><route-engine>"
    "<status>OK</status></route-engine></route-engine-information>",
}


def junos_error(message, severity="error"):
    fields = f"<error-severity>{severity}</error-severity><error-message>{message}</error-message>"
    return f"<rpc-error>{fields}</rpc-error>"


class Junos(contextlib.ExitStack):
    """Junos's RPCs and RFC 6241's over NETCONF 1.0, behind OpenSSH. It lets the client greet first.

    It hangs up on the RPC named `fatal`. `replies` maps the name of an RPC, or `check`, to what it
    says once in place of its answer, having done the work; None is to hang up then. A line with
    `delete` draws a warning, and one with `invalid` fails the commit. With `branded=False` it is
    some other vendor's server, on which a waiting commit ends with its session.
    """

    def __init__(self, branded=True):
        super().__init__()
        self.branded, self.holder, self.sessions = branded, None, 0
        # The private candidate of each session that has opened one.
        self.private = {}
        self.reset()

    def reset(self):
        self.commits, self.candidate = [["set system host-name mx1"]], ["set system host-name mx1"]
        self.fatal, self.replies, self.seen = None, {}, []
        # The session whose commit waits to be confirmed, and what the history says of that commit.
        self.waiting, self.comment, self.log, self.clock = None, "", "", 1000

    def __enter__(self):
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), self._session)
        relay = RELAY.format(port=self.enter_context(_serving(server)))
        self.sshd = Sshd()
        self.sshd.config["Subsystem"] = f"netconf {self.sshd.install('relay', relay)}"
        self.enter_context(self.sshd)
        return self

    @property
    def running(self):
        return self.commits[0]

    def commit(self, lines, waiting=None, log=""):
        self.commits.insert(0, lines)
        self.candidate, self.waiting, self.log = lines, waiting, log
        self.comment = "commit confirmed, rollback in 5mins" if waiting else ""

    def _hello(self):
        offers = ["urn:ietf:params:xml:ns:netconf:base:1.0"]
        for name in ("candidate", "confirmed-commit", "validate"):
            offers.append(f"urn:ietf:params:netconf:capability:{name}:1.0")
        if self.branded:
            offers.append("http://xml.juniper.net/netconf/junos/1.0")
        listed = "".join(f"<capability>{offer}</capability>" for offer in offers)
        return f"<!-- user lab -->\n<hello><capabilities>{listed}</capabilities></hello>]]>]]>\n"

    def _session(self, stream, *_):
        self.sessions += 1
        unread = b""
        try:
            while data := stream.recv(65536):
                *messages, unread = (unread + data).split(b"]]>]]>")
                for rpc in map(ElementTree.fromstring, messages):
                    for element in rpc.iter():
                        element.tag = element.tag.rpartition("}")[2]
                    said = self._hello() if rpc.tag == "hello" else self._reply(rpc, stream)
                    if said is None:
                        return
                    stream.sendall(said.encode(errors="surrogateescape"))
        finally:
            self.private.pop(stream, None)
            if self.holder is stream:
                self.holder, self.candidate = None, self.running
            if self.waiting is stream and not self.branded:
                self.commit(self.commits[1])

    def _reply(self, rpc, session):
        self.seen.append(rpc[0])
        if rpc[0].tag == self.fatal:
            return None
        name = rpc[0].tag if rpc[0].find("check") is None else "check"
        reply = self.replies.pop(name, self._answer_in_candidate(rpc[0], session) or "<ok/>")
        if reply is None:
            return None
        head = f'<rpc-reply xmlns:junos="urn:junos" message-id="{rpc.get("message-id")}">'
        return f"{head}{reply}</rpc-reply>\n]]>]]>\n"

    def _load(self, rpc):
        text = rpc if rpc.tag == "load-configuration" else rpc.find("config")
        lines = "".join(text.itertext()).strip().splitlines()
        said = [junos_error(f"syntax error: {escape(it)}") for it in lines if "bogus" in it]
        said += [junos_error("statement not found", "warning") for it in lines if "delete" in it]
        good = [line for line in lines if "bogus" not in line and "delete" not in line]
        # Junos salts a secret anew at each load.
        good = [line.replace("PLAIN", f'"$9${time.monotonic_ns()}"') for line in good]
        self.candidate = _changed(self.candidate, good)
        return f"<load-configuration-results>{''.join(said)}<ok/></load-configuration-results>"

    def _commit(self, rpc, session):
        if any("invalid" in line for line in self.candidate):
            return junos_error("configuration check-out failed")
        if rpc.tag != "validate" and rpc.find("check") is None:
            waiting = session if rpc.find("confirmed") is not None else None
            self.commit(self.candidate, waiting, rpc.findtext("log", ""))
        elif self.branded:
            self.waiting = None
        return None

    def _datastore(self, name):
        lines, stamp = (
            (self.running, "commit") if name == "running" else (self.candidate, "changed")
        )
        stamps = f'junos:{stamp}-seconds="{len(self.seen)}" junos:{stamp}-localtime="{time.time()}"'
        listed = "".join(f"<line>{escape(line)}</line>" for line in lines)
        return f"<data><configuration {stamps}>{listed}</configuration></data>"

    def _answer_in_candidate(self, rpc, session):
        if session not in self.private:
            return self._answer(rpc, session)
        if rpc.tag in ("lock", "open-configuration"):
            return junos_error("configuration database already open")
        if rpc.tag == "close-configuration":
            del self.private[session]
            return None
        self.candidate = self.private[session]
        answer = self._answer(rpc, session)
        self.private[session], self.candidate = self.candidate, self.running
        return answer

    def _answer(self, rpc, session):
        is_taken = self.holder or self.candidate != self.running
        match rpc.tag:
            case "lock" | "lock-configuration" | "open-configuration" if is_taken:
                return junos_error("configuration database modified")
            case "open-configuration":
                self.private[session] = self.running
                return junos_error("uncommitted changes will be discarded on exit", "warning")
            case "lock" | "lock-configuration":
                self.holder = session
            case "unlock" | "unlock-configuration":
                self.holder, self.candidate = None, self.running
            case "discard-changes":
                self.candidate = self.running
            case "load-configuration" if rpc.get("rollback"):
                self.candidate = self.commits[int(rpc.get("rollback"))]
            case "load-configuration" | "edit-config":
                return self._load(rpc)
            case "commit-configuration" | "commit" | "validate":
                return self._commit(rpc, session)
            case "get-config" if rpc.find("filter") is None:
                return self._datastore(rpc.find("source")[0].tag)
            case "get-configuration" if rpc.get("compare"):
                diff = escape(_diff(self.commits[int(rpc.get("rollback"))], self.candidate))
                return f"<configuration-output>\n{diff}</configuration-output>"
            case "get-commit-information":
                last = f'<date-time junos:seconds="1000"/><comment>{self.comment}</comment>'
                history = f"<commit-history>{last}<log>{escape(self.log)}</log></commit-history>"
                return f"<commit-information>{history}</commit-information>"
            case "get-system-uptime-information":
                return f'<current-time><date-time junos:seconds="{self.clock}"/></current-time>'
            case "command" if "bogus" in rpc.text:
                return junos_error("syntax error, expecting &lt;command&gt;")
            case "command" if rpc.get("format") == "json":
                return escape(json.dumps({"ran": rpc.text}))
            case "command":
                return f"<output>ran {escape(rpc.text)}</output>"
        return _JUNOS_FACTS.get(rpc.tag)
