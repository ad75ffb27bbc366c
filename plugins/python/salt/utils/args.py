"""A function's arguments."""

import collections
import contextlib
import inspect
import shlex
from collections.abc import Callable
from typing import Any

from salt.exceptions import SaltInvocationError

from . import data, yaml

ArgSpec = collections.namedtuple("ArgSpec", "args varargs keywords defaults")


def clean_kwargs(**kwargs: Any) -> dict[str, Any]:
    """Without those that Salt adds, such as `__pub_jid`."""
    return {key: value for key, value in kwargs.items() if not key.startswith("__")}


def invalid_kwargs(invalid_kwargs: Any, raise_exc: bool = True) -> str:
    if isinstance(invalid_kwargs, dict):
        invalid_kwargs = [f"{key}={value}" for key, value in invalid_kwargs.items()]
    message = f"The following keyword arguments are not valid: {', '.join(invalid_kwargs)}"
    if raise_exc:
        raise SaltInvocationError(message)
    return message


def split_input(val: Any, mapper: Callable[[Any], Any] | None = None) -> list[Any]:
    items = val if isinstance(val, list) else [word.strip() for word in str(val).split(",")]
    return [mapper(item) if mapper else item for item in items]


def shlex_split(s: Any, **kwargs: Any) -> Any:
    return shlex.split(s, **kwargs) if isinstance(s, str) else s


def test_mode(**kwargs: Any) -> bool:
    return any(key.lower() == "test" and data.is_true(value) for key, value in kwargs.items())


def get_function_argspec(func: Callable[..., Any], is_class_method: bool = False) -> ArgSpec:
    spec = inspect.getfullargspec(inspect.unwrap(func))
    defaults = (*(spec.defaults or ()), *(spec.kwonlydefaults or {}).values())
    names = (spec.args + spec.kwonlyargs)[bool(is_class_method) :]
    return ArgSpec(names, spec.varargs, spec.varkw, defaults or None)


def yamlify_arg(arg: Any) -> Any:
    """A word of a command line as the value that it spells."""
    if not isinstance(arg, str) or not arg.strip() or "\n" in arg:
        return arg
    with contextlib.suppress(yaml.YAMLError):
        value = None if arg == "None" else yaml.safe_load(arg)
        if isinstance(value, dict | list):
            return value if arg[0] in "[{" else arg
        is_number = isinstance(value, int | float) and "_" not in arg and ":" not in arg
        if is_number or arg in ("None", "null", "~") or arg[0] in "'\"":
            return value
    return arg
