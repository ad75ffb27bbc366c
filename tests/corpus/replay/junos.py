"""The recordings of Junos."""

import contextlib
import re
from typing import ClassVar
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from .recording import Recording, Refused
from .servers import Netconf

# NAPALM's tests have no recordings of these: they replace PyEZ's facts with constants.
JUNOS_FACTS = {
    "get-software-information": "<software-information><host-name>vsrx</host-name>"
    "<product-model>firefly-perimeter</product-model><package-information><name>junos</name>"
    "<comment>JUNOS Software Release [12.1X47-D20.7]</comment></package-information>"
    "</software-information>",
    "get-chassis-inventory": "<chassis-inventory><chassis><serial-number>beb914a9cca3"
    "</serial-number></chassis></chassis-inventory>",
    "get-system-uptime-information": "<system-uptime-information><uptime-information>"
    '<up-time junos:seconds="4380">1:13</up-time></uptime-information></system-uptime-information>',
}


def local_name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


class Junos(Recording):
    driver, handler = "junos", Netconf
    misses: ClassVar = {
        "test_get_bgp_neighbors_detail/normal": "its result lacks options that the reply shows",
        "test_get_ntp_stats/normal": "its result lacks 31 of the 96 associations in the reply",
    }

    def rpc(self, operation: ElementTree.Element) -> str:
        name = local_name(operation)
        if name in JUNOS_FACTS:
            return JUNOS_FACTS[name]
        if name == "command" and operation.get("format") == "text":
            return f"<output>{escape(self.text(operation.text or ''))}</output>"
        if name == "command":
            return self.xml(f"command {operation.text} command")
        if name != "get-configuration":
            return self.xml(name + operation.findtext("{*}instance", ""))
        if len(operation):
            return self.config([local_name(step) for step in operation[0].iter()])
        database, form = operation.get("database"), operation.get("format", "xml")
        return self.xml(f"get config database {database} format {form}")

    def config(self, path: list[str]) -> str:
        """A file is named after the tags of a filter. NAPALM's filter may be one step off ours."""
        for steps in (path, [*path, "test"], path[:-1]):
            with contextlib.suppress(Refused):
                return self.xml(" ".join(steps + steps[-2::-1]))
        raise Refused("syntax error")

    def xml(self, request: str) -> str:
        return re.sub(r"^\s*<\?xml.*?\?>", "", self.file(request, "xml", "syntax error"))
