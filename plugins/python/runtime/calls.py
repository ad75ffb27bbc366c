"""The exports `describe` and `invoke`."""

import contextlib
import inspect
import logging
import types
from collections import OrderedDict
from typing import Any

from . import dry_run, errors, host, importer, msgpack, objects, signatures
from .dunders import CONTEXT, DUNDERS, Function
from .loader import Declined, Plugin, functions_of, plugin, unload

log = logging.getLogger(__name__)


def describe() -> dict[str, Any]:
    """There is no device yet, so a module with a `__virtual__` only says what it may be called."""
    this = plugin()
    for name in host.ask("utils"):
        # One that is broken is reported when it is used.
        with contextlib.suppress(Exception):
            importer.precompile(f"salt.loaded.ext.utils.{name}")
    enabled = this.members.get("__proxyenabled__", [])
    enabled = [enabled] if isinstance(enabled, str) else list(enabled)
    manifest: dict[str, Any] = {
        "name": this.name,
        "version": str(this.members.get("__version__", "python")),
        "doc": inspect.getdoc(this.module) or "",
        "driver": this.kind == "proxy",
        "unloads": this.kind != "proxy",
    }
    if this.kind == "proxy":
        if not {"init", "shutdown"} <= this.members.keys():
            # It may be a helper of the drivers beside it.
            return manifest | {"driver": False}
        _refuse_if_for_no_device(this)
        functions = functions_of(this.module) | {objects.OPERATE: objects.operate}
        for name in ("init", "shutdown"):
            functions.pop(name, None)
        names = sorted(_possible_names(this) & set(enabled))
        return manifest | {"proxytypes": names, "functions": _exports(this, functions)}
    if this.kind == "grains":
        # As in Salt, a proxy leaves out a grains module that does not name its type.
        one = [{"kind": "grains", "name": this.name}] if enabled else []
        return manifest | {"proxytypes": enabled, "functions": one}
    if "__virtual__" in this.members or "__init__" in this.members:
        return manifest | {"may_offer": sorted(_possible_names(this))}
    return manifest | {"functions": _exports(this, this.functions)}


def _refuse_if_for_no_device(this: Plugin) -> None:
    """A driver that lacks its library says so without looking at a device, and must claim none."""
    hidden = {name: this.members.pop(name) for name in DUNDERS}
    try:
        verdict = this.members["__virtual__"]()
    except Exception:
        return
    finally:
        this.members.update(hidden)
    verdict, reason = (*verdict, None)[:2] if isinstance(verdict, tuple) else (verdict, None)
    if not verdict:
        raise errors.Refused(f"__virtual__ returned False{f': {reason}' if reason else ''}")


def _possible_names(this: Plugin) -> set[str]:
    names = {this.name, *this.members.get("__virtual_aliases__", ())}
    if "__virtualname__" in this.members:
        return names | {str(this.members["__virtualname__"])}
    virtual = inspect.unwrap(this.members.get("__virtual__", len))
    if isinstance(virtual, types.FunctionType):
        code = virtual.__code__
        candidates = [*code.co_consts, *map(this.members.get, code.co_names)]
        names |= {it for it in candidates if isinstance(it, str) and it.isidentifier()}
    return names


def _exports(this: Plugin, functions: dict[str, Function]) -> list[dict[str, Any]]:
    outputters = this.members.get("__outputter__", {})
    return [
        signatures.export(this.kind, name, it, outputters.get(getattr(it, "__name__", "")))
        for name, it in functions.items()
    ]


def invoke(kind: str, name: str, packed: bytes) -> bytes:
    this = plugin()
    try:
        if kind == "offer":
            return msgpack.pack({"name": this.name, "functions": _exports(this, this.functions)})
        if kind == "grains":
            return msgpack.pack(_grains(this))
        if kind == "proxy":
            function = objects.operate if name == objects.OPERATE else bare(name)
            bound = msgpack.unpack(packed, objects.take_back)
            dry_run.check(name, function, bound)
            return msgpack.pack(signatures.apply(function, bound), objects.lend)
        # Salt reads the mappings of an SLS file as these, and some states insist on it.
        bound = msgpack.unpack(packed, OrderedDict if kind == "state" else None)
        return msgpack.pack(_run(this, name, bound))
    except Declined as declined:
        raise errors.Refused(str(declined), "unavailable") from None
    finally:
        CONTEXT.end_call()
        if this.kind != "proxy":
            unload()


def bare(name: str) -> Function:
    """A driver's function."""
    for full, function in plugin().functions.items():
        if full.partition(".")[2] == name:
            return function
    raise errors.Refused(f"'{plugin().name}.{name}' is not available.", "unavailable")


def _run(this: Plugin, name: str, bound: dict[str, Any]) -> Any:
    if name not in this.functions:
        raise errors.Refused(f"'{name}' is not available.", "unavailable")
    if this.kind != "state":
        dry_run.check(name, this.functions[name], bound)
        return signatures.apply(this.functions[name], bound)
    this.members["__env__"] = DUNDERS["__opts__"].get("saltenv") or "base"
    try:
        return signatures.apply(this.functions[name], bound)
    except Exception as error:
        raise errors.Refused(errors.trace(error), "exception") from None


def _grains(this: Plugin) -> dict[str, Any]:
    """All of the file's functions in one call. One that fails costs only its own grains."""
    grains: dict[str, Any] = {}
    with contextlib.suppress(Declined):
        for name, function in this.functions.items():
            wanted = inspect.signature(function).parameters
            given = {"proxy": DUNDERS["__proxy__"]} if "proxy" in wanted else {}
            if "grains" in wanted:
                given["grains"] = DUNDERS["__grains__"].value() | grains
            try:
                found = function(**given)
            except Exception as error:
                log.error("Failed to load grains from %s: %s", name, errors.in_brief(error))
                continue
            grains |= found if isinstance(found, dict) else {}
    return grains
