"""The Python runtime, and hosts and servers for Python modules."""

import fcntl
import functools
import hashlib
import http.server
import json
import ssl
import subprocess
import textwrap
import threading
from contextlib import contextmanager

from .host import proxyhost
from .lab import Lab
from .util import CACHE, ROOT, require, require_slow_tier

RUNTIME = "python-runtime.wasm"


@functools.cache
def runtime():
    """The file that `plugin setup-python` makes. That takes minutes, so it is kept."""
    require_slow_tier("the Python runtime")
    sources = [*(ROOT / "plugins/python").rglob("*.[pt][yx]*"), *(ROOT / "wit").glob("*.wit")]
    sources.append(ROOT / "host/cli/src/plugin/python.rs")
    texts = (path.read_bytes() for path in sorted(sources) if path.suffix != ".pyc")
    folder = CACHE / "python" / hashlib.sha256(b"".join(texts)).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / RUNTIME).exists():
            done = proxyhost("plugin", "setup-python", "--plugins-dir", folder, timeout=1500)
            assert done.returncode == 0, done.stdout + done.stderr
            assert [line[:5] for line in done.stdout.splitlines()[:3]] == [
                "[1/3]",
                "[2/3]",
                "[3/3]",
            ]
    return folder / RUNTIME


def write(root, files):
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(".draft")
        draft.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        draft.replace(path)


def install(plugins_dir):
    plugins_dir.mkdir(parents=True, exist_ok=True)
    (plugins_dir / RUNTIME).symlink_to(runtime())


class PythonLab(Lab):
    """`files` go in the file roots, from where they are synced."""

    def __init__(self, directory, devices, files, has_runtime=True, **config):
        super().__init__(directory, devices, **config)
        self.plugins = self.config_dir / "plugins"
        write(self.files, files)
        if has_runtime:
            install(self.plugins)

    def wait_ready(self, *ids, timeout=900):
        """The first host to need the runtime compiles it."""
        return super().wait_ready(*ids, timeout=timeout)


def certificate(directory):
    """A self-signed one for 127.0.0.1, with its key in the same file."""
    path = directory / "server.pem"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=lab"
    command = [require("openssl"), *words.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    made = subprocess.run([*command, "-keyout", "-"], capture_output=True, check=True)
    path.write_bytes(made.stdout)
    return path


@contextmanager
def serving(answer, pem=None):
    """A server on loopback, with `address`, and in `seen` each `(method, path, headers, body)`.

    `answer` takes those four, and gives a body or `(status, headers, body)`. Data is JSON.
    """

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            server.seen.append((self.command, self.path, self.headers, body))
            found = answer(*server.seen[-1])
            status, headers, body = found if isinstance(found, tuple) else (200, {}, found)
            kind = "text/plain" if isinstance(body, str | bytes) else "application/json"
            body = body if isinstance(body, str | bytes) else json.dumps(body)
            body = body if isinstance(body, bytes) else body.encode()
            self.send_response(status)
            for name, value in (
                {"Content-Type": kind, "Content-Length": len(body)} | headers
            ).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 512

    with Server(("127.0.0.1", 0), Handler) as server:
        server.seen, server.address = [], f"127.0.0.1:{server.server_port}"
        if pem:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pem)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
