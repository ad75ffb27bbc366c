"""Merging nested dictionaries."""

import copy
from collections.abc import Mapping
from typing import Any


def update(dest: Any, upd: Any, recursive_update: bool = True, merge_lists: bool = False) -> Any:
    if not (isinstance(dest, Mapping) and isinstance(upd, Mapping)):
        raise TypeError("Cannot update using non-dict types in dictupdate.update()")
    target: Any = dest
    for key, new in upd.items():
        old = dest.get(key) if recursive_update else None
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            new = update(old, new, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            new = copy.deepcopy(old) + [item for item in new if item not in old]
        target[key] = new
    return dest


def merge_recurse(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    return update(copy.deepcopy(obj_a), obj_b, merge_lists=merge_lists)


def merge(
    obj_a: Any,
    obj_b: Any,
    strategy: str = "smart",
    renderer: str = "yaml",
    merge_lists: bool = False,
) -> Any:
    if strategy == "list":
        return {key: [it, obj_b[key]] if key in obj_b else it for key, it in obj_a.items()}
    if strategy == "aggregate":
        raise ValueError("the merge strategy 'aggregate' needs yamlex, which proxyhost lacks")
    if strategy == "overwrite":
        return copy.deepcopy({**obj_a, **obj_b})
    return merge_recurse(obj_a, obj_b, merge_lists and strategy != "none")


def _parent(in_dict: Any, keys: str, delimiter: str) -> tuple[Any, str]:
    *path, final = keys.split(delimiter)
    for key in path:
        if not isinstance(in_dict.get(key), dict):
            in_dict[key] = {}
        in_dict = in_dict[key]
    return in_dict, final


def _editor(empty: type, method: str) -> Any:
    def edit(in_dict: Any, keys: str, value: Any, delimiter: str = ":", **_: Any) -> Any:
        parent, key = _parent(in_dict, keys, delimiter)
        if parent.get(key) is None:
            parent[key] = empty()
        getattr(parent[key], method)(value)
        return in_dict

    return edit


def set_dict_key_value(in_dict: Any, keys: str, value: Any, delimiter: str = ":", **_: Any) -> Any:
    parent, key = _parent(in_dict, keys, delimiter)
    parent[key] = value
    return in_dict


update_dict_key_value = _editor(dict, "update")
append_dict_key_value = _editor(list, "append")
extend_dict_key_value = _editor(list, "extend")
