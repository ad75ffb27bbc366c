"""A proxy module's lifecycle, as `salt.metaproxy.proxy` drives it."""

import logging
from typing import Any

from . import errors, web
from .dunders import DUNDERS, TREES
from .loader import Declined, plugin
from .trees import Tree

log = logging.getLogger(__name__)


def _call(name: str, opts: Any = None) -> Any:
    """Some of Salt's own proxy modules leave out the `opts` that Salt passes."""
    function = plugin().members[name]
    code = getattr(function, "__wrapped__", function).__code__
    takes_opts = opts is not None and (code.co_argcount or "args" in code.co_varnames[:1])
    return function(opts) if takes_opts else function()


def init() -> None:
    this = plugin()
    proxytype = DUNDERS["__opts__"]["proxy"]["proxytype"]
    enabled = this.members.get("__proxyenabled__", ())
    if proxytype not in enabled and "*" not in enabled:
        raise errors.Refused(f"{this.name} does not have '{proxytype}' in __proxyenabled__")
    try:
        if this.functions:
            # Options of its own, since a module may keep them and change them.
            _call("init", Tree("opts"))
    except Declined as declined:
        raise errors.Refused(str(declined), "execution") from None
    except Exception as error:
        log.debug("%s", errors.trace(error))
        # The host is slow to try a refused login again, which keeps the account from being locked.
        code = "auth" if web.last.status in (401, 403) else "execution"
        cause = f" (the last request: {web.last.failure})" if web.last.failure else ""
        raise errors.Refused(errors.in_brief(error) + cause, code) from None


def alive() -> bool | None:
    try:
        return bool(_call("alive", TREES["opts"])) if "alive" in plugin().members else None
    except BaseException as error:
        log.warning("alive() failed: %s", errors.in_brief(error))
        return False


def ping() -> bool:
    if "ping" not in plugin().members:
        raise errors.Refused(f"the proxy module {plugin().name} has no ping()", "execution")
    return bool(_call("ping"))


def grains() -> Any:
    has_them = {"grains", "initialized"} <= plugin().members.keys() and _call("initialized")
    found = _call("grains") if has_them else {}
    return found if isinstance(found, dict) else {}


def shutdown() -> None:
    _call("shutdown", TREES["opts"])
