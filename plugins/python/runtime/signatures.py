"""A function as the manifest lists it, and a call of it with the arguments that the host bound."""

import inspect
import re
from inspect import Parameter
from typing import Any

from . import msgpack
from .dunders import Function

# The host knows no keyword-only parameters, so they travel under this name.
KEYWORDS = "__keywords__"
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


DIRECTIVES = {
    r" *\.\. code-block:: \S+\n{1,2}": "",
    r"\.\. note::": "Note:",
    r"\.\. warning::": "Warning:",
    r"\.\. versionadded::": "New in version",
    r"\.\. versionchanged::": "Changed in version",
}


def _doc(function: Function) -> str:
    """As `sys.doc` shows it. Unlike Salt's Python, this one has removed the indentation."""
    doc = function.__doc__ if isinstance(function.__doc__, str) else ""
    doc = re.sub(r"\n(?!\n)", "\n    ", doc)
    for directive, plain in DIRECTIVES.items():
        doc = re.sub(directive, plain, doc)
    return doc


def _default(parameter: Parameter) -> bytes:
    """Not by `repr`, whose addresses differ between instances."""
    return msgpack.pack(parameter.default, lambda it: f"<{type(it).__name__}>")


def export(kind: str, name: str, function: Function, outputter: str | None) -> dict[str, Any]:
    entry: dict[str, Any] = {"kind": kind, "name": name, "params": [], "outputter": outputter}
    entry |= {"doc": _doc(function), "on_driver": kind == "proxy"}
    entry["template"] = getattr(function, "__template__", None)
    entry["pushes"] = getattr(function, "__pushes__", False)
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind in POSITIONAL:
            entry["params"].append({"name": parameter.name})
            if parameter.default is not Parameter.empty:
                entry["params"][-1]["default"] = msgpack.unpack(_default(parameter))
        elif parameter.kind is Parameter.VAR_POSITIONAL:
            entry["varargs"] = parameter.name
        else:
            is_open = parameter.kind is Parameter.VAR_KEYWORD
            entry["kwargs"] = parameter.name if is_open else KEYWORDS
    return entry


def apply(function: Function, bound: dict[str, Any]) -> Any:
    """An optional argument goes by keyword, which is where a decorator looks for `test`."""
    if not bound:
        return function()
    args, kwargs = [], {}
    parameters = inspect.signature(function).parameters.values()
    has_rest = any(it.kind is Parameter.VAR_POSITIONAL and bound[it.name] for it in parameters)
    for parameter in parameters:
        if parameter.kind in POSITIONAL:
            value = bound[parameter.name]
            # The function's own default, since a tuple or a sentinel does not survive the trip.
            is_default = parameter.default is not Parameter.empty and (
                msgpack.pack(value, id) == _default(parameter)
            )
            is_required = parameter.default is Parameter.empty
            if has_rest or is_required or parameter.kind is Parameter.POSITIONAL_ONLY:
                args.append(parameter.default if is_default else value)
            elif not is_default:
                kwargs[parameter.name] = value
        elif parameter.kind is Parameter.VAR_POSITIONAL:
            args += bound[parameter.name]
        elif parameter.kind is Parameter.VAR_KEYWORD:
            kwargs |= bound[parameter.name]
    named = {key: it for key, it in bound.get(KEYWORDS, {}).items() if not key.startswith("__")}
    return function(*args, **kwargs, **named)
