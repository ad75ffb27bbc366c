"""Nested lists and dictionaries."""

import contextlib
import datetime
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import stringutils


def compare_dicts(old: Any = None, new: Any = None) -> dict[Any, Any]:
    old, new = old or {}, new or {}
    changed = [it for it in {**old, **new} if (it in old, old.get(it)) != (it in new, new.get(it))]
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")} for key in changed}


def compare_lists(old: Any = None, new: Any = None) -> dict[str, list[Any]]:
    old, new = old or [], new or []
    sides = {"new": [it for it in new if it not in old], "old": [it for it in old if it not in new]}
    return {side: items for side, items in sides.items() if items}


def _convert(data: Any, leaf: Callable[[Any], Any], keep: bool, options: dict[str, Any]) -> Any:
    def walk(it: Any) -> Any:
        if isinstance(it, Mapping):
            kind: Any = type(it) if options.get("preserve_dict_class") else dict
            return kind((walk(k) if isinstance(k, str | bytes) else k, walk(it[k])) for k in it)
        if isinstance(it, list | tuple):
            is_kept = isinstance(it, tuple) and options.get("preserve_tuples")
            return (tuple if is_kept else list)(map(walk, it))
        with contextlib.suppress(TypeError, *[UnicodeError] * keep):
            return leaf(it)
        return it

    return walk(data)


def decode(
    data: Any, encoding: Any = None, errors: str = "strict", keep: bool = False, **options: Any
) -> Any:
    def leaf(it: Any) -> str:
        if isinstance(it, datetime.datetime):
            return it.isoformat()
        return stringutils.to_str(it, encoding, errors, options.get("normalize", False))

    return _convert(data, leaf, keep, options)


def encode(
    data: Any, encoding: Any = None, errors: str = "strict", keep: bool = False, **options: Any
) -> Any:
    return _convert(data, lambda it: stringutils.to_bytes(it, encoding, errors), keep, options)


decode_dict = decode_list = decode
encode_dict = encode_list = encode


def exactly_n(iterable: Iterable[Any], amount: int = 1) -> bool:
    return sum(map(bool, iterable)) == amount


exactly_one = exactly_n


def traverse_dict(data: Any, key: str, default: Any = None, delimiter: str = ":") -> Any:
    with contextlib.suppress(LookupError, TypeError):
        for step in key.split(delimiter):
            data = data[step]
        return data
    return default


def _step(data: Any, key: Any) -> Any:
    if not isinstance(data, list):
        return data[key if key in data else stringutils.to_num(key)]
    for wanted in (key, stringutils.to_num(key)):
        for item in data:
            if isinstance(item, Mapping) and wanted in item:
                return item[wanted]
    return data[int(key)]


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    steps = key.split(delimiter) if isinstance(key, str) else key
    with contextlib.suppress(LookupError, TypeError, ValueError):
        for step in steps if isinstance(steps, list | tuple) else [steps]:
            if isinstance(data, str):
                return default
            data = _step(data, step)
        return data
    return default


def is_list(value: Any) -> bool:
    return isinstance(value, list)


def is_iter(thing: Any, ignore: Any = (str,)) -> bool:
    return isinstance(thing, Iterable) and not (ignore and isinstance(thing, ignore))


def is_true(value: Any = None) -> bool:
    number = stringutils.to_num(value) if isinstance(value, str) else value
    if isinstance(number, int | float):
        return number >= 1 if isinstance(value, float) else number > 0
    return value.lower() == "true" if isinstance(value, str) else bool(value)


def is_dictlist(data: Any) -> bool:
    return isinstance(data, list) and all(isinstance(it, dict) and len(it) == 1 for it in data)


def repack_dictlist(data: Any, strict: bool = False, recurse: bool = False) -> dict[Any, Any]:
    """A list of one-key dictionaries as one. A bare word is a key too, unless `strict`."""
    if not isinstance(data, list):
        return {}
    entries = [it if strict or isinstance(it, dict | list) else {it: None} for it in data]
    if not is_dictlist(entries):
        return {}
    pairs = (pair for entry in entries for pair in entry.items())
    return {
        key: repack_dictlist(it, recurse=True) if recurse and is_dictlist(it) else it
        for key, it in pairs
    }


def flatten(data: Iterable[Any], levels: int | None = None) -> list[Any]:
    flat = []
    for item in data:
        if isinstance(item, list | tuple) and levels != 0:
            flat += flatten(item, levels and levels - 1)
        elif item not in (None, "None", "null"):
            flat.append(item)
    return flat
