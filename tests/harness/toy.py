"""A command line on a loopback port, for behaviour that no real peer here has."""

import contextlib
import socket
import socketserver
import threading

from .util import free_port


class Toy(socketserver.ThreadingTCPServer):
    """`with Toy(answer) as toy`. `answer(line)` gives what follows the echo; None hangs up.

    `toy.heard` has every line typed, and `toy.logins` counts connections. `toy.bursts` has the
    lines grouped as they arrived, and `toy.garble(line)` gives what is left of a line on its way.
    With `toy.loses_ends`, the last of several lines that arrive together is cut short.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer, greeting="toy#"):
        super().__init__(("127.0.0.1", free_port()), _Session)
        self.answer, self.greeting, self.heard, self.logins = answer, greeting, [], 0
        self.bursts, self.garble, self.loses_ends = [], str, False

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
    def lines(self):
        unread = b""
        while data := self.connection.recv(1 << 16):
            *ended, unread = (unread + data).replace(b"\xff\xfd\x06", b"").split(b"\n")
            burst = [line.decode(errors="surrogateescape").rstrip("\r") for line in ended]
            if burst:
                self.server.bursts.append(burst)
            if len(burst) > 1 and self.server.loses_ends:
                unread = burst.pop()[:-2].encode()
                yield from burst
                self.wfile.write(unread)
                continue
            # Ctrl-U erases what is before it.
            yield from (self.server.garble(line.rpartition("\x15")[2]) for line in burst)

    def handle(self):
        toy = self.server
        toy.logins += 1
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            self.wfile.write(toy.greeting.encode())
            for line in self.lines():
                toy.heard.append(line)
                if (answer := toy.answer(line)) is None:
                    return
                shown = f"{line}\n{answer}".replace("\n", "\r\n")
                self.wfile.write(shown.encode(errors="surrogateescape"))
