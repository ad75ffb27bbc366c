"""What the runtime asks of the host, beyond what any plugin can. The `wasm` crate answers."""

import logging
from typing import Any

from componentize_py_types import Err
from wit_world.imports import salt as wit
from wit_world.imports import system

from . import errors, msgpack, withheld

NO_KEYWORDS = msgpack.pack(None)
LEVELS = {"trace": 5, "debug": 10, "info": 20, "warning": 30, "error": 40}


def ask(question: str, *args: Any) -> Any:
    try:
        return msgpack.unpack(wit.call("python", question, msgpack.pack(args), NO_KEYWORDS))
    except Err as failure:
        raise errors.from_host(failure) from None


class ToHost(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        reached = [name for name, number in LEVELS.items() if number <= record.levelno]
        try:
            with withheld.logging():
                text = self.format(record)
        except Exception as error:
            text = f"{record.msg!r} cannot be formatted: {error}"
        level = reached[-1] if reached else "trace"
        system.log(level, text.encode(errors="backslashreplace").decode())


def set_up_logging() -> None:
    """With the levels that Salt adds."""

    def add(name: str, number: int) -> None:
        def log(self: logging.Logger, message: object, *args: object, **options: Any) -> None:
            self.log(number, message, *args, **options)

        logging.addLevelName(number, name.upper())
        setattr(logging, name.upper(), number)
        setattr(logging.Logger, name, log)

    for name, number in [("garbage", 1), ("trace", 5), ("profile", 15)]:
        add(name, number)
    plain = logging.Logger._log

    def lenient(*args: Any, exc_info_on_loglevel: int | None = None, **options: Any) -> None:
        if exc_info_on_loglevel and logging.root.isEnabledFor(exc_info_on_loglevel):
            options["exc_info"] = True
        options.pop("once", None)
        plain(*args, **options)

    logging.Logger._log = lenient  # type: ignore[method-assign]
    logging.root.addHandler(ToHost())
