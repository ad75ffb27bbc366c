"""Loopback servers that answer a driver from one of NAPALM's recorded cases."""

import contextlib
import json
import re
import socketserver
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from harness.sshd import Sshd

PROMPT = "replay#"
END = "]]>]]>"
NETCONF = "urn:ietf:params:xml:ns:netconf:base:1.0"

# NAPALM's tests have no recordings of these: they replace PyEZ's facts with constants.
JUNOS_FACTS = {
    "get-software-information": "<software-information><host-name>vsrx</host-name>"
    "<product-model>firefly-perimeter</product-model><package-information><name>junos</name>"
    "<comment>JUNOS Software Release [12.1X47-D20.7]</comment></package-information>"
    "</software-information>",
    "get-chassis-inventory": "<chassis-inventory><chassis><serial-number>beb914a9cca3"
    "</serial-number></chassis></chassis-inventory>",
    "get-system-uptime-information": "<system-uptime-information><uptime-information>"
    '<up-time junos:seconds="4380">1:13</up-time></uptime-information></system-uptime-information>',
}


class Refused(Exception):
    """The device's answer to what it does not know."""


class Recording:
    """Answers from the files of whichever case `folder` is set to."""

    def __init__(self, driver: str, folder: Path) -> None:
        self.driver, self.folder = driver, folder

    def file(self, request: str, suffix: str, refusal: str) -> str:
        """File names spell a request with any punctuation between its words."""
        wanted = re.findall("[a-zA-Z0-9]+", request)
        for path in self.folder.glob(f"*.{suffix}"):
            if re.findall("[a-zA-Z0-9]+", path.stem) == wanted:
                return path.read_text()
        raise Refused(refusal)

    def text(self, command: str) -> str:
        suffix = {"eos": "text", "nxos": "json"}.get(self.driver, "txt")
        return self.file(command, suffix, "% Invalid input detected at '^' marker.")

    def json(self, command: str) -> Any:
        # The driver's keepalive may ask this during any case.
        if command == "show hostname" and not (self.folder / "show_hostname.json").exists():
            return {"hostname": "replay"}
        body = json.loads(self.file(command, "json", "Invalid command") or "null")
        if body and "exception" in body:
            raise Refused(body["kwargs"]["message"])
        return body

    def rpc(self, operation: ElementTree.Element) -> str:
        name = operation.tag.rpartition("}")[2]
        if name in JUNOS_FACTS:
            return JUNOS_FACTS[name]
        request = name + operation.findtext("{*}instance", "")
        if name == "get-configuration":
            request = f"get config database {operation.get('database')} format "
            request += operation.get("format", "xml")
        return re.sub(r"^\s*<\?xml.*?\?>", "", self.file(request, "xml", "syntax error"))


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
    handler = {"eos": JsonRpc, "nxos": JsonRpc, "junos": Netconf}.get(recording.driver, Terminal)
    settings = {"proxytype": "napalm", "driver": recording.driver, "host": "127.0.0.1"}
    with Server(("127.0.0.1", 0), handler) as server, contextlib.ExitStack() as stack:
        server.recording = recording
        port = server.server_address[1]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        if handler is JsonRpc:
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
