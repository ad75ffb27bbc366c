"""Finds modules where there is no file system: in the runtime's archive, or through the host."""

import ast
import importlib.util
import linecache
import marshal
import sys
import types
import zlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from . import host, limits, withheld
from .dunders import DUNDERS
from .errors import Refused

# By name: whether it is a package, and its compressed code.
ARCHIVE: dict[str, tuple[bool, bytes]] = {}
FOLDERS = ("proxy", "modules", "states", "grains", "utils")
# Packages that only hold a site's files.
EMPTY = {"salt.loaded", "salt.loaded.ext"} | {
    f"{parent}.{folder}" for parent in ("salt", "salt.loaded.ext") for folder in FOLDERS
}

# The modules that came from the host since the last `forget`.
_from_host: list[str] = []
# A site's files do not change while an instance lives, so each is fetched once.
_site_specs: dict[str, ModuleSpec] = {}


class Loader:
    def __init__(self, name: str, found: dict[str, Any]) -> None:
        self.name, self.found = name, found
        self._watched: types.CodeType | None = None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def get_source(self, name: str) -> str | None:
        """For tracebacks. It is fetched again, so that no instance holds it."""
        source = host.ask("source", self.name) if "file" in self.found else None
        return importlib.util.decode_source(source) if source else None

    def code(self) -> types.CodeType | None:
        if packed := self.found.pop("code", None):
            code: types.CodeType = marshal.loads(packed)
            return code
        if "file" not in self.found:
            return None
        file = self.found["file"]
        tree = ast.parse(host.ask("source", self.name), file)
        if self.found["site"]:
            limits.check(tree, file)
        code = compile(tree, file, "exec", dont_inherit=True)
        host.ask("keep", self.name, marshal.dumps(code))
        return code

    def exec_module(self, module: types.ModuleType) -> None:
        if self.name not in ARCHIVE and self.name not in EMPTY:
            _from_host.append(self.name)
        if code := self._watched or self.code():
            module.__file__ = code.co_filename
            if code is not self._watched:
                linecache.lazycache(code.co_filename, vars(module))
                withheld.watch_encoding(code)
            self._watched = code
            exec(code, vars(module))
        if self.found.get("site"):
            vars(module).update(DUNDERS)


class Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name in limits.MODULES:
            raise ModuleNotFoundError(f"{name} {limits.MODULES[name]}", name=name)
        if name in _site_specs:
            return _site_specs[name]
        found: dict[str, Any] | None
        if name in ARCHIVE:
            found = {"package": ARCHIVE[name][0], "code": zlib.decompress(ARCHIVE[name][1])}
        elif name in EMPTY:
            found = {"package": True}
        elif name.partition(".")[0] in sys.stdlib_module_names:
            return None
        else:
            try:
                found = host.ask("find", name)
            except Refused as refusal:
                raise ModuleNotFoundError(str(refusal), name=name) from None
        if found is None:
            return None
        loader: Any = Loader(name, found)
        spec = ModuleSpec(name, loader, is_package=found["package"])
        if found.get("site"):
            _site_specs[name] = spec
        return spec

    def invalidate_caches(self) -> None:
        pass


def take_over() -> None:
    """Not as the runtime is built, since componentize-py still imports from files after that."""
    for name in limits.MODULES:
        sys.modules.pop(name, None)
    finder: Any = Finder()
    sys.meta_path[sys.meta_path.index(PathFinder)] = finder


def load(name: str) -> types.ModuleType:
    """As `importlib.import_module`, which takes longer than most jobs when a file is run again."""
    spec = _site_specs.get(name)
    if spec is None or spec.loader is None:
        return importlib.import_module(name)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    parent, _, own = name.rpartition(".")
    setattr(sys.modules[parent], own, module)
    return module


def forget() -> None:
    """Whatever came from the host is run afresh when it is next imported."""
    while _from_host:
        name = _from_host.pop()
        module = sys.modules.pop(name, None)
        parent, _, own = name.rpartition(".")
        members = getattr(sys.modules.get(parent), "__dict__", {})
        if own in members and members[own] is module:
            del members[own]


def precompile(name: str) -> None:
    """Has the host keep a module's code, without running it."""
    if found := host.ask("find", name):
        Loader(name, found).code()
