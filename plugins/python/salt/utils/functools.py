"""Other names for a function."""

import functools
from collections.abc import Callable
from typing import Any


def alias_function(fun: Callable[..., Any], name: str, doc: str | None = None) -> Any:
    @functools.wraps(fun)
    def alias(*args: Any, **kwargs: Any) -> Any:
        return fun(*args, **kwargs)

    alias.__name__ = name
    alias.__doc__ = doc or f"\nThis function is an alias of ``{fun.__name__}``.\n{fun.__doc__}"
    return alias
