"""Lets a module use an object that its driver returned, such as an API client.

The object stays in the driver's instance. A stand-in reaches its public attributes.
"""

import operator
import types
from collections.abc import Callable
from typing import Any

from wit_world.imports import system

from .errors import Refused

# The driver's function through which stand-ins act, and the key that marks a handle in a value.
OPERATE = "__object__"
MOST_OBJECTS = 256
# Through these a module could reach the driver's globals, and so act with its grants.
INTERNALS = (types.ModuleType, types.FrameType, types.TracebackType, types.CodeType)
OPERATIONS: dict[str, Callable[..., Any]] = {
    "call": lambda it, args, kwargs: it(*args, **kwargs),
    "get": getattr,
    "set": setattr,
    "getitem": operator.getitem,
    "bool": bool,
    "len": len,
    "str": str,
    "iter": list,
    "enter": lambda it: it.__enter__(),
    "exit": lambda it: it.__exit__(None, None, None),
}

_lent: dict[bytes, Any] = {}


def lend(value: Any) -> dict[str, bytes]:
    if isinstance(value, INTERNALS):
        raise Refused(f"a driver cannot hand out a {type(value).__name__}")
    # Random, so that a handle from a replaced instance finds nothing.
    handle: bytes = system.random(8)
    _lent[handle] = value
    if len(_lent) > MOST_OBJECTS:
        del _lent[next(iter(_lent))]
    return {OPERATE: handle}


def take_back(found: dict[Any, Any]) -> Any:
    if OPERATE not in found:
        return found
    handle = found[OPERATE]
    if handle not in _lent:
        raise Refused("the driver no longer has this object; ask for it again", "execution")
    # Last in the order, since the least recently used goes first.
    _lent[handle] = _lent.pop(handle)
    return _lent[handle]


def operate(target: Any, operation: str, args: list[Any]) -> Any:
    if operation in ("get", "set") and args[0].startswith("_"):
        raise AttributeError(f"'{args[0]}' is private to the driver")
    return OPERATIONS[operation](target, *args)


class StandIn:
    _handle: dict[str, bytes]
    _send: Callable[..., Any]

    def __init__(self, handle: dict[str, bytes], send: Callable[..., Any]) -> None:
        vars(self).update(_handle=handle, _send=send)

    def _do(self, operation: str, *args: Any) -> Any:
        return self._send("proxy", OPERATE, self, operation, args)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"'{name}' is private to the driver")
        return self._do("get", name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._do("set", name, value)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._do("call", args, kwargs)

    def __getitem__(self, key: Any) -> Any:
        return self._do("getitem", key)

    def __bool__(self) -> bool:
        return bool(self._do("bool"))

    def __len__(self) -> int:
        return int(self._do("len"))

    def __str__(self) -> str:
        return str(self._do("str"))

    def __iter__(self) -> Any:
        return iter(self._do("iter"))

    def __enter__(self) -> Any:
        return self._do("enter")

    def __exit__(self, *_: object) -> None:
        self._do("exit")

    def __reduce__(self) -> Any:
        raise TypeError("a driver's object cannot be copied")
