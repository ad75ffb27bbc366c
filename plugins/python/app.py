"""The component's exports. componentize-py imports this once, and keeps the memory that results."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from runtime import calls, driver, errors, msgpack, snapshot
from runtime.dunders import begin_call

P = ParamSpec("P")
T = TypeVar("T")


def exported(function: Callable[P, T]) -> Callable[P, T]:
    """An exception that left an export would be a trap, with no message."""

    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            begin_call()
            return function(*args, **kwargs)
        except BaseException as error:
            raise errors.for_host(error) from None
        finally:
            sys.stdout.flush()

    return guarded


class Functions:
    def describe(self) -> bytes:
        manifest: dict[str, Any]
        try:
            begin_call()
            manifest = calls.describe()
        except BaseException as error:
            manifest = {"error": errors.in_brief(error)}
        return msgpack.pack(manifest)

    @exported
    def invoke(self, kind: str, name: str, args: bytes) -> bytes:
        return calls.invoke(kind, name, args)


class Lifecycle:
    @exported
    def init(self, config: bytes) -> None:
        driver.init()

    def alive(self) -> bool | None:
        begin_call()
        return driver.alive()

    @exported
    def ping(self) -> bool:
        return driver.ping()

    @exported
    def grains(self) -> bytes:
        return msgpack.pack(driver.grains())

    @exported
    def shutdown(self) -> None:
        driver.shutdown()


snapshot.prepare()
