"""The globals that Salt's loader gives each module."""

import functools
import importlib
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from componentize_py_types import Err
from wit_world.imports import salt as wit

from . import errors, host, msgpack, objects
from .trees import Context, Tree

Function = Callable[..., Any]


def call(kind: str, name: str, /, *args: Any, **kwargs: Any) -> Any:
    def handle(value: Any) -> Any:
        return value._handle if isinstance(value, objects.StandIn) else msgpack.refuse(value)

    def revive(found: dict[Any, Any]) -> Any:
        return objects.StandIn(found, call) if objects.OPERATE in found else found

    # A module previews a change by setting this before it calls another.
    how = f"dry {kind}" if TREES["opts"].has_set("test") else kind
    try:
        packed = wit.call(how, name, msgpack.pack(args, handle), msgpack.pack(kwargs, handle))
    except Err as failure:
        raise errors.from_host(failure) from None
    return msgpack.unpack(packed, revive if kind == "proxy" else None)


class Functions(Mapping[str, Function]):
    """The module's own functions are called in place, and all others through the host."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.own: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        if name in self.own:
            return self.own[name]
        if not isinstance(name, str) or not host.ask("has", self.kind, name):
            raise KeyError(name)
        function = functools.partial(call, self.kind, name)
        vars(function)["__name__"] = name.rpartition(".")[2]
        return function

    def __getattr__(self, module: str) -> Any:
        """`__salt__.grains.get`."""
        prefix = f"{module}."
        names = [] if module.startswith("_") else [it for it in self if it.startswith(prefix)]
        if not names:
            raise AttributeError(module)
        return types.SimpleNamespace(**{it.removeprefix(prefix): self[it] for it in names})

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({*self.own, *host.ask("functions", self.kind)}))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True


class Utils(Mapping[str, Function]):
    """The site's `_utils`, and then `salt.utils`."""

    def __init__(self) -> None:
        self._found: dict[str, Function] = {}
        self._tried: set[str] = set()

    def forget(self) -> None:
        self._found, self._tried = {}, set()

    def _load(self, wanted: str | None) -> None:
        from . import loader

        files = host.ask("utils")
        # Any other file may have that name as its `__virtualname__`.
        for name in sorted(files, key=lambda name: name != wanted):
            if any(key.startswith(f"{wanted}.") for key in self._found):
                return
            if name in self._tried:
                continue
            self._tried.add(name)
            try:
                module = importlib.import_module(f"salt.loaded.ext.utils.{name}")
                self._found |= loader.offered(module, name)
            except Exception as error:
                if name == wanted and not isinstance(error, loader.Declined):
                    self._tried.remove(name)
                    raise

    def __getitem__(self, name: str) -> Function:
        module, _, function = name.partition(".")
        if name not in self._found:
            self._load(module)
        if name in self._found:
            return self._found[name]
        try:
            found: Function = getattr(importlib.import_module(f"salt.utils.{module}"), function)
        except (ImportError, AttributeError):
            raise KeyError(name) from None
        return found

    def __iter__(self) -> Iterator[str]:
        self._load(None)
        return iter(self._found)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True


TREES = {name: Tree(name) for name in ("opts", "pillar", "grains")}
KINDS = {kind: Functions(kind) for kind in ("module", "proxy", "state", "returner")}
CONTEXT = Context()
UTILS = Utils()
DUNDERS: dict[str, Any] = {
    "__opts__": TREES["opts"],
    "__pillar__": TREES["pillar"],
    "__grains__": TREES["grains"],
    "__context__": CONTEXT,
    "__salt__": KINDS["module"],
    "__proxy__": KINDS["proxy"],
    "__states__": KINDS["state"],
    "__ret__": KINDS["returner"],
    "__utils__": UTILS,
}


def begin_call() -> None:
    """Pillar may have been refreshed since the last call."""
    for tree in TREES.values():
        tree.forget()
