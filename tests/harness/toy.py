"""A command line on a loopback port, for behaviour that no real peer here has."""

import contextlib
import socket
import socketserver
import threading

from .util import free_port


class Toy(socketserver.ThreadingTCPServer):
    """`with Toy(answer) as toy`. `answer(line)` gives what follows the echo; None hangs up.

    `toy.heard` has every line typed, and `toy.logins` counts connections.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer, greeting="toy#"):
        super().__init__(("127.0.0.1", free_port()), _Session)
        self.answer, self.greeting, self.heard, self.logins = answer, greeting, [], 0

    def settings(self, platform, **changes):
        host, port = self.server_address
        found = {"proxytype": "netmiko", "device_type": f"{platform}_telnet"}
        return found | {"host": host, "port": port} | changes

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        toy = self.server
        toy.logins += 1
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            self.wfile.write(toy.greeting.encode())
            for typed in self.rfile:
                line = (
                    typed.replace(b"\xff\xfd\x06", b"")
                    .decode(errors="surrogateescape")
                    .rstrip("\r\n")
                )
                toy.heard.append(line)
                if (answer := toy.answer(line)) is None:
                    return
                shown = f"{line}\n{answer}".replace("\n", "\r\n")
                self.wfile.write(shown.encode(errors="surrogateescape"))
