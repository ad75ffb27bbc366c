"""Exceptions as the host's errors, and back. The host puts Salt's wording around each."""

import re
import sys
import traceback
from typing import Any, cast

from componentize_py_types import Err
from salt.exceptions import CommandExecutionError, SaltInvocationError
from wit_world.imports.types import Error

from .withheld import Used

HEADING = "Traceback (most recent call last):\n"
LAST_EXCEPTION = re.compile(r"(?s)(?: [^\n]*\n)*(?:([\w.]+)\.)?(\w+)(?:: (.*?))?\n?")


class Refused(CommandExecutionError):
    """A failure that has a code of the host's, such as `denied`."""

    def __init__(self, message: str, code: str = "denied") -> None:
        super().__init__(message)
        self.code = code


class RemoteTraceback(Exception):
    """The cause of an exception that another module raised."""


def trace(error: BaseException) -> str:
    """The traceback, from the first frame that is not the runtime's."""
    frame = error.__traceback__
    while frame and frame.tb_frame.f_globals["__name__"].split(".")[0] in ("app", "runtime"):
        frame = frame.tb_next
    return "".join(traceback.format_exception(type(error), error, frame))


def in_brief(error: BaseException) -> str:
    """One line, with the last place in a site's own files."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.msg}"
    frames = traceback.extract_tb(error.__traceback__)
    places = [it for it in frames if not it.filename.startswith(("<", "/0/", "/1/", "/python/"))]
    where = f"{places[-1].filename}, line {places[-1].lineno}: " if places else ""
    plain = isinstance(error, Refused | ImportError)
    return f"{where}{'' if plain else type(error).__name__ + ': '}{error}"


def for_host(error: BaseException) -> Any:
    if isinstance(error, Refused):
        code, message = error.code, str(error)
    elif isinstance(error, Used):
        code, message = "withheld", str(error)
    elif isinstance(error, CommandExecutionError):
        code, message = "execution", str(error)
    elif isinstance(error, SaltInvocationError):
        code, message = "invocation", str(error)
    elif isinstance(error, TypeError):
        code, message = "arguments", str(error)
    else:
        code, message = "exception", trace(error)
    return Err(Error(code, message.encode(errors="backslashreplace").decode()))


def from_host(failure: Any) -> BaseException:
    code, message = failure.value.code, failure.value.message
    if code == "exception":
        return _revive(message)
    known: dict[str, type[BaseException]] = {
        "withheld": Used,
        "execution": CommandExecutionError,
        "invocation": SaltInvocationError,
        "arguments": TypeError,
    }
    return known[code](message) if code in known else Refused(message, code)


def _revive(text: str) -> Exception:
    """The exception that ends a traceback, if its class is known here, so that `except` works."""
    found = LAST_EXCEPTION.fullmatch(text.rpartition(HEADING)[2]) if HEADING in text else None
    if not found:
        return RuntimeError(text)
    module, name, message = found.groups("")
    kind = getattr(sys.modules.get(module or "builtins"), name, None)
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        kind = type(name, (Exception,), {"__module__": module or "builtins"})
    error: Exception = cast(Any, kind).__new__(kind)
    error.args = (message[1:-1] if kind is KeyError and message[:1] == "'" else message,)
    vars(error).update(message=message, strerror=message)
    error.__cause__ = RemoteTraceback(f"in the function that was called\n{text}")
    return error
