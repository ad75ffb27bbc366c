"""Servers for file transfers: a real router that also has scp and sftp, and a server that lies."""

import contextlib

from .frr import Frr
from .sshd import Sshd
from .util import require

# It lists one file that leads out of its folder, and answers each read with at most 1,500 bytes.
LYING_SFTP = """#!/usr/bin/python3
import struct, sys
read, out = sys.stdin.buffer.read, sys.stdout.buffer
CONTENTS, listed = bytes(range(251)) * 400, False
text = lambda data: struct.pack(">I", len(data)) + data
while head := read(4):
    packet = read(struct.unpack(">I", head)[0])
    kind, id, length = packet[0], packet[1:5], int.from_bytes(packet[5:9], "big")
    name, rest = packet[9 : 9 + length], packet[9 + length :]
    reply = (101, bytes(4))
    if kind == 1:
        reply = (2, b"")
    elif kind == 17:
        size = len(CONTENTS) + (name == b"/short")
        reply = (105, struct.pack(">IQI", 5, size, 0o40755 if name == b"/folder" else 0o100644))
    elif kind in (3, 11):
        reply = (102, text(b"h"))
    elif kind == 12 and not listed:
        reply, listed = (104, struct.pack(">I", 1) + text(b"../planted") + bytes(8)), True
    elif kind in (5, 12):
        data = CONTENTS[int.from_bytes(rest[:8], "big") :][:1500] if kind == 5 else b""
        data = data[: int.from_bytes(rest[8:], "big")]
        reply = (103, text(data)) if data else (101, struct.pack(">I", 1))
    out.write(text(bytes([reply[0]]) + id + reply[1]))
    out.flush()
"""
LYING_CONTENTS = bytes(range(251)) * 400


@contextlib.contextmanager
def router_with_files():
    """FRR, whose two SSH servers run commands too. Like IOS, OpenSSH allows one channel."""
    sftp = require("/usr/lib/openssh/sftp-server")
    router = Frr(sshd={"Subsystem": f"sftp {sftp}", "MaxSessions": 1})
    first, rest = router.cli.read_text().split("\n", 1)
    command = '[ -z "$SSH_ORIGINAL_COMMAND" ] || exec sh -c "$SSH_ORIGINAL_COMMAND"'
    router.cli.write_text(f"{first}\n{command}\n{rest}")
    with router:
        yield router


@contextlib.contextmanager
def lying_server():
    """Its `scp` prints the file `server.script`, whatever is asked, and then says no more."""
    server = Sshd()
    server.script = server.dir / "script"
    server.install("scp", f"#!/bin/sh\ncat {server.script}\ncat >/dev/null\n")
    require("/usr/bin/python3")
    server.config["Subsystem"] = f"sftp {server.install('lying-sftp', LYING_SFTP)}"
    with server:
        yield server
