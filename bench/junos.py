"""A long push to a scripted Junos behind OpenSSH and a slow link, beside netmiko."""

import contextlib
import json
import queue
import socket
import socketserver
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.junos_cli import JunosCli
from harness.lab import Lab
from harness.scripted import RELAY
from harness.sshd import Sshd

from .hosts import RIVALS
from .row import Row, compared

LINES = 2_000
ROUND_TRIP = 0.05


def _carry(source: socket.socket, sink: socket.socket) -> None:
    """Delays each piece by half a round trip, however many are on their way."""
    on_the_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def deliver() -> None:
        with contextlib.suppress(OSError):
            while True:
                due, data = on_the_way.get()
                time.sleep(max(0, due - time.monotonic()))
                if not data:
                    sink.shutdown(socket.SHUT_WR)
                    return
                sink.sendall(data)

    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    delivery = threading.Thread(target=deliver, daemon=True)
    delivery.start()
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            on_the_way.put((time.monotonic() + ROUND_TRIP / 2, data))
    on_the_way.put((time.monotonic() + ROUND_TRIP / 2, b""))
    delivery.join()


@contextlib.contextmanager
def _slow_link(port: int) -> Iterator[int]:
    """Gives a loopback port that leads to this one."""

    class Link(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", port)) as far:
                threading.Thread(target=_carry, args=[far, self.request], daemon=True).start()
                _carry(self.request, far)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Link) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _config(count: int) -> list[str]:
    lines = []
    for n in range(count // 4):
        unit, network = f"set interfaces ge-0/0/{n % 48} unit {n + 1}", f"10.{n >> 8}.{n & 255}"
        lines += [
            f'{unit} description "Customer {n}, circuit {n * 7919}"',
            f"{unit} vlan-id {n + 1}",
            f"{unit} family inet address {network}.1/30",
            f"set protocols bgp group customers neighbor {network}.2 peer-as {64512 + n}",
        ]
    return lines


def _push(lab: Any, lines: list[str]) -> tuple[float, str]:
    (lab.files / "push.set").write_text("\n".join(lines))
    began = time.monotonic()
    returned = lab.call("mx", "netmiko.send_config", "salt://push.set", flags=["-t", "100"])["mx"]
    return time.monotonic() - began, returned


def _ours(folder: Path, device: Any, login: dict[str, Any], lines: list[str]) -> float:
    with Lab(folder, {"mx": login | {"proxytype": "netmiko"}}) as lab:
        lab.wait_ready(timeout=300)
        seconds, returned = _push(lab, lines)
        assert device.candidate == lines, returned[-500:]
        device.reset()
        at = len(lines) * 3 // 4
        _, failure = _push(lab, [*lines[:at], "set system bogus", *lines[at:]])
        assert "at command: set system bogus," in failure, failure[-500:]
        assert f"line {at + 1} of {len(lines) + 1}. The candidate was discarded." in failure
        assert device.candidate == device.running == []
    return seconds


def _netmiko(folder: Path, device: Any, login: dict[str, Any], lines: list[str]) -> float:
    (folder / "login.json").write_text(json.dumps(login))
    (folder / "push.set").write_text("\n".join(lines))
    client = [RIVALS, Path(__file__).with_name("netmiko_client.py")]
    seconds = subprocess.check_output([*client, folder / "login.json", folder / "push.set"])
    assert device.candidate == lines
    return float(seconds)


def junos(folder: Path) -> list[Row]:
    """2,000 lines into a candidate over a 50 ms round trip, on a session that is logged in."""
    lines = _config(LINES)
    with JunosCli() as device:
        # The scripted device echoes for itself.
        relay = RELAY.format(port=device.server_address[1]).replace("\n", "\nstty raw -echo\n", 1)
        server = Sshd()
        server.config["ForceCommand"] = server.install("cli", relay)
        with server, _slow_link(server.port) as port:
            login = server.settings(proxytype=None, device_type="juniper_junos", port=port)
            ours = _ours(folder, device, login, lines)
            theirs = _netmiko(folder, device, login, lines)
    title = f"{LINES:,} lines into a scripted `juniper_junos`, over a 50 ms round trip"
    return [compared(title, ours, "netmiko", theirs, "s", 10)]
