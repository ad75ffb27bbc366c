"""The recordings of IOS and NX-OS."""

import time
from typing import Any

from .recording import Recording
from .servers import JsonRpc, Terminal

# NAPALM's tests of NX-OS stop the clock here.
FROZEN_CLOCK = 1_500_000_000


class Ios(Recording):
    driver, handler = "ios", Terminal


class NxosSsh(Recording):
    driver, handler = "nxos_ssh", Terminal


class Nxos(Recording):
    driver, handler, text_suffix = "nxos", JsonRpc, "json"

    def allow_for_clock(self, getter: str, found: Any, expected: Any, start: float) -> None:
        """Accepts a flap time that is right for some moment of the call."""
        if getter != "get_interfaces":
            return
        for name, interface in found.items():
            frozen = expected.get(name, {}).get("last_flapped", -1)
            if start <= interface["last_flapped"] + FROZEN_CLOCK - frozen <= time.time():
                interface["last_flapped"] = frozen
