"""JSON, with text left as Unicode."""

import contextlib
import functools
import json
import re
from typing import Any

load, loads = json.load, json.loads
dump = functools.partial(json.dump, ensure_ascii=False)
dumps = functools.partial(json.dumps, ensure_ascii=False)


def find_json(s: str) -> Any:
    """The first object or array in some text."""
    for start in re.finditer(r"[\[{]", s):
        with contextlib.suppress(ValueError):
            return json.JSONDecoder().raw_decode(s, start.start())[0]
    raise ValueError("there is no JSON in the text")
