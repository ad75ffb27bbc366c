"""Puts a script on a loopback port, as a telnet server does."""

import contextlib
import socket
import socketserver
import threading

from .device import PASSWORD, SECRET, USER, Session

PROBE = b"\xff\xfd\x06"


def converse(session, stream, encoding="utf-8"):
    """`stream` is a socket, or a channel of SSH."""
    with contextlib.suppress(OSError, EOFError), contextlib.closing(stream):
        stream.sendall(session.feed().encode(encoding))
        while not session.is_over and (data := stream.recv(4096)):
            stream.sendall(session.feed(data.replace(PROBE, b"").decode(encoding)).encode(encoding))


class TelnetDevice(socketserver.ThreadingTCPServer):
    """`with TelnetDevice(script) as device`. `device.sessions` has one for each connection."""

    daemon_threads = True

    def __init__(self, script, encoding="utf-8"):
        super().__init__(("127.0.0.1", 0), self._serve)
        self.script, self.encoding, self.sessions = script, encoding, []

    def _serve(self, peer, *_):
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sessions.append(session := Session(self.script, is_telnet=True))
        converse(session, peer, self.encoding)

    def typed(self):
        """The lines of the last session."""
        return [text for _, text, _ in self.sessions[-1].log]

    def settings(self, platform, **changes):
        return settings(f"{platform}_telnet", self.server_address[1]) | changes

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def settings(device_type, port):
    found = {"proxytype": "netmiko", "device_type": device_type, "host": "127.0.0.1", "port": port}
    return found | {"username": USER, "password": PASSWORD, "secret": SECRET}
