"""Decorators for a module's functions."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def depends(*dependencies: Any, fallback_function: Function | None = None, **_: Any) -> Any:
    """Leaves a function out unless each dependency, a flag or the name of a module, is there."""

    def decorate(function: Function) -> Function | None:
        names = inspect.unwrap(function).__globals__
        met = all(it in names if isinstance(it, str) else it for it in dependencies)
        return function if met else fallback_function

    return decorate


def memoize(func: Function) -> Function:
    results: dict[str, Any] = {}

    @functools.wraps(func)
    def remembered(*args: Any, **kwargs: Any) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in results:
            results[key] = func(*args, **kwargs)
        return results[key]

    return remembered


def identical_signature_wrapper(original_function: Function, wrapped_function: Function) -> Any:
    @functools.wraps(original_function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return wrapped_function(*args, **kwargs)

    return wrapper
