"""A web server and a name server on loopback."""

import http.server
import json
import socket
import socketserver
import struct
import threading
from urllib.parse import parse_qs, urlsplit

from .util import free_port

PAGES = {
    "/json": ("application/json", b'{"up": true, "ports": [1, 2]}'),
    "/yaml": ("text/yaml", b"up: true\n"),
    "/xml": ("text/xml", b"<r><a>1</a><b><c>2</c><c>3</c><d/></b></r>"),
    "/text": ("text/plain; charset=iso-8859-1", b"caf\xe9 is open"),
    "/broken": ("application/json", b"{"),
}


class Web(http.server.ThreadingHTTPServer):
    """Serves PAGES, `/echo`, `/status/N`, `/redirect/N?to=URL`, `/third`, `/hang` and `/huge`."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Page)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.requests, self.closing = [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, *_):
        """Clients hang up on purpose."""

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        headers = {name.lower(): text for name, text in self.headers.items()}
        request = {"method": self.command, "path": self.path, "body": body}
        self.server.requests.append(request | {"headers": headers})
        match url.path.split("/")[1:]:
            case ["echo"]:
                shown = {name: headers.get(name) for name in ("authorization", "x-token")}
                shown["type"] = headers.get("content-type")
                self.reply(200, "application/json", json.dumps(request | shown).encode())
            case ["status", code]:
                self.reply(int(code), "text/plain", b"" if code == "204" else b"said so")
            case ["redirect", code]:
                target = parse_qs(url.query).get("to", [self.path])[0]
                self.reply(int(code), "text/plain", b"moved", Location=target)
            case ["third"]:
                count = sum(it["path"] == self.path for it in self.server.requests)
                self.reply(200 if count >= 3 else 503, "text/plain", b"ready")
            case ["hang"]:
                self.server.closing.wait()
            case ["huge"]:
                self.reply(200, "text/plain", b"x" * (17 << 20))
            case _:
                self.reply(200, *PAGES[url.path])

    do_POST = do_PUT = do_DELETE = do_GET

    def reply(self, status, kind, body, **headers):
        self.send_response_only(status)
        for name, text in ({"content-type": kind, "Content-Length": len(body)} | headers).items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(body)


def _name(text):
    return b"".join(bytes([len(label)]) + label.encode() for label in text.split(".")) + b"\0"


def _texts(*texts):
    return b"".join(bytes([len(text)]) + text for text in texts)


A, NS, CNAME, PTR, MX, TXT, AAAA = 1, 2, 5, 12, 15, 16, 28
ZONE = {
    "ntp.test": [
        (A, socket.inet_aton("192.0.2.1")),
        (A, socket.inet_aton("192.0.2.2")),
        (AAAA, socket.inet_pton(socket.AF_INET6, "2001:db8::1")),
    ],
    "time.test": [(CNAME, _name("ntp.test"))],
    "1.2.0.192.in-addr.arpa": [(PTR, _name("ntp.test"))],
    "site.test": [
        (NS, _name("ntp.test")),
        (MX, b"\0\x0a" + _name("ntp.test")),
        (TXT, _texts(b"v=spf1 ip4:192.0.2.0/24 include:more.test ~ip6:2001:db8::/32 -all")),
    ],
    "more.test": [(TXT, _texts(b"v=spf1 ip4:198.51.100.1 -all"))],
    "odd.test": [(TXT, _texts(b'say "hi"\n\xff', b"a=b"))],
    "circle.test": [(TXT, _texts(b"v=spf1 include:circle.test"))],
    # Too many for a datagram.
    "many.test": [(A, bytes([198, 51, 100, number])) for number in range(100)],
}


def _answer(query, most_bytes):
    end = query.index(b"\0", 12) + 1
    (kind,) = struct.unpack_from("!H", query, end)
    name = next((name for name in ZONE if _name(name) == query[12:end].lower()), None)
    records = [(name, *it) for it in ZONE.get(name, []) if it[0] in (kind, CNAME)]
    if name == "time.test" and kind != CNAME:
        records += [("ntp.test", *it) for it in ZONE["ntp.test"] if it[0] == kind]
    body = b"".join(
        _name(owner) + struct.pack("!HHIH", type_, 1, 60, len(data)) + data
        for owner, type_, data in records
    )
    flags = 0x8180 | (2 if b"\x07failing" in query else 0 if name else 3)
    if len(body) > most_bytes:
        flags, records, body = flags | 0x200, [], b""
    return query[:2] + struct.pack("!5H", flags, 1, len(records), 0, 0) + query[12 : end + 4] + body


class _Datagram(socketserver.BaseRequestHandler):
    def handle(self):
        query, sock = self.request
        sock.sendto(_answer(query, 400), self.client_address)


class _Stream(socketserver.StreamRequestHandler):
    def handle(self):
        answer = _answer(self.rfile.read(*struct.unpack("!H", self.rfile.read(2))), 60_000)
        self.wfile.write(struct.pack("!H", len(answer)) + answer)


class NameServer:
    """Serves ZONE over UDP and TCP. It has a failure for `failing.test`."""

    def __enter__(self):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._servers = [
            socketserver.UDPServer(("127.0.0.1", self.port), _Datagram),
            socketserver.TCPServer(("127.0.0.1", self.port), _Stream),
        ]
        for server in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.shutdown()
            server.server_close()
