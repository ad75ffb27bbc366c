"""The sandbox has no programs to find."""

import posixpath
from collections.abc import Iterable


def which(exe: str | None = None) -> None:
    return None


def which_bin(exes: Iterable[str]) -> None:
    return None


def join(*parts: str, use_posixpath: bool = False) -> str:
    return posixpath.normpath("/".join(part for part in parts if part))
