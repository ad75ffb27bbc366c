"""Points `http.client`, and so `urllib`, and `requests` at the host, in place of sockets."""

import http.client
import io
from typing import Any

import requests
import urllib3

from . import tls, web


def _reply(response: Any) -> io.BytesIO:
    """The response as it would have come from a socket."""
    lines = [f"HTTP/1.1 {response.status} {web.PHRASES.get(response.status, '')}"]
    lines += [f"{key.title()}: {it}" for key, it in response.headers if key != "transfer-encoding"]
    head = "\r\n".join([*lines, "", ""]).encode("latin-1", "replace")
    return io.BytesIO(head + response.body)


def _unchunked(stream: io.BytesIO) -> bytes:
    body = b""
    while size := int(stream.readline(), 16):
        body += stream.read(size + 2)[:-2]
    return body


class Wire:
    """A connection's socket. It gathers a request, and sends it when the response is asked for."""

    def __init__(self, connection: Any) -> None:
        self.connection, self.sent = connection, bytearray()

    def sendall(self, data: bytes) -> None:
        self.sent += data

    def makefile(self, *args: Any) -> io.BytesIO:
        it, stream, self.sent = self.connection, io.BytesIO(self.sent), bytearray()
        method, target, _ = stream.readline().decode().split(" ")
        headers = http.client.parse_headers(stream)
        body = _unchunked(stream) if "transfer-encoding" in headers else stream.read()
        secure = isinstance(it, http.client.HTTPSConnection)
        host = f"[{it.host}]" if ":" in it.host else it.host
        url = f"http{'s' * secure}://{host}:{it.port}{target}"
        timeout = it.timeout if isinstance(it.timeout, int | float) else None
        verify = not secure or it._context.verify_mode != tls.CERT_NONE
        files = (verify and it._context.trusts_file, it._context.shows_file) if secure else ()
        return _reply(web.send(method, url, headers.items(), body, timeout, verify, *files))

    def settimeout(self, timeout: float | None) -> None:
        self.connection.timeout = timeout

    def close(self) -> None:
        self.sent.clear()


class Received:
    def __init__(self, stream: io.BytesIO) -> None:
        self.makefile = lambda *args: stream


def _connect(connection: Any) -> None:
    connection.sock = Wire(connection)


def _bytes(body: Any) -> bytes:
    if body is None or isinstance(body, bytes | str):
        return body.encode() if isinstance(body, str) else body or b""
    return _bytes(body.read()) if hasattr(body, "read") else b"".join(map(_bytes, body))


def _send(
    adapter: Any, request: Any, timeout: Any = None, verify: Any = True, cert: Any = None, **_: Any
) -> Any:
    if isinstance(timeout, tuple):
        timeout = None if None in timeout else sum(timeout)
    timeout = timeout if isinstance(timeout, int | float) else None
    try:
        headers, body = request.headers.items(), _bytes(request.body)
        checks = bool(verify), tls.is_own_file(verify), bool(cert)
        response = web.send(request.method, request.url, headers, body, timeout, *checks)
    except TimeoutError as error:
        raise requests.exceptions.ReadTimeout(error, request=request) from None
    except web.CertificateError as error:
        raise requests.exceptions.SSLError(error, request=request) from None
    except OSError as error:
        raise requests.exceptions.ConnectionError(error, request=request) from None
    socket: Any = Received(_reply(response))
    parsed = http.client.HTTPResponse(socket, method=request.method)
    parsed.begin()
    raw = urllib3.HTTPResponse(
        body=parsed,
        headers=urllib3.HTTPHeaderDict(parsed.msg.items()),
        status=parsed.status,
        reason=parsed.reason,
        preload_content=False,
        original_response=parsed,
        request_method=request.method,
    )
    return adapter.build_response(request, raw)


def install() -> None:
    patched: list[tuple[Any, str, Any]] = [
        (http.client.HTTPConnection, "connect", _connect),
        (http.client.HTTPSConnection, "connect", _connect),
        (requests.adapters.HTTPAdapter, "send", _send),
    ]
    for owner, name, function in patched:
        setattr(owner, name, function)
