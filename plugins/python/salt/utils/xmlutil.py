"""An XML element as dictionaries. A tag that repeats becomes a list."""

from typing import Any
from xml.etree.ElementTree import Element


def _local(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def to_dict(xmltree: Element, attr: bool = False) -> Any:
    found: dict[str, Any] = dict(xmltree.attrib) if attr else {}
    if len(xmltree) == 0:
        if attr and not found:
            return xmltree.text
        return found | {_local(xmltree): xmltree.text} if xmltree.text or not attr else found
    for child in xmltree:
        name = _local(child)
        if name not in found:
            found[name] = to_dict(child, attr) if attr or len(child) else child.text
        else:
            earlier = found[name] if isinstance(found[name], list) else [found[name]]
            earlier.append(to_dict(child, attr))
            found[name] = earlier
    return found
