"""Loopback servers that answer a driver from one of NAPALM's recorded cases."""

import contextlib
import json
import re
import socketserver
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from typing import Any
from xml.etree import ElementTree

from harness.sshd import Sshd

from .recording import Recording, Refused

PROMPT = "replay#"
END = "]]>]]>"
NETCONF = "urn:ietf:params:xml:ns:netconf:base:1.0"


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    recording: Recording


class Terminal(socketserver.StreamRequestHandler):
    server: Server

    def handle(self) -> None:
        self.wfile.write(f"\r\n{PROMPT}".encode())
        for line in self.lines():
            try:
                is_setup = not line or line.startswith("terminal ")
                output = "" if is_setup else self.server.recording.text(line)
            except Refused as refusal:
                output = str(refusal)
            shown = [line, *output.splitlines(), PROMPT]
            self.wfile.write("\r\n".join(shown).encode())

    def lines(self) -> Iterator[str]:
        pending = ""
        while data := self.request.recv(4096):
            *lines, pending = re.split(r"\r\n|[\r\n]", pending + data.decode())
            yield from lines


class XmlAgent(Terminal):
    """IOS XR's terminal, on which `xml` starts an agent that echoes nothing."""

    def handle(self) -> None:
        prompt = f"RP/0/RP0/CPU0:{PROMPT}"
        self.wfile.write(f"\r\n{prompt}".encode())
        for line in self.lines():
            if request := re.search("<Request [^>]*>(.*)</Request>", line):
                shown = [*self.response(request[1]).splitlines(), "XML> "]
            else:
                shown = [line, "XML> " if line == "xml" else prompt]
            self.wfile.write("\r\n".join(shown).encode())

    def response(self, operations: str) -> str:
        try:
            return self.server.recording.response(operations)
        except Refused as refusal:
            return f'<Response ErrorCode="0x1" ErrorMsg="{refusal}"/>'


class Netconf(socketserver.StreamRequestHandler):
    server: Server

    def handle(self) -> None:
        self.send(
            f'<hello xmlns="{NETCONF}"><capabilities><capability>urn:ietf:params:netconf:base:1.0'
            "</capability></capabilities><session-id>1</session-id></hello>"
        )
        pending = ""
        while data := self.request.recv(4096):
            *messages, pending = (pending + data.decode()).split(END)
            for message in (ElementTree.fromstring(text.strip()) for text in messages):
                if message.tag.endswith("rpc"):
                    self.answer(message)

    def answer(self, rpc: ElementTree.Element) -> None:
        try:
            body = self.server.recording.rpc(rpc[0])
        except Refused as refusal:
            body = "<rpc-error><error-severity>error</error-severity>"
            body += "<error-tag>unknown-element</error-tag>"
            body += f"<error-message>{refusal}</error-message></rpc-error>"
        self.send(
            f'<rpc-reply xmlns="{NETCONF}" xmlns:junos="http://xml.juniper.net/junos/12.1X47/junos"'
            f' message-id="{rpc.get("message-id")}">{body}</rpc-reply>'
        )

    def send(self, xml: str) -> None:
        self.wfile.write((xml + END).encode())


class JsonRpc(BaseHTTPRequestHandler):
    server: Server

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        calls = request if isinstance(request, list) else [request]
        answers = [self.answer(call) for call in calls]
        body = json.dumps(answers if len(answers) > 1 else answers[0]).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def answer(self, call: dict[str, Any]) -> dict[str, Any]:
        answer = {"jsonrpc": "2.0", "id": call["id"]}
        try:
            return answer | {"result": self.result(call["method"], call["params"])}
        except Refused as refusal:
            return answer | {"error": {"code": 1002, "message": str(refusal)}}

    def result(self, method: str, params: dict[str, Any]) -> Any:
        recording = self.server.recording
        if method == "cli":
            return {"body": recording.json(params["cmd"])}
        if method == "cli_ascii":
            return {"msg": recording.text(params["cmd"])}
        _enable, *commands = params["cmds"]
        if params["format"] == "json":
            return [{}, *map(recording.json, commands)]
        return [{"output": text} for text in ("", *map(recording.text, commands))]

    def log_message(self, *_: Any) -> None:
        pass


@contextlib.contextmanager
def serve(recording: Recording) -> Iterator[dict[str, Any]]:
    """Starts the kind of server that the driver talks to, and gives the device's settings."""
    handler = recording.handler
    settings = {"proxytype": "napalm", "driver": recording.driver, "host": "127.0.0.1"}
    with Server(("127.0.0.1", 0), handler) as server, contextlib.ExitStack() as stack:
        server.recording = recording
        port = server.server_address[1]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        if issubclass(handler, BaseHTTPRequestHandler):
            login = {"username": "replay", "passwd": "replay-only"}
            yield settings | login | {"optional_args": {"transport": "http", "port": port}}
            return
        sshd = Sshd()
        relay = sshd.install(
            "relay",
            f"#!/bin/bash\n[ -t 0 ] && stty raw -echo\nexec 3<>/dev/tcp/127.0.0.1/{port}\n"
            "cat <&3 &\ncat >&3\n",
        )
        sshd.config |= {"ForceCommand": relay, "Subsystem": f"netconf {relay}"}
        login = stack.enter_context(sshd).settings(port=None)
        yield login | settings | {"optional_args": {"port": sshd.port}}
