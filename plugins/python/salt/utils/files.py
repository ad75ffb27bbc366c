"""Files, which exist only inside granted folders."""

from typing import Any


def fopen(path: str, mode: str = "r", **options: Any) -> Any:
    if "b" not in mode:
        options.setdefault("encoding", "utf-8")
    return open(path, mode, **options)


flopen = fopen
