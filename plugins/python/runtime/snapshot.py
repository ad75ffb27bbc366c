"""What is done once, as the runtime is built. Every instance shares the memory that results."""

import gc
import importlib
import marshal
import os
import socket
import struct
import sys
import threading
import types
import warnings
import zlib
from collections import abc
from pathlib import Path
from typing import Any

from wit_world.imports import system

from . import host, importer, limits, tls, withheld, writers

ON_DEMAND = "# On demand"
# What the listed modules import when they are first used.
LATE = ["_strptime", "_colorize", "encodings.utf_8_sig", "netrc", "_ast_unparse", "copyreg"]
# Nothing that manages a device needs these.
UNUSED = (
    "__pycache__ __phello__ _pyrepl antigravity config-3 ensurepip idlelib pydoc site-packages "
    "test this turtle unittest venv"
)
# The list of objects starts with this, capitalised, which nothing else in memory does.
MARK = b"proxyhost: immortal objects follow"

_ballast: list[object] = []


def prepare() -> None:
    # First, since Python writes to each function that it next runs after this.
    withheld.watch()
    _import_web_clients()
    listed = (Path(__file__).parents[1] / "modules.txt").read_text().partition(ON_DEMAND)[0]
    for name in [*(it for it in listed.splitlines() if it and it[0] != "#"), *LATE]:
        importlib.import_module(name)
    _archive(Path(socket.__file__).parent, "")
    # componentize-py imports these next, and by then they would miss `gc.freeze`.
    for path in Path(system.__file__).parent.glob("[a-z]*.py"):
        importlib.import_module(f"wit_world.imports.{path.stem}")
    host.set_up_logging()
    _seal()
    writers.guard()
    _ask_abstract_classes()
    _assign_versions()
    gc.collect()
    _list_objects()
    # What an instance evicted from these would be freed, on a page that it had shared.
    sys._clear_internal_caches()  # type: ignore[attr-defined]
    gc.collect()
    _fill_holes()
    # Or a collection in an instance would write to every object, and so copy every page.
    gc.freeze()


def _import_web_clients() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # These must find no `ssl`, or they would expect all of the real one.
        importlib.import_module("requests")
    sys.modules["ssl"] = tls
    # And these define their HTTPS classes only if they find one.
    for name in ("http.client", "urllib.request"):
        module = sys.modules[name]
        classes = {key: it for key, it in vars(module).items() if isinstance(it, type)}
        importlib.reload(module)
        # `urllib3` holds the first of each exception class.
        vars(module).update({key: it for key, it in classes.items() if issubclass(it, Exception)})
    importlib.import_module("runtime.clients").install()


def _archive(folder: Path, prefix: str) -> None:
    for path in folder.iterdir():
        name, source = prefix + path.stem, path / "__init__.py" if path.is_dir() else path
        unused = name in limits.MODULES or name.startswith(tuple(UNUSED.split()))
        if unused or source.suffix != ".py" or path.stem.startswith("__m") or not source.exists():
            continue
        if name not in sys.modules and path.stem != "__init__":
            code = compile(source.read_bytes(), str(source), "exec", dont_inherit=True)
            importer.ARCHIVE[name] = path.is_dir(), zlib.compress(marshal.dumps(code))
        if path.is_dir():
            _archive(path, f"{name}.")


def _seal() -> None:
    refused: list[tuple[Any, str, str]] = [
        (socket.socket, "__init__", limits.SOCKETS),
        (socket, "create_connection", limits.SOCKETS),
        (socket, "getaddrinfo", limits.SOCKETS),
        (threading.Thread, "start", limits.THREADS),
        (os, "system", limits.PROCESSES),
        (os, "popen", limits.PROCESSES),
    ]
    for owner, name, reason in refused:
        setattr(owner, name, limits.refusing(reason))


def _ask_abstract_classes() -> None:
    """The first such question writes to every subclass, to remember the answer."""
    values: list[object] = [None, True, 0, 0.0, "", b"", (), [], {}, set()]
    for abstract in (abc.Mapping, abc.MutableMapping, abc.Sequence, abc.Set, abc.Iterable):
        for value in values:
            isinstance(value, abstract)


def _assign_versions() -> None:
    """Python stamps a class or a module's globals when it first caches a lookup in them."""
    for it in gc.get_objects():
        if isinstance(it, type):
            hasattr(it, "absent")
        elif isinstance(it, types.ModuleType):
            exec("def use():\n for _ in range(9): __name__\nuse()", vars(it), {})


def _list_objects() -> None:
    """Leaves every object's address in memory, for `immortalise.py`, and keeps them alive."""
    found: dict[int, object] = {}
    waiting = gc.get_objects()
    while waiting:
        it = waiting.pop()
        if id(it) in found or it is found or it is waiting:
            continue
        found[id(it)] = it
        waiting += gc.get_referents(it)
        # The collector skips these, since they cannot be part of a cycle.
        if type(it) is dict:
            waiting += it
        elif type(it) is types.CodeType:
            waiting += (it.co_consts, it.co_names, it.co_name, it.co_qualname, it.co_filename)
            waiting += (*it.co_varnames, *it.co_cellvars, *it.co_freevars)
        elif type(it) is type:
            waiting += (it.__name__, it.__qualname__)
    table = bytearray(struct.pack(f"<{len(MARK)}sI{len(found)}I", MARK, len(found), *found))
    table[0] = ord("P")
    _ballast.extend((table, list(found.values())))


def _fill_holes() -> None:
    """An instance's new objects then lie together, not each on a shared page that it must copy."""
    top = id(bytes(8 << 20))
    # The allocator is sure to use a small hole only for an object of just that size.
    for size in (32768, 4096, 1024, 400, *range(240, 0, -16), 2):
        misses = 0
        while misses < 20:
            filler = bytes(size)
            _ballast.append(filler)
            misses = misses + 1 if id(filler) >= top else 0
