"""The recordings of IOS XR, from its XML agent and from NETCONF."""

import re
from typing import Any, ClassVar
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from .recording import Recording, Refused
from .servers import Netconf, XmlAgent

NOT_IN_NAPALM = "NAPALM has no such getter for IOS XR and skips the case, which records no reply"


def letters(text: str) -> str:
    return re.sub("[^a-zA-Z0-9]", "", text)


class Iosxr(Recording):
    driver, handler = "iosxr", XmlAgent
    misses: ClassVar = {
        "test_get_firewall_policies/normal": NOT_IN_NAPALM,
        "test_get_network_instances/normal": NOT_IN_NAPALM,
        "test_get_optics/normal": NOT_IN_NAPALM,
        "test_ping/normal": NOT_IN_NAPALM,
        "test_get_bgp_config/mixed_with_without_groups": "its result lacks a group's prefix limit",
        "test_get_bgp_neighbors/normal": "its result has even the peers that are up as disabled",
        "test_traceroute/normal": "its result gives hop 3 the lost probe of hop 4",
    }

    def response(self, operations: str) -> str:
        """A file is named after the start of its request."""
        if command := re.fullmatch("<CLI><Exec>(.*)</Exec></CLI>", operations):
            output = escape(self.text(command[1]))
            return f"<Response><CLI><Exec>\n{output}</Exec></CLI></Response>"
        # Some recordings are the first block of a longer response.
        if operations.startswith("<GetNext "):
            return '<Response><ResultSummary ErrorCount="0"/></Response>'
        for path in self.folder.glob("*.txt"):
            if letters(operations).startswith(letters(path.stem)):
                return path.read_text()
        raise Refused("the request does not conform to the schema")

    def expected(self, text: str) -> Any:
        """NAPALM's tests take a whole response for the config, which its driver never gives."""
        expected = super().expected(text)
        if not self.folder.parent.name.startswith("test_get_config"):
            return expected
        envelope = r"(?s)\A<\?xml.*?<Configuration>\n|\s*</Configuration>.*"
        return {store: re.sub(envelope, "", config) for store, config in expected.items()}


class IosxrNetconf(Recording):
    driver, handler = "iosxr_netconf", Netconf
    misses: ClassVar = {
        "test_get_bgp_neighbors_detail/normal": "its result has 0 for the messages received",
    }

    def rpc(self, operation: ElementTree.Element) -> str:
        """A file is named after the models and trees of its request, and any datastore."""
        trees = operation.findall("{*}filter/*") or [operation]
        words = [tree.tag.rpartition("Cisco-IOS-XR-")[2] for tree in trees]
        words += [store.tag.rpartition("}")[2] for store in operation.findall("{*}source/*")]
        reply = self.file(" ".join(words), "xml", "unknown element")
        return re.sub(r"(?s)\A.*?<rpc-reply[^>]*>|</rpc-reply>\s*\Z", "", reply)
