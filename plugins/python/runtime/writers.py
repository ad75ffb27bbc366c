"""Keeps withheld values out of files, JSON and YAML."""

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
    """The encoder hands what it does not know to `default`, which may put anything in its place."""
    plain_encoder = vars(json.encoder)["c_make_encoder"]

    def guarded_encoder(markers: Any, default: Callable[[Any], Any], *options: Any) -> Any:
        def guarded_default(value: Any) -> Any:
            return withheld.use(value) if isinstance(value, Withheld) else default(value)

        return plain_encoder(markers, guarded_default, *options)

    vars(json.encoder)["c_make_encoder"] = guarded_encoder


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
