"""For modules of napalm devices. The bundled driver holds the connection, so they get none."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from runtime import dunders

from salt.exceptions import SaltInvocationError


def is_proxy(opts: Mapping[str, Any]) -> bool:
    return bool(opts.get("proxy", {}).get("proxytype") == "napalm")


def is_minion(opts: Mapping[str, Any]) -> bool:
    return False


def not_always_alive(opts: Mapping[str, Any]) -> bool:
    """Whatever the settings say, it is never the module that opens and closes the connection."""
    return False


def virtual(opts: Mapping[str, Any], virtualname: str, filename: str) -> str | tuple[bool, str]:
    return virtualname if is_proxy(opts) else (False, "the proxytype is not napalm")


def call(napalm_device: object, method: str, *args: Any, **kwargs: Any) -> Any:
    # Not through `__salt__`, where the caller's own `napalm.call` would come first.
    return dunders.call("proxy", "napalm.call", method, *args, **kwargs)


def proxy_napalm_wrap(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        # In Salt it comes with the address of another device, which this one must not stand in for.
        if kwargs.get("force_reconnect"):
            raise SaltInvocationError("proxyhost does not support 'force_reconnect'")
        function.__globals__["napalm_device"] = None
        return function(*args, **kwargs)

    vars(wrapper)["__reads_keywords__"] = function
    return wrapper


def default_ret(name: str) -> dict[str, Any]:
    return {"name": name, "changes": {}, "result": False, "comment": ""}
