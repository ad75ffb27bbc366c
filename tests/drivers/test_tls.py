"""Pinned certificates and old TLS, against OpenSSL's own server."""

import base64
import contextlib
import hashlib
import json
import shutil
import ssl
import subprocess
import warnings
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness.lab import Lab
from harness.scripted import _serving
from harness.util import require

TLS = ssl.TLSVersion
# The certificate, the ciphers and the newest version of each server that has nothing current.
OLD = {
    "cbc": ("rsa", "ECDHE-RSA-AES256-SHA384", TLS.TLSv1_2),
    "rsa-exchange": ("rsa", "AES256-SHA", TLS.TLSv1_2),
    "short-key": ("short", "ECDHE+AESGCM", TLS.TLSv1_2),
    "version-1": ("version-1", "ECDHE+AESGCM", TLS.TLSv1_2),
    "tls-1.0": ("short", "AES128-SHA", TLS.TLSv1),
    "tls-1.1": ("rsa", "DHE-RSA-AES128-SHA:ECDHE-RSA-AES128-SHA", TLS.TLSv1_1),
}
LEGACY = {"legacy_algorithms": True}


def openssl(words, *more, **options):
    command = [require("openssl"), *words.split(), *more]
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def make_certificates(folder):
    for key, bits in [("rsa", 2048), ("short", 1024), ("tiny", 512)]:
        openssl(
            f"req -x509 -newkey rsa:{bits} -nodes -subj /CN={key} -keyout {key}.key -out {key}.pem",
            cwd=folder,
        )
    request = openssl("req -new -subj /CN=sw1 -key rsa.key", cwd=folder)
    openssl("x509 -req -signkey rsa.key -out version-1.pem", input=request, cwd=folder)
    openssl("req -x509 -subj /CN=renewed -key rsa.key -out renewed.pem", cwd=folder)
    curve = "-newkey ec -pkeyopt ec_paramgen_curve:P-256"
    openssl(f"req -x509 {curve} -nodes -subj /CN=ca -keyout ca.key -out ca.pem", cwd=folder)
    signed = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
    openssl(f"req -x509 -subj /CN=signed -key rsa.key {signed} -out signed.pem", cwd=folder)
    issuing = "-CA ca.pem -CAkey ca.key -keyout issuer.key -out issuer.pem"
    openssl(f"req -x509 {curve} -nodes -subj /CN=issuer {issuing}", cwd=folder)
    issued = signed.replace("ca.", "issuer.")
    openssl(f"req -x509 -subj /CN=issued -key rsa.key {issued} -out issued.pem", cwd=folder)
    for name in ("version-1", "renewed", "signed", "issued"):
        shutil.copy(folder / "rsa.key", folder / f"{name}.key")


class Switch(BaseHTTPRequestHandler):
    """It answers each command of eAPI with the command itself."""

    def do_POST(self):
        self.server.requests += 1
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        result = [{"output": str(command)} for command in asked["params"]["cmds"]]
        body = json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}).encode()
        # With no length, the end of the connection ends the body.
        self.send_response(200)
        if not self.server.is_terse:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    make_certificates(folder)
    devices, servers = {}, {}

    def show(context, name):
        context.load_cert_chain(folder / f"{name}.pem", folder / f"{name}.key")

    def add(name, server, verify, host="127.0.0.1", **options):
        """napalm's own default for SSH is `legacy_algorithms: true`."""
        verify = verify if verify in (True, "first-use") else str(folder / f"{verify}.pem")
        options |= {"port": server.server_port, "verify": verify}
        device = {"proxytype": "napalm", "driver": "eos", "host": host, "username": "lab"}
        devices[name] = device | {"optional_args": options, "skip_connect_on_init": True}
        servers[name] = server

    with contextlib.ExitStack() as stack:

        def serve(certificate, ciphers="DEFAULT", newest=TLS.TLSv1_3):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            with warnings.catch_warnings(action="ignore"):
                context.minimum_version, context.maximum_version = TLS.TLSv1, newest
            context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
            show(context, certificate)
            server = ThreadingHTTPServer(("127.0.0.1", 0), Switch)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.requests, server.is_terse = 0, newest == TLS.TLSv1
            stack.enter_context(_serving(server))
            return server

        for name, (certificate, *protocol) in OLD.items():
            add(name, serve(certificate, *protocol), certificate, **LEGACY)
            add(f"{name}-unasked", servers[name], certificate)
        old = OLD["rsa-exchange"][1:]
        add("pinned", serve("rsa"), "first-use")
        add("pinned-old", serve("rsa", *old), "first-use", **LEGACY)
        add("signed", serve("signed", *old), "ca", **LEGACY)
        add("issued", serve("issued", *old), "issuer", **LEGACY)
        add("other-name", serve("signed", *old), "ca", host="localhost", **LEGACY)
        add("other-file", serve("rsa", *old), "short", **LEGACY)
        add("unknown-old", serve("rsa", *old), True, **LEGACY)
        add("unknown", serve("rsa"), True)
        add("tiny", serve("tiny", *old), "tiny", **LEGACY)
        identity = {
            "client_cert": str(folder / "short.pem"),
            "client_key": str(folder / "short.key"),
        }
        add("mutual", mutual := serve("rsa", *old), "rsa", **LEGACY, **identity)
        mutual.socket.context.load_verify_locations(folder / "short.pem")
        mutual.socket.context.verify_mode = ssl.CERT_REQUIRED
        lab = Lab(folder, devices, pki_dir="/pki")
        lab.devices, lab.servers, lab.show = devices, servers, show
        yield stack.enter_context(lab).wait_ready(timeout=300)


def answer(lab, device, command="show clock"):
    returned = lab.job(device, "net.cli", command)[1]
    is_good = isinstance(returned, dict) and returned["result"]
    return returned["out"][command] if is_good else str(returned)


@pytest.mark.parametrize("device", [*OLD, "signed", "issued", "mutual"])
def test_old_tls_connects_when_the_site_asks(lab, device):
    assert answer(lab, device) == "show clock"


def test_old_tls_carries_a_long_request_and_answer(lab):
    command = "show " + "x" * 100_000
    assert answer(lab, "cbc", command) == command


@pytest.mark.parametrize("device", [name for name in OLD if name != "version-1"])
def test_old_tls_is_never_a_default(lab, device):
    assert "set legacy_algorithms: true" in answer(lab, f"{device}-unasked")


def test_without_openssl_the_error_says_so(lab, tmp_path):
    (tmp_path / "libssl.so.3").touch()
    host = Lab(tmp_path, {"cbc": lab.devices["cbc"]})
    host.env["LD_LIBRARY_PATH"] = str(tmp_path)
    with host:
        assert "old TLS needs OpenSSL 3" in answer(host.wait_ready(timeout=300), "cbc")


@pytest.mark.parametrize(
    ("device", "complaint"),
    [
        ("unknown", "set verify: first-use"),
        ("unknown-old", "set verify: first-use"),
        ("other-file", "invalid peer certificate"),
        ("other-name", "hostname mismatch"),
        ("tiny", "too short"),
    ],
)
def test_a_server_that_is_not_trusted_gets_no_request(lab, device, complaint):
    assert complaint in answer(lab, device)
    assert lab.servers[device].requests == 0


@pytest.mark.parametrize("device", ["pinned", "pinned-old"])
def test_first_use_pins_the_key_and_not_the_certificate(lab, device):
    server, pins = lab.servers[device], lab.dir / "pki/known_certificates"
    assert answer(lab, device) == "show clock"
    key = openssl("pkey -pubout -outform der -in", lab.dir / "rsa.key")
    digest = base64.b64encode(hashlib.sha256(key).digest()).decode()
    line = f"[127.0.0.1]:{server.server_port} spki-sha256 {digest}\n"
    assert line in pins.read_text()
    lab.show(server.socket.context, "renewed")
    assert answer(lab, device) == "show clock"
    # Another server, since this one would resume the session without showing a certificate.
    other = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    lab.show(other, "ca")
    server.socket._context, requests = other, server.requests
    assert f"delete the line for [127.0.0.1]:{server.server_port} from {pins}" in answer(
        lab, device
    )
    assert server.requests == requests
    pins.write_text(pins.read_text().replace(line, ""))
    lab.job(device, "status.proxy_reconnect")
    assert answer(lab, device) == "show clock"
