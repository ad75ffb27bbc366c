"""What the sandbox cannot give a module, and the words for refusing it."""

import ast
from collections.abc import Callable
from typing import Any, NoReturn

from .errors import Refused

SOCKETS = "opens sockets; a Python module reaches the network by HTTP only"
THREADS = "starts threads; a Python module has only one"
PROCESSES = "starts processes, which a Python module cannot"
NATIVE = "needs a C extension, which cannot run in the sandbox"

MODULES = {
    name: reason
    for reason, names in [
        (SOCKETS, "asyncio ftplib imaplib poplib smtplib socketserver telnetlib wsgiref"),
        (THREADS, "concurrent"),
        (PROCESSES, "multiprocessing pty subprocess webbrowser"),
        (NATIVE, "bz2 ctypes curses dbm fcntl grp lzma mmap pwd resource syslog termios tkinter"),
    ]
    for name in names.split()
}
CALLS = {
    f"{module}.{name}": reason
    for reason, module, names in [
        (SOCKETS, "socket", "socket create_connection create_server socketpair"),
        (THREADS, "threading", "Thread Timer"),
        (THREADS, "_thread", "start_new_thread"),
    ]
    for name in names.split()
}


def check(tree: ast.AST, file: str) -> None:
    """Refuses a module as it loads, rather than in the middle of some later change."""
    origins: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            origins |= {it.asname or it.name: it.name for it in node.names}
        elif isinstance(node, ast.ImportFrom):
            origins |= {it.asname or it.name: f"{node.module}.{it.name}" for it in node.names}
    if not any(
        origin.startswith(("socket", "threading", "_thread")) for origin in origins.values()
    ):
        return
    for node in ast.walk(tree):
        used = [node.func] if isinstance(node, ast.Call) else getattr(node, "bases", [])
        for use in used:
            first, dot, rest = ast.unparse(use).partition(".")
            name = origins.get(first, "") + dot + rest
            if name in CALLS:
                raise ImportError(f"{file}, line {use.lineno}: {name} {CALLS[name]}")


def refusing(reason: str) -> Callable[..., NoReturn]:
    """For what `check` cannot see, such as a package's own use."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise Refused(f"this code {reason}")

    return refuse
