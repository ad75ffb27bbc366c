"""What stands for a value that the host withholds. It can be carried, and any use fails the job."""

import builtins
import contextlib
import io
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import yaml

# As in host/types/src/withheld.rs. The reason lies between them.
START, END = "<proxyhost_withheld: ", ">"
# As in host/core/src/secrets/view.rs.
MAP_END = f" (the whole map){END}"
USES = (
    "add bool bytes contains eq float format ge getitem gt hash int iter le len lt mod mul ne radd "
    "rmul str"
)

_is_logging = False


class Used(BaseException):
    """Not an `Exception`, so that a module's handlers and retry loops let it pass.

    The host has been told as well, so catching it does not save the job.
    """


class Withheld(str):
    """It is a `str` so that a test of its type cannot pass it over.

    What C code makes of it, as in `join` or `json.dumps`, holds text that the host will not send.
    """

    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        return super().__getattribute__(name) if name.startswith("_") else _use(self)

    def __copy__(self) -> "Withheld":
        return self

    def __deepcopy__(self, memo: object) -> "Withheld":
        return self

    def __reduce_ex__(self, protocol: object) -> Any:
        return revive, (str.__str__(self),)


class WithheldMap(Withheld):
    """It passes for a dict, or `if isinstance(value, dict)` would skip it as if it were empty."""

    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        return dict if name == "__class__" else super().__getattribute__(name)


def _use(value: str) -> NoReturn:
    from . import host

    text = str.__str__(value)
    host.ask("use", text)
    raise Used(text.removeprefix(START).removesuffix(END))


def _refusing(name: str) -> Callable[..., Any]:
    def method(self: Withheld, *args: Any) -> Any:
        if _is_logging and name in ("str", "format"):
            return "<redacted>"
        _use(self)

    return method


for _name in USES.split():
    setattr(Withheld, f"__{_name}__", _refusing(_name))


def revive(text: str) -> str:
    """Text from the host, as a module gets it."""
    is_placeholder = text.startswith(START) and text.find(END) == len(text) - 1
    if not is_placeholder:
        return text
    return WithheldMap(text) if text.endswith(MAP_END) else Withheld(text)


@contextlib.contextmanager
def logging() -> Iterator[None]:
    """Whether a job fails must not depend on the log's level."""
    global _is_logging
    was_logging, _is_logging = _is_logging, True
    try:
        yield
    finally:
        _is_logging = was_logging


def _refuse_within(data: Any) -> None:
    text = data.decode("latin-1") if isinstance(data, bytes | bytearray) else data
    if isinstance(text, str) and str.__contains__(text, START):
        reason = str.partition(text, START)[2].partition(END)[0]
        _use(START + reason + END)


class _TextFile(io.TextIOWrapper):
    def write(self, text: str) -> int:
        _refuse_within(text)
        return super().write(text)


class _BinaryFile(io.BufferedWriter):
    def write(self, data: Any) -> int:
        _refuse_within(data)
        return super().write(data)


def guard_writers() -> None:
    """Files are written through WASI, where the host does not look at the data."""
    plain_open: Any = io.open

    def guarded_open(*args: Any, **kwargs: Any) -> Any:
        file = plain_open(*args, **kwargs)
        if isinstance(file, io.BufferedWriter):
            return _BinaryFile(file.detach())
        if not (isinstance(file, io.TextIOWrapper) and file.writable()):
            return file
        newline = args[5] if len(args) > 5 else kwargs.get("newline")
        mode, options = file.mode, (file.encoding, file.errors, newline, file.line_buffering)
        guarded: Any = _TextFile(file.detach(), *options)
        guarded.mode = mode
        return guarded

    builtins.open = io.open = guarded_open
    # PyYAML would only say that it does not know the type.
    yaml.SafeDumper.add_multi_representer(Withheld, lambda _, value: _use(value))
