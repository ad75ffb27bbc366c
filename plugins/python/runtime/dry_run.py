"""Refuses `test=True` for a function that takes it among its `**kwargs` and never looks at it."""

import dis
import inspect
import types
from inspect import Parameter
from typing import Any

from . import errors
from .dunders import Function


def check(name: str, function: Function, bound: dict[str, Any]) -> None:
    # Reading a signature takes longer than the rest of a small call.
    if not any(type(it) is dict and "test" in it for it in bound.values()):
        return
    parameters = inspect.signature(function).parameters
    if "test" in parameters:
        return
    for rest in parameters.values():
        if rest.kind is not Parameter.VAR_KEYWORD or not bound[rest.name].get("test"):
            continue
        # A wrapper of ours hands every keyword on, so what counts is the function inside it.
        if not _may_see_test(getattr(function, "__reads_keywords__", function)):
            message = f"{name} never reads 'test', so it cannot make a dry run"
            raise errors.Refused(message, "invocation")


def _may_see_test(function: Function) -> bool:
    """True if it names `test`, or does more with its keywords than look others up by name."""
    if not isinstance(function, types.FunctionType):
        return True
    code = function.__code__
    rest = inspect.getargs(code).varkw
    if rest is None or rest in code.co_cellvars or "locals" in code.co_names or _names_test(code):
        return True
    steps = list(dis.get_instructions(code))
    for at, step in enumerate(steps):
        variables = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if "LOAD_FAST" in step.opname and rest in variables and not _is_lookup(steps, at):
            return True
    return False


def _names_test(constant: Any) -> bool:
    if isinstance(constant, types.CodeType):
        return _names_test(constant.co_consts)
    if isinstance(constant, tuple | frozenset):
        return any(map(_names_test, constant))
    return isinstance(constant, str) and constant == "test"


def _is_lookup(steps: list[dis.Instruction], at: int) -> bool:
    """Whether the mapping that is loaded here serves only `.get("a")`, `["a"]` or `"a" in`."""
    before, after = steps[at - 1], steps[at + 1]
    if after.opname == "CONTAINS_OP":
        return before.opname == "LOAD_CONST"
    if after.opname == "LOAD_ATTR" and after.argval in ("get", "pop"):
        return steps[at + 2].opname == "LOAD_CONST"
    return after.opname == "LOAD_CONST" and steps[at + 2].argrepr == "[]"
