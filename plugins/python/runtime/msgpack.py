"""MessagePack, as far as the host's values need it. The usual library's fast part is in C."""

import datetime
import struct
from collections.abc import Callable, Iterator, Mapping, MappingView, Set
from typing import Any

from . import withheld

MAX_DEPTH = 100
NUMBERS = {0xCA + offset: struct.Struct(f">{letter}") for offset, letter in enumerate("fdBHIQbhiq")}
CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
# Each tag that a length follows: the type, and the width of the length.
SIZED = {
    0xC4: (bytes, 1),
    0xC5: (bytes, 2),
    0xC6: (bytes, 4),
    0xD9: (str, 1),
    0xDA: (str, 2),
    0xDB: (str, 4),
    0xDC: (list, 2),
    0xDD: (list, 4),
    0xDE: (dict, 2),
    0xDF: (dict, 4),
}
BINARY = (bytes, bytearray)
MAPS = (dict, Mapping)
LISTS = (list, tuple, Set, MappingView, Iterator, range)

Convert = Callable[[Any], Any]


def refuse(value: Any) -> Any:
    raise ValueError(f"a {type(value).__name__} is not data, so it cannot leave its module")


def pack(value: Any, other: Convert = refuse) -> bytes:
    """`other` gives data in place of an object that is none."""
    out = bytearray()
    _write(out, value, other, 0)
    return bytes(out)


def _write(out: bytearray, value: Any, other: Convert, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"the value is nested more than {MAX_DEPTH} deep, or holds itself")
    kind = type(value)
    if kind is not str and issubclass(kind, withheld.Withheld):
        value = withheld.placeholder(value)
    if isinstance(value, str):
        text = str.encode(value, errors="backslashreplace")
        out += b"\xdb" + len(text).to_bytes(4) + text
    elif value is None or isinstance(value, bool):
        out.append(0xC0 if value is None else 0xC2 + value)
    elif isinstance(value, int):
        if -(1 << 63) <= value < 1 << 64:
            out += (b"\xd3" if value < 0 else b"\xcf") + value.to_bytes(8, signed=value < 0)
        else:
            _write(out, str(value), other, depth)
    elif isinstance(value, float):
        out += b"\xcb" + NUMBERS[0xCB].pack(value)
    elif isinstance(value, BINARY):
        out += b"\xc6" + len(value).to_bytes(4) + value
    elif kind is not list and kind is not tuple and isinstance(value, MAPS):
        out += b"\xdf" + len(value).to_bytes(4)
        for key, item in value.items():
            _write(out, key, other, depth + 1)
            _write(out, item, other, depth + 1)
    elif isinstance(value, LISTS):
        items = list(value)  # type: ignore[arg-type]
        out += b"\xdd" + len(items).to_bytes(4)
        for item in items:
            _write(out, item, other, depth + 1)
    elif isinstance(value, datetime.date):
        _write(out, value.isoformat(), other, depth)
    else:
        _write(out, other(value), other, depth + 1)


def unpack(data: bytes, revive: Convert | None = None) -> Any:
    """`revive` may put something else in place of each map."""
    return _read(data, 0, revive)[0]


def _read(data: bytes, at: int, revive: Convert | None) -> tuple[Any, int]:
    tag = data[at]
    at += 1
    kind: type
    if 0xA0 <= tag < 0xC0:
        kind, size = str, tag & 31
    elif tag < 0x80 or tag >= 0xE0:
        return tag if tag < 0x80 else tag - 256, at
    elif tag < 0xA0:
        kind, size = dict if tag < 0x90 else list, tag & 15
    elif tag in CONSTANTS:
        return CONSTANTS[tag], at
    elif tag in NUMBERS:
        return NUMBERS[tag].unpack_from(data, at)[0], at + NUMBERS[tag].size
    else:
        kind, width = SIZED[tag]
        size = int.from_bytes(data[at : at + width])
        at += width
    if kind is str:
        text = data[at : at + size].decode()
        return withheld.revive(text) if withheld.START in text else text, at + size
    if kind is bytes:
        return data[at : at + size], at + size
    items = []
    for _ in range(size * 2 if kind is dict else size):
        item, at = _read(data, at, revive)
        items.append(item)
    if kind is list:
        return items, at
    keys = [tuple(key) if type(key) is list else key for key in items[::2]]
    found = dict(zip(keys, items[1::2], strict=True))
    return revive(found) if revive else found, at
