"""`__opts__`, `__pillar__`, `__grains__` and `__context__`. A key is fetched when first read."""

import contextlib
import copy
import pickle
from collections.abc import Iterator, MutableMapping
from typing import Any

from componentize_py_types import Err
from wit_world.imports import salt as wit

from . import errors, msgpack

CONTEXT_KEY = "__python__"


class View(MutableMapping[Any, Any]):
    """Like Salt's own dunders, this is a mapping that is not a `dict`."""

    def value(self) -> dict[Any, Any]:
        raise NotImplementedError

    def __getitem__(self, key: Any) -> Any:
        return self.value()[key]

    def __setitem__(self, key: Any, item: Any) -> None:
        self.value()[key] = item

    def __delitem__(self, key: Any) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())

    def copy(self) -> dict[Any, Any]:
        return self.value().copy()

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[Any, Any]:
        return copy.deepcopy(self.value(), memo)


class Tree(View):
    """A change to it is seen by this module only."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._known: dict[Any, Any] = {}
        self._is_whole = False

    def forget(self) -> None:
        self._known, self._is_whole = {}, False

    def has_set(self, key: str) -> bool:
        """Without asking the host."""
        return bool(self._known.get(key))

    def value(self) -> dict[Any, Any]:
        if not self._is_whole:
            packed = getattr(wit, self._name)([])
            for key, item in msgpack.unpack(packed).items() if packed else ():
                self._known.setdefault(key, item)
            self._is_whole = True
        return self._known

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self.value()[key]
        if key not in self._known and not self._is_whole:
            packed = getattr(wit, self._name)([key])
            if packed is not None:
                self._known[key] = msgpack.unpack(packed)
        return self._known[key]

    def __setitem__(self, key: Any, item: Any) -> None:
        self._known[key] = item

    def __bool__(self) -> bool:
        return self._name != "pillar" or bool(self.value())


class Context(View):
    """A driver's lasts as long as its instance. The host keeps any other module's between calls."""

    def __init__(self) -> None:
        self.is_kept = False
        self._items: dict[Any, Any] | None = None
        self._stored: bytes | None = None

    def forget(self) -> None:
        self.is_kept, self._items, self._stored = False, None, None

    def value(self) -> dict[Any, Any]:
        if self._items is None:
            self._stored = wit.get_context(CONTEXT_KEY) if self.is_kept else None
            self._items = {}
            for entry in msgpack.unpack(self._stored) if self._stored else ():
                # Its class may have gone in an upgrade.
                with contextlib.suppress(Exception):
                    self._items.update([pickle.loads(entry)])
        return self._items

    def end_call(self) -> None:
        if self._items is None:
            return
        try:
            if "retcode" in self._items:
                wit.set_context("retcode", msgpack.pack(int(self._items.pop("retcode"))))
            if self.is_kept:
                self._store(self._items)
        except Err as failure:
            raise errors.from_host(failure) from None

    def _store(self, items: dict[Any, Any]) -> None:
        entries = []
        for entry in items.items():
            with contextlib.suppress(Exception):
                entries.append(pickle.dumps(entry))
        packed = msgpack.pack(entries)
        if packed != self._stored:
            wit.set_context(CONTEXT_KEY, packed)
