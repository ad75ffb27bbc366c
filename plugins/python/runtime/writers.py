"""What becomes of withheld values in files, JSON and YAML."""

import builtins
import io
import json.encoder
from collections.abc import Callable
from typing import Any

import yaml

from . import withheld
from .withheld import END, START, Withheld


def _refuse_within(data: Any) -> None:
    if isinstance(data, Withheld):
        withheld.use(data)
    text = data.decode("latin-1") if isinstance(data, bytes | bytearray) else data
    if isinstance(text, str) and START in text:
        reason = text.partition(START)[2].partition(END)[0]
        withheld.refuse(START + reason + END)


class _TextFile(io.TextIOWrapper):
    def write(self, text: str) -> int:
        _refuse_within(text)
        return super().write(text)


class _BinaryFile(io.BufferedWriter):
    def write(self, data: Any) -> int:
        _refuse_within(data)
        return super().write(data)


def _guard_files() -> None:
    """Files are written through WASI, where the host does not look at the data."""
    plain_open: Any = io.open

    def guarded_open(*args: Any, **kwargs: Any) -> Any:
        file = plain_open(*args, **kwargs)
        if isinstance(file, io.BufferedWriter):
            return _BinaryFile(file.detach())
        if not (isinstance(file, io.TextIOWrapper) and file.writable()):
            return file
        newline = args[5] if len(args) > 5 else kwargs.get("newline")
        mode, options = file.mode, (file.encoding, file.errors, newline, file.line_buffering)
        guarded: Any = _TextFile(file.detach(), *options)
        guarded.mode = mode
        return guarded

    builtins.open = io.open = guarded_open


def _guard_json() -> None:
    """A map may be dumped for the log or as a copy. As in its `repr`, the placeholder stays."""
    encoders = vars(json.encoder)
    plain_in_c, plain_in_python = encoders["c_make_encoder"], encoders["_make_iterencode"]

    def in_c(markers: Any, default: Callable[[Any], Any], *options: Any) -> Any:
        def or_placeholder(value: Any) -> Any:
            return withheld.placeholder(value) if isinstance(value, Withheld) else default(value)

        return plain_in_c(markers, or_placeholder, *options)

    def in_python(markers: Any, default: Any, quote: Callable[[Any], str], *options: Any) -> Any:
        def quote_any(text: Any) -> str:
            return quote(withheld.placeholder(text) if isinstance(text, Withheld) else text)

        return plain_in_python(markers, default, quote_any, *options)

    encoders.update(c_make_encoder=in_c, _make_iterencode=in_python)


def _guard_yaml() -> None:
    """A safe dumper would only say that it does not know the type, and another would pickle it."""
    representer: Any = yaml.representer.BaseRepresenter
    plain_represent = representer.represent_data

    def guarded_represent(self: Any, value: Any) -> Any:
        return withheld.use(value) if isinstance(value, Withheld) else plain_represent(self, value)

    representer.represent_data = guarded_represent


def guard() -> None:
    _guard_files()
    _guard_json()
    _guard_yaml()
