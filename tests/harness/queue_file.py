"""Writes the files of the return queue."""

import hashlib
import struct


def pack(value):
    """MessagePack, in its longest forms."""
    match value:
        case bool():
            return b"\xc3" if value else b"\xc2"
        case int():
            return struct.pack(">Bq", 0xD3, value)
        case str():
            return struct.pack(">BI", 0xDB, len(value)) + value.encode()
        case dict():
            entries = b"".join(pack(key) + pack(item) for key, item in value.items())
            return struct.pack(">BH", 0xDE, len(value)) + entries


def record(id, pki_dir, time, jid, value):
    """A waiting return, as docs/operate/master.md describes it."""
    label = {"id": id, "pki_dir": str(pki_dir), "time": time, "return": True}
    load = {"cmd": "_return", "jid": jid, "fun": "test.echo", "return": value, "retcode": 0}
    body = pack(label) + pack(load)
    return b"W" + struct.pack(">I", len(body)) + hashlib.sha256(body).digest()[:8] + body


def write_queue(cachedir, owner, records):
    file = cachedir / f"return_queue/{owner}.d/0000000001.queue"
    file.parent.mkdir(parents=True)
    file.write_bytes(b"proxyhost-queue 1\n" + b"".join(records))
