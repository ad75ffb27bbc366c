"""Marks the objects in a built runtime as immortal: `python immortalise.py FILE`.

Python writes a reference count whenever it uses an object, which makes each instance copy the
shared page that the object is on. It leaves immortal objects alone, but cannot make them from
Python code. So `runtime.snapshot` leaves a list of addresses in memory, and this edits the counts.
"""

import bisect
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

MARK = b"Proxyhost: immortal objects follow"
# The top byte of CPython's count for immortal objects, on 32 bits.
IMMORTAL = 0x50
CORE_MODULE, COMPONENT, DATA = 1, 4, 11
I32_CONST = 0x41


def number(file: bytearray, at: int) -> tuple[int, int]:
    """A LEB128 number, and where it ends."""
    value = shift = 0
    while True:
        value |= (file[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if file[at - 1] < 0x80:
            return value, at


def segments(
    file: bytearray, at: int, end: int, is_core: bool = False
) -> Iterator[tuple[int, int, int]]:
    """The address, the place in the file and the size of all data that has a fixed address."""
    at += 8
    while at < end:
        kind, (size, start) = file[at], number(file, at + 1)
        at = start + size
        if not is_core and kind in (CORE_MODULE, COMPONENT):
            yield from segments(file, start, at, kind == CORE_MODULE)
        elif is_core and kind == DATA:
            count, place = number(file, start)
            for _ in range(count):
                if file[place : place + 2] != bytes([0, I32_CONST]):
                    break
                address, place = number(file, place + 2)
                size, place = number(file, place + 1)
                yield address, place, size
                place += size


def immortalise(file: bytearray) -> None:
    parts = sorted(segments(file, 0, len(file)))
    starts = [address for address, _, _ in parts]
    memory = bytearray(starts[-1] + parts[-1][2] + 8)
    for address, place, size in parts:
        memory[address : address + size] = file[place : place + size]
    if memory.count(MARK) != 1:
        sys.exit("the runtime's list of objects was not found")
    table = memory.index(MARK) + len(MARK)
    (count,) = struct.unpack_from("<I", memory, table)
    for address in struct.unpack_from(f"<{count}I", memory, table + 4):
        top = address + 3
        start, place, size = parts[bisect.bisect(starts, top) - 1]
        # Runs of zeros are not in the file.
        if memory[top] == 0 and top < start + size:
            file[place + top - start] = IMMORTAL


if __name__ == "__main__":
    path = Path(sys.argv[1])
    content = bytearray(path.read_bytes())
    immortalise(content)
    path.write_bytes(content)
