"""One HTTP request, through the host, which decides whether its origin is allowed."""

import errno
import http
import types
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from componentize_py_types import Err
from wit_world.imports import http as wit

from . import errors, host, msgpack

# The host frames the message itself.
FRAMING = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "te"}
PHRASES = {status.value: status.phrase for status in http.HTTPStatus}
REDIRECTS = (301, 302, 303, 307, 308)

# How the last request ended, to explain an `init` that then fails.
last = types.SimpleNamespace(status=None, failure=None)


class CertificateError(OSError):
    """`ssl.SSLError`."""


def origin(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("the URL must start with http:// or https://, and name a host")
    name = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"{parts.scheme}://{name}:{parts.port or (443 if parts.scheme == 'https' else 80)}"


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def send(
    method: str,
    url: str,
    headers: Iterable[tuple[Any, Any]],
    body: bytes,
    timeout: float | None,
    verify: bool,
    trusts_file: bool = False,
    shows_file: bool = False,
) -> Any:
    """The response has `status`, `headers` and `body`. Redirects are the caller's to follow.

    The last two say whether the module has named a file of CAs, and a client certificate.
    """
    site, parts = origin(url), urlsplit(url)
    if parts.scheme == "https" and (trusts_file or shows_file):
        # The host would trust all of the system's roots in its place, or show no certificate.
        host.ask("certificates", site, trusts_file, shows_file)
    target = f"{site}{parts.path or '/'}{'?' if parts.query else ''}{parts.query}"
    kept = {_text(key): _text(it) for key, it in headers if _text(key).lower() not in FRAMING}
    options = msgpack.pack({"headers": kept, "timeout": timeout})
    last.status = last.failure = None
    try:
        response = wit.send(site if verify else f"{site} unverified", method, target, body, options)
    except Err as failure:
        code, message = failure.value.code, failure.value.message
        if code == "withheld":
            raise errors.from_host(failure) from None
        last.failure = None if code == "denied" else message
        if code == "timeout":
            raise TimeoutError(message) from None
        if code == "auth":
            raise CertificateError(message) from None
        if code == "disconnected" and "refused" in message:
            raise ConnectionRefusedError(errno.ECONNREFUSED, message) from None
        if code == "disconnected":
            raise ConnectionError(message) from None
        raise errors.Refused(message, "denied" if code == "denied" else "execution") from None
    last.status = response.status
    return response
