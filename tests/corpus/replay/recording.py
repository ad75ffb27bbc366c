"""One of NAPALM's recorded cases, as the answers of a device."""

import json
import re
import socketserver
from pathlib import Path
from typing import Any, ClassVar
from xml.etree import ElementTree


class Refused(Exception):
    """The device's answer to what it does not know."""


class Recording:
    """Answers from the files of whichever case `folder` is set to. Each driver has a subclass."""

    driver: ClassVar[str]
    handler: ClassVar[type[socketserver.BaseRequestHandler]]
    text_suffix: ClassVar[str] = "txt"
    # The cases that cannot match, as "test_NAME/CASE", with the reason. They count as misses.
    misses: ClassVar[dict[str, str]] = {}

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def file(self, request: str, suffix: str, refusal: str) -> str:
        """File names spell a request with any punctuation between its words."""
        wanted = re.findall("[a-zA-Z0-9]+", request)
        for path in self.folder.glob(f"*.{suffix}"):
            if re.findall("[a-zA-Z0-9]+", path.stem) == wanted:
                return path.read_text()
        raise Refused(refusal)

    def text(self, command: str) -> str:
        return self.file(command, self.text_suffix, "% Invalid input detected at '^' marker.")

    def json(self, command: str) -> Any:
        # The driver's keepalive may ask this during any case.
        if command == "show hostname" and not (self.folder / "show_hostname.json").exists():
            return {"hostname": "replay"}
        body = json.loads(self.file(command, "json", "Invalid command") or "null")
        if body and "exception" in body:
            raise Refused(body["kwargs"]["message"])
        return body

    def rpc(self, operation: ElementTree.Element) -> str:
        raise Refused("syntax error")

    def response(self, operations: str) -> str:
        """What the XML agent of IOS XR answers."""
        raise Refused("syntax error")

    def expected(self, text: str) -> Any:
        """The result that a case's file asks for."""
        return json.loads(text)

    def allow_for_clock(self, getter: str, found: Any, expected: Any, start: float) -> None:
        """Adjusts `found` where NAPALM's tests stop the clock. The call began at `start`."""
