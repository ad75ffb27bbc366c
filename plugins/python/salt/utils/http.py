"""`query`, with the results of Salt's default backend."""

import base64
import gzip
import json
import re
from typing import Any
from urllib.parse import quote, unquote, urlencode, urljoin, urlsplit
from xml.etree import ElementTree

from runtime import web

from salt.exceptions import SaltInvocationError

from . import stringutils, xmlutil, yaml

USERAGENT = "Salt/3007.16"
MOST_REDIRECTS = 5
# These read or write files, or stream. Ignoring one would send another request than was meant.
UNSUPPORTED = (
    "cert cookies data_file data_render decode_out formdata handle header_file header_render "
    "headers_out persist_session stream streaming_callback text_out"
)

# Compiled here, every instance shares it.
_CHARSET = re.compile(r'text/.*charset="?([\w-]+)')


def query(
    url: str,
    method: str = "GET",
    params: Any = None,
    data: Any = None,
    *,
    decode: bool = False,
    decode_type: str = "auto",
    status: bool = False,
    headers: Any = False,
    text: bool = False,
    raise_error: bool = True,
    decode_body: bool = True,
    **options: Any,
) -> dict[str, Any]:
    for name in UNSUPPORTED.split():
        if options.get(name):
            raise SaltInvocationError(f"http.query does not support '{name}' in proxyhost")
    if options.get("test") is True:
        return {}
    if params:
        url += ("&" if "?" in url else "?") + urlencode(params)
    try:
        response = _fetch(method, url, data, options)
    except OSError as error:
        return {"error": str(error)} | ({"status": 0} if status is True else {})
    received: dict[str, str] = {}
    for key, value in response.headers:
        name = key.title()
        received[name] = f"{received[name]},{value}" if name in received else value
    body = response.body
    if received.get("Content-Encoding") == "gzip":
        body = gzip.decompress(body)
    content_type = received.get("Content-Type", "application/json")
    charset = _CHARSET.match(content_type)
    if charset or decode_body:
        body = body.decode(charset[1] if charset else "utf-8")
    if raise_error and not 200 <= response.status < 300:
        phrase = web.PHRASES.get(response.status, "Unknown")
        return {
            "status": response.status,
            "error": f"HTTP {response.status}: {phrase}",
            "body": body,
        }
    result = {"body": body}
    if status is True:
        result["status"] = response.status
    if headers is True:
        result["headers"] = received
    if decode is True:
        if decode_type == "auto":
            decode_type = next((it for it in DECODERS if it in content_type), "plain")
        if decode_type in DECODERS:
            result["dict"] = DECODERS[decode_type](body)
        elif decode_type != "plain":
            valid = "('json', 'xml', 'yaml', 'plain')"
            return result | {
                "error": f"Invalid decode_type specified. Valid decode types are: {valid}"
            }
    if text is True or (decode is True and decode_type == "plain"):
        result["text"] = body
    return result


DECODERS: dict[str, Any] = {
    "xml": lambda body: [xmlutil.to_dict(item) for item in ElementTree.fromstring(body)],
    "json": json.loads,
    "yaml": yaml.safe_load,
}


def _headers(method: str, url: str, options: dict[str, Any]) -> dict[str, Any]:
    form = {"content-type": "application/x-www-form-urlencoded"} if method == "POST" else {}
    listed = (line.split(":", 1) for line in options.get("header_list") or () if ":" in line)
    given = [*(options.get("header_dict") or {}).items(), *listed]
    headers = form | {key.strip().lower(): str(value).strip() for key, value in given}
    headers["user-agent"] = options.get("agent", f"{USERAGENT} http.query()")
    parts = urlsplit(url)
    user, password = options.get("auth") or (options.get("username"), options.get("password"))
    if parts.username is not None:
        user, password = unquote(parts.username), unquote(parts.password or "")
    if user is not None:
        login = base64.b64encode(f"{user}:{password or ''}".encode()).decode()
        headers["authorization"] = f"Basic {login}"
    return headers


def _fetch(method: str, url: str, data: Any, options: dict[str, Any]) -> Any:
    opts = options.get("opts") or {}
    verify = options.get("verify_ssl")
    verify = bool(opts.get("verify_ssl", True) if verify is None else verify)
    body = stringutils.to_bytes(urlencode(data) if isinstance(data, dict) else data or b"")
    headers, timeout = _headers(method, url, options), opts.get("http_request_timeout")
    for _ in range(MOST_REDIRECTS + 1):
        response = web.send(
            method, url, headers.items(), body, timeout, verify, bool(options.get("ca_bundle"))
        )
        location = dict(response.headers).get("location")
        if response.status not in web.REDIRECTS or not location:
            break
        previous, url = url, urljoin(url, quote(location, safe="%/:=&?~#+!$,;'@()*[]"))
        if web.origin(url) != web.origin(previous):
            headers = {k: it for k, it in headers.items() if k not in ("authorization", "cookie")}
        if response.status == 303 or (response.status < 303 and method == "POST"):
            method, body = "GET", b""
    return response
