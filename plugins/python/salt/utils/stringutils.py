"""Text and bytes."""

import contextlib
import difflib
import fnmatch
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
Encodings = str | Sequence[str] | None


def _first_that_works(convert: Callable[[str], T], encoding: Encodings) -> T:
    *earlier, final = [encoding] if isinstance(encoding, str) else encoding or ["utf-8"]
    for name in earlier:
        with contextlib.suppress(UnicodeError):
            return convert(name)
    return convert(final)


def _require_text(s: object) -> None:
    if not isinstance(s, str | bytes | bytearray):
        raise TypeError(f"expected str, bytes, or bytearray not {type(s)}")


def to_bytes(s: Any, encoding: Encodings = None, errors: str = "strict") -> bytes:
    _require_text(s)
    if isinstance(s, str):
        return _first_that_works(lambda name: s.encode(name, errors), encoding)
    return bytes(s)


def to_str(
    s: Any, encoding: Encodings = None, errors: str = "strict", normalize: bool = False
) -> str:
    _require_text(s)
    text = s if isinstance(s, str) else _first_that_works(lambda it: str(s, it, errors), encoding)
    return unicodedata.normalize("NFC", text) if normalize else text


to_unicode = to_str


def to_num(text: Any) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text


def to_none(text: Any) -> Any:
    return text if str(text).strip() else None


def is_quoted(value: Any) -> str:
    quote = value[:1] if isinstance(value, str) else ""
    return quote if quote in ("'", '"') and value.endswith(quote) else ""


def dequote(value: Any) -> Any:
    return value[1:-1] if is_quoted(value) else value


def is_hex(value: Any) -> bool:
    with contextlib.suppress(TypeError, ValueError):
        return int(value, 16) is not None
    return False


def contains_whitespace(text: str) -> bool:
    return re.search(r"\s", text) is not None


def expr_match(line: str, expr: str) -> bool:
    """As a glob, or else as a regular expression."""
    with contextlib.suppress(re.error, TypeError):
        return fnmatch.fnmatch(line, expr) or re.fullmatch(expr, line) is not None
    return False


def get_diff(a: Sequence[Any], b: Sequence[Any], *args: Any, **kwargs: Any) -> str:
    old, new = ([to_str(line, ("utf-8", "latin-1")) for line in side] for side in (a, b))
    return "".join(difflib.unified_diff(old, new, *args, **kwargs))


def camel_to_snake_case(camel_input: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", camel_input).lower()


def snake_to_camel_case(snake_input: str, uppercamel: bool = False) -> str:
    words = enumerate(snake_input.split("_"))
    return "".join(word.capitalize() if index or uppercamel else word for index, word in words)
