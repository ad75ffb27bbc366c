"""Salt's rules for what a module offers: `LazyLoader._load_module`."""

import functools
import logging
import types
from typing import Any

from . import errors, host, importer
from .dunders import CONTEXT, DUNDERS, KINDS, UTILS, Function

KIND_OF_FORM = {"proxy": "proxy", "modules": "module", "states": "state", "grains": "grains"}
CALLABLES = (types.FunctionType, functools.partial)


class Declined(Exception):
    """The module is not for this device. The message is worded as by Salt."""


def functions_of(module: types.ModuleType) -> dict[str, Function]:
    """By their bare names."""
    members = vars(module)
    aliases = members.get("__func_alias__", {})
    found: dict[str, Function] = {}
    for name in members.get("__load__") or members.get("__all__") or sorted(members):
        function = members.get(name)
        if name.startswith("_") or not isinstance(function, CALLABLES):
            continue
        is_imported = not str(function.__module__).startswith("salt.loaded.")
        if isinstance(function, functools.partial) or not is_imported:
            found[aliases.get(name, name)] = function
    return found


def _refusal(members: dict[str, Any], stem: str, reason: Any) -> str:
    name = members.get("__virtualname__", stem)
    return f"'{name}' __virtual__ returned False{f': {reason}' if reason else ''}"


def names_of(module: types.ModuleType, stem: str) -> list[str]:
    """What the module is called on this device."""
    members = vars(module)
    if isinstance(members.get("__init__"), types.FunctionType):
        members["__init__"](DUNDERS["__opts__"])
    if "__virtual__" in members:
        try:
            verdict = members["__virtual__"]()
        except Exception as error:
            # This is no verdict, so the host must not let a built-in stand in for the module.
            why = _refusal(members, stem, f"it raised an exception: {errors.in_brief(error)}")
            raise errors.Refused(why, "execution") from None
        verdict, reason = (*verdict, None)[:2] if isinstance(verdict, tuple) else (verdict, None)
        if not verdict:
            raise Declined(_refusal(members, stem, reason))
        if verdict != stem:
            stem = members.get("__virtualname__", stem if verdict is True else verdict)
    return [str(stem), *members.get("__virtual_aliases__", ())]


def offered(module: types.ModuleType, stem: str) -> dict[str, Function]:
    names = names_of(module, stem)
    # Only now, since `__virtual__` may have added some.
    functions = functions_of(module)
    return {f"{name}.{bare}": it for name in names for bare, it in functions.items()}


@functools.cache
def _boot() -> dict[str, Any]:
    importer.take_over()
    boot: dict[str, Any] = host.ask("boot")
    return boot


class Plugin:
    """The file that this instance is for."""

    def __init__(self) -> None:
        boot = _boot()
        if logging.root.level != host.LEVELS[boot["log_level"]]:
            logging.root.setLevel(host.LEVELS[boot["log_level"]])
        self.name: str = boot["name"]
        self.module = importer.load(boot["module"])
        self.members: dict[str, Any] = vars(self.module)
        is_driver = {"init", "shutdown", "__proxyenabled__"} <= self.members.keys()
        self.kind = KIND_OF_FORM[boot["form"] or ("proxy" if is_driver else "modules")]
        CONTEXT.is_kept = self.kind != "proxy"

    @functools.cached_property
    def functions(self) -> dict[str, Function]:
        """By their full names. This needs a device."""
        found = offered(self.module, self.name)
        if self.kind in KINDS:
            # A function with a template must be called through the host, which renders it.
            plain = {name: it for name, it in found.items() if not hasattr(it, "__template__")}
            KINDS[self.kind].own = plain
        return found


@functools.cache
def plugin() -> Plugin:
    return Plugin()


def unload() -> None:
    """Leaves nothing of the site's files behind, since this instance may serve another call."""
    importer.forget()
    plugin.cache_clear()
    for functions in KINDS.values():
        functions.own = {}
    CONTEXT.forget()
    UTILS.forget()
