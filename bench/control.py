"""Calls a running host through its control socket, without the cost of starting a command."""

import json
import socket
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PATIENCE = 900


def socket_of(folder: Path) -> Path:
    (path,) = folder.rglob("control/*.sock")
    return path


def begin(path: Path, tgt: str, fun: str, *arg: object, **fields: object) -> socket.socket:
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(PATIENCE)
    client.connect(str(path))
    request = {"version": 1, "kind": "call", "tgt": tgt, "fun": fun, "arg": arg}
    client.sendall(json.dumps(request | {"timeout": PATIENCE} | fields).encode() + b"\n")
    return client


def returns(client: socket.socket) -> Iterator[Any]:
    with client, client.makefile("rb") as lines:
        for reply in map(json.loads, lines):
            assert reply["kind"] not in ("error", "timeout"), reply
            if reply["kind"] == "return":
                yield reply["return"]


def timed(path: Path, id: str, fun: str, *arg: object) -> tuple[Any, float]:
    """One device's return, and the milliseconds that it took to come."""
    began = time.perf_counter()
    replies = returns(begin(path, id, fun, *arg))
    returned, took = next(replies), time.perf_counter() - began
    assert not list(replies)
    return returned, took * 1000
