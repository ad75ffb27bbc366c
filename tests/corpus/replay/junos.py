"""The recordings of Junos."""

import re
from typing import ClassVar
from xml.etree import ElementTree

from .recording import Recording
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


class Junos(Recording):
    driver, handler = "junos", Netconf
    misses: ClassVar = {
        "test_get_bgp_neighbors_detail/normal": "its result lacks options that the reply shows",
    }

    def rpc(self, operation: ElementTree.Element) -> str:
        name = operation.tag.rpartition("}")[2]
        if name in JUNOS_FACTS:
            return JUNOS_FACTS[name]
        request = name + operation.findtext("{*}instance", "")
        if name == "get-configuration":
            request = f"get config database {operation.get('database')} format "
            request += operation.get("format", "xml")
        return re.sub(r"^\s*<\?xml.*?\?>", "", self.file(request, "xml", "syntax error"))
