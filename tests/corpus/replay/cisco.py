"""The recordings of IOS and NX-OS."""

import time
from typing import Any, ClassVar

from .recording import Recording
from .servers import JsonRpc, Terminal

# NAPALM's tests of NX-OS stop the clock here.
FROZEN_CLOCK = 1_500_000_000


class Ios(Recording):
    driver, handler = "ios", Terminal
    misses: ClassVar = {
        "test_get_bgp_config/mixed_with_without_groups": "its result has 0 for a limit of 500",
        "test_get_interfaces_counters/no_canonical_for_mgmt": "its result has 6 for 416 multicasts",
        "test_get_optics/vss_setup": "its result has the power sent as the power received",
    }


class NxosSsh(Recording):
    driver, handler = "nxos_ssh", Terminal
    misses: ClassVar = {
        "test_get_bgp_neighbors/multiple_vrfs_ipv6": "its result lacks three IPv4 peers of one VRF",
    }


class Nxos(Recording):
    driver, handler, text_suffix = "nxos", JsonRpc, "json"
    misses: ClassVar = {
        "test_get_environment/pre_7.0": "its result has a fault for each fan and sensor that is ok",
    }

    def text(self, command: str) -> str:
        # NAPALM's stand-in takes these without a recording.
        if command.startswith(("checkpoint file ", "delete ")):
            return ""
        return super().text(command)

    def expected(self, text: str) -> Any:
        """A checkpoint is kept as plain text."""
        if self.folder.parent.name == "test_get_checkpoint_file":
            return text
        return super().expected(text)

    def allow_for_clock(self, getter: str, found: Any, expected: Any, start: float) -> None:
        """Accepts a flap time that is right for some moment of the call."""
        if getter != "get_interfaces":
            return
        for name, interface in found.items():
            frozen = expected.get(name, {}).get("last_flapped", -1)
            if start <= interface["last_flapped"] + FROZEN_CLOCK - frozen <= time.time():
                interface["last_flapped"] = frozen
