"""Nonsense from the master's ports gets one clear message, and does no harm."""

import contextlib
import socket
import threading

import pytest
from harness.fleet import QUICK, Fleet
from harness.host import Host
from harness.util import wait_for

GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"NULL".ljust(52, b"\0")
READY = b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03PUB"


def frame(body):
    return b"\x02" + len(body).to_bytes(8, "big") + body


@contextlib.contextmanager
def server(serve):
    """A loopback listener that calls `serve(connection)` for each client. Yields its port."""

    def handle(connection):
        with connection, contextlib.suppress(OSError):
            serve(connection)
            while connection.recv(65536):
                pass

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=handle, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(
    ("transport", "reply", "message"),
    [
        ("zeromq", b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak ZeroMQ"),
        ("zeromq", GREETING + b"\x00\x02hi", "did not end with READY"),
        ("zeromq", GREETING + READY + b"\xf0\x00", "unknown flags"),
        ("zeromq", GREETING + READY + b"\x02" + b"\x7f" * 8, "larger than 256 MiB"),
        ("zeromq", GREETING + READY + frame(b"\xc1"), "reserved byte"),
        ("zeromq", GREETING + READY + frame(b"\x91" * 100_000), "nested more than"),
        ("zeromq", GREETING + READY + frame(b"\x82\xa4load\xa1\x80\xa3sig\xa0"), "garbled data"),
        ("tcp", GREETING, "does not speak Salt's TCP transport"),
        ("tcp", b"\x82\xa4head\x80\xa4body\x07", "a reply of type int"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_garbled_reply(tmp_path, transport, reply, message):
    served = []

    def serve(connection):
        # Only the handshake goes ahead of the request, so that the nonsense is taken for its reply.
        early = GREETING + READY if reply.startswith(GREETING + READY) else b""
        connection.sendall(early)
        heard = b""
        while early and b"_auth" not in heard and (more := connection.recv(65536)):
            heard += more
        if not early:
            connection.recv(1)
        connection.sendall(reply[len(early) :])
        served.append(connection)

    with server(serve) as port:
        config = {"master": "127.0.0.1", "master_port": port, "transport": transport}
        timers = {"recon_default": 20, "recon_max": 20}
        with Host(tmp_path, "--proxyid", "lone", config=QUICK | config | timers) as host:
            wait_for(lambda: len(served) >= 4, what=host.log)
            (line,) = [line for line in host.log().splitlines() if message in line]
            assert "127.0.0.1" in line
            assert host.process.poll() is None


def test_garbled_forged_and_replayed_jobs_are_dropped(tmp_path, master):
    """The subscription goes through a relay, which records real jobs and adds others."""
    subscribers, recorded = [], bytearray()

    def relay(connection):
        upstream = socket.create_connection(("127.0.0.1", master.config["publish_port"]))
        subscribers.append(connection)

        def forward():
            with upstream, contextlib.suppress(OSError):
                while data := upstream.recv(65536):
                    recorded.extend(data)
                    connection.sendall(data)

        threading.Thread(target=forward, daemon=True).start()
        while data := connection.recv(65536):
            upstream.sendall(data)
        upstream.shutdown(socket.SHUT_RDWR)

    with server(relay) as port, Fleet(tmp_path, [master], "noise", publish_port=port) as fleet:
        fleet.wait_started(master)
        recorded.clear()
        jid = master.publish(fleet.glob, "test.ping")
        master.returns(jid)
        genuine = bytes(recorded)

        def inject(data, message):
            subscribers[-1].sendall(data * 3)
            wait_for(lambda: message in fleet.log(), what=fleet.log)
            assert fleet.log().count(message) == 1

        load = b"\xa4load\xc4\x40" + bytes(64)
        inject(frame(b"\x85\xa3enc"), "is cut short")
        inject(frame(b"\x07"), "holds no encrypted job")
        inject(frame(b"\x81" + load), "a job with no signature")
        inject(frame(b"\x82" + load + b"\xa3sig\xa1x"), "a job with a wrong signature")
        fleet.ping(master)

        # A broken stream ends the contact. The next one still knows which jobs have run.
        since = master.mark()
        inject(b"\xf0", "unknown flags")
        fleet.wait_started(master, since)
        inject(genuine, "a job that was sent before")
        fleet.ping(master)
        assert len(master.events(f"salt/job/{jid}/ret/*")) == len(fleet.ids)
