"""What stands for a value that the host withholds. It can be carried, and any use fails the job."""

import contextlib
import re
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NoReturn

# As in host/base/types/src/withheld.rs. The reason lies between them.
START, END = "<proxyhost_withheld: ", ">"
# As in host/core/src/config/secrets/view.rs.
MAP_END = f" (the whole map){END}"
# The host does not send this to a device.
MASK = "<redacted>"
USES = (
    "add bool buffer bytes contains delitem eq float format fspath ge getitem gt hash index int "
    "iter le len lt mod mul ne radd reversed rmul setitem str"
)
# Each value has a class of its own, named by its number. Python cuts a name at 50 characters.
CLASS_NAME = "withheld value #"
NAMED_CLASS = re.compile(rf"{CLASS_NAME}(\d+)")
# One of the ids in `sys.monitoring` that are not reserved for debuggers and profilers.
MONITOR = 4

monitoring: Any = vars(sys)["monitoring"]
_is_logging = False
_by_number: list["Withheld"] = []
_by_text: dict[str, "Withheld"] = {}


class Used(BaseException):
    """Not an `Exception`, so that a module's handlers and retry loops let it pass.

    The host has been told as well, so catching it does not save the job.
    """


class Withheld:
    """It passes `isinstance` for a `str` or a `dict`, so that a test of its type cannot skip it.

    It is neither, since C code would then read it unnoticed, as in `secret in config`.
    """

    __slots__ = ()
    _placeholder: ClassVar[str]

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":
            return dict if self._placeholder.endswith(MAP_END) else str
        return object.__getattribute__(self, name) if name.startswith("_") else use(self)

    def __repr__(self) -> str:
        """A map that holds it may be printed for the log. The host will not send this text."""
        return repr(self._placeholder)

    def __copy__(self) -> "Withheld":
        return self

    def __deepcopy__(self, memo: object) -> "Withheld":
        return self

    def __reduce_ex__(self, protocol: object) -> Any:
        return revive, (self._placeholder,)


def placeholder(value: Withheld) -> str:
    """The text by which the host knows it."""
    return value._placeholder


def use(value: Withheld) -> NoReturn:
    refuse(placeholder(value))


def refuse(text: str) -> NoReturn:
    """Fails the job for the use of this placeholder."""
    from . import host

    host.ask("use", text)
    raise Used(text.removeprefix(START).removesuffix(END))


def _refusing(name: str) -> Callable[..., Any]:
    def method(self: Withheld, *args: Any) -> Any:
        if _is_logging and name in ("str", "format"):
            return MASK
        use(self)

    return method


for _name in USES.split():
    setattr(Withheld, f"__{_name}__", _refusing(_name))


def revive(text: str) -> str | Withheld:
    """Text from the host, as a module gets it."""
    is_placeholder = text.startswith(START) and text.find(END) == len(text) - 1
    if not is_placeholder:
        return text
    if text not in _by_text:
        members = {"__slots__": (), "_placeholder": text}
        own_class = type(f"{CLASS_NAME}{len(_by_number)}", (Withheld,), members)
        _by_text[text] = own_class()
        _by_number.append(_by_text[text])
    return _by_text[text]


def _on_raise(code: object, offset: int, error: BaseException) -> None:
    """C code that wants a real `str` calls no method of the value. It only names the class."""
    if type(error) is not TypeError or not error.args or type(error.args[0]) is not str:
        return
    named = NAMED_CLASS.search(error.args[0])
    if named and int(named[1]) < len(_by_number):
        use(_by_number[int(named[1])])


def _on_call(code: object, offset: int, function: object, first: object) -> None:
    if (function is bytes or function is bytearray) and isinstance(first, Withheld):
        use(first)


def watch() -> None:
    """Turns a `TypeError` about a withheld value into a use of it, before any handler sees it."""
    monitoring.use_tool_id(MONITOR, __name__)
    monitoring.register_callback(MONITOR, monitoring.events.RAISE, _on_raise)
    monitoring.register_callback(MONITOR, monitoring.events.CALL, _on_call)
    monitoring.set_events(MONITOR, monitoring.events.RAISE)


def watch_encoding(code: types.CodeType) -> None:
    """The error of `bytes(secret, "utf-8")` names no class, so code that may do that is watched."""
    if "bytes" in code.co_names or "bytearray" in code.co_names:
        monitoring.set_local_events(MONITOR, code, monitoring.events.CALL)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            watch_encoding(constant)


@contextlib.contextmanager
def logging() -> Iterator[None]:
    """Whether a job fails must not depend on the log's level."""
    global _is_logging
    was_logging, _is_logging = _is_logging, True
    try:
        yield
    finally:
        _is_logging = was_logging
