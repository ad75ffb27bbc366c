"""rest_sample and ssh_sample against small servers, and through them HTTP, TLS and terminals."""

import base64
import contextlib
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from harness import sshd
from harness.host import Host
from harness.salt import StockProxy
from harness.sshd import Sshd
from harness.util import require, wait_for

SECRET = "p@ss-4Vn"

TOY_SHELL = r"""#!/bin/sh
packages='"coreutils": "1.05"' apache=stopped
while printf '(Cmd) ' && read -r verb name version; do
  case $verb in
    help) echo 'Commands: info pkg_list pkg_install pkg_remove ps start stop restart';;
    info) printf '{\n  "os": "SshExampleOS",\n  "housecat": {"name": "Tom"}\n}\n';;
    pkg_list) echo "{$packages}";;
    pkg_install) new="\"$name\": \"${version:-1.0}\"" packages="$packages, $new"; echo "{$new}";;
    pkg_remove) echo "No such package";;
    ps) echo "{\"apache\": \"$apache\", \"redbull\": \"running\"}";;
    start | restart) apache=running; echo "{\"$name\": \"running\"}";;
    stop) apache=stopped; echo "{\"$name\": \"stopped\"}";;
  esac
done
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers.get("Authorization")))
        packages, services = self.server.packages, self.server.services
        status, headers, reply = 200, {}, None
        match [unquote(part) for part in self.path.removeprefix("/api").split("/")[1:]]:
            case ["ping"]:
                reply = {"comment": "pong", "ret": not self.server.outage}
            case ["fix_outage"]:
                self.server.outage, reply = False, {"fixed": True}
            case ["info"]:
                reply = {"os": "RestExampleOS", "kernel": "0.0000001", "housecat": "Tom"}
            case ["package", "list"]:
                reply = packages
            case ["package", "install", name, version]:
                packages[name] = version
                reply = {"comment": "installed", "ret": True}
            case ["package", "remove", name]:
                reply = {"comment": "removed", "ret": bool(packages.pop(name, None))}
            case ["package", "status", name]:
                reply = packages.get(name, {"comment": "not present", "ret": False})
            case ["service", "list"]:
                reply = services
            case ["service", _, name] if name in self.server.redirects:
                status, headers = 302, {"Location": self.server.redirects[name]}
            case ["service", verb, name] if name in services:
                if verb != "status":
                    services[name] = "stopped" if verb == "stop" else "running"
                reply = {"comment": services[name], "ret": True}
            case _:
                status, reply = 404, "no such thing"
        body = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (
            headers | {"Content-Type": "application/json", "Content-Length": len(body)}
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def rest_device(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/"
        server.packages = {"coreutils": "1.05"}
        server.services = {"apache": "stopped", "postgresql": "stopped", "redbull": "running"}
        server.seen, server.redirects, server.outage = [], {}, False
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


JOBS = [
    "test.ping",
    "grains.item os os_family kernel housecat location os_data proxy_functions",
    "pkg.list_pkgs",
    "pkg.install vim",
    "pkg.install curl version=8.1.2",
    "pkg.version curl",
    "pkg.version absent",
    "pkg.version curl vim",
    "pkg.installed curl",
    "pkg.installed absent",
    "pkg.installed curl 8.1.2",
    "pkg.remove vim",
    "pkg.list_pkgs",
    "service.get_all",
    "service.start apache",
    "service.status apache",
    "service.status *e*",
    "service.restart postgresql",
    "service.stop apache",
    "service.list",
    "service.enabled redbull",
    "service.enabled apache",
    "rest_sample_utils.get_test_string",
    "rest_sample_utils.fix_outage",
]


def test_rest_sample_answers_as_in_salt_proxy(master, tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("rest")
    ids = ["rest-stock", "rest-ours"]
    with contextlib.ExitStack() as stack:
        for name in ids:
            url = stack.enter_context(rest_device()).url
            master.set_pillar(name, {"proxy": {"proxytype": "rest_sample", "url": url}})
        host = stack.enter_context(Host(tmp_path / "ours", "--proxyid", ids[1], master=master))
        stack.enter_context(StockProxy(tmp_path / "stock", master, ids[0]))
        host.wait_ready()
        for job in JOBS:
            fun, *args = job.split()
            returns = master.job(ids, fun, args, tgt_type="list", expect=ids)
            theirs, ours = (
                [returns[name][key] for key in ("return", "retcode", "success")] for name in ids
            )
            assert ours == theirs, job


def certificate(directory, name, issuer=None):
    """A file with a certificate for 127.0.0.1, and one with its key."""
    pair = [str(directory / f"{name}.{suffix}") for suffix in ("pem", "key")]
    command = [
        require("openssl"),
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
    ]
    command += ["-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    if issuer:
        command += ["-CA", issuer[0], "-CAkey", issuer[1], "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*command, "-out", pair[0], "-keyout", pair[1]], check=True, capture_output=True)
    return pair


def tls_context(pair, clients=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*pair)
    if clients:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(clients)
    return context


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory = tmp_path_factory.mktemp("samples")
    ca, own = certificate(directory, "ca"), certificate(directory, "own")
    site, client = certificate(directory, "site", ca), certificate(directory, "client", ca)
    with contextlib.ExitStack() as stack:
        contexts = [None, None, tls_context(site), tls_context(own), tls_context(site, ca[0])]
        plain, other, signed, self_signed, mutual = (
            stack.enter_context(rest_device(each)) for each in contexts
        )
        rest = {
            "plain": {"url": plain.url + "api"},
            "basic": {"url": plain.url, "username": "lab", "password": SECRET},
            "in-url": {"url": plain.url.replace("//", f"//lab:{SECRET.replace('@', '%40')}@")},
            "bearer": {"url": plain.url, "token": SECRET},
            "ca": {"url": signed.url, "verify": ca[0]},
            "unverified": {"url": signed.url, "verify": False},
            "self-signed": {"url": self_signed.url, "verify": own[0]},
            "mutual": {
                "url": mutual.url,
                "verify": ca[0],
                "client_cert": client[0],
                "client_key": client[1],
            },
            "no-client-cert": {"url": mutual.url, "verify": ca[0]},
            "other-client-cert": {
                "url": mutual.url,
                "verify": ca[0],
                "client_cert": own[0],
                "client_key": own[1],
            },
            "other-client-key": {
                "url": mutual.url,
                "verify": ca[0],
                "client_cert": client[0],
                "client_key": own[1],
            },
            "untrusted": {"url": signed.url},
            "blank-verify": {"url": signed.url, "verify": ""},
            "other-ca": {"url": signed.url, "verify": own[0]},
            "other-name": {"url": signed.url.replace("127.0.0.1", "localhost"), "verify": ca[0]},
            "no-ca-file": {"url": signed.url, "verify": str(directory / "absent.pem")},
            "no-scheme": {"url": "127.0.0.1/api"},
        }
        devices = {name: {"proxytype": "rest_sample"} | settings for name, settings in rest.items()}
        toy = Sshd()
        toy.config["ForceCommand"] = toy.install("toy", TOY_SHELL)
        devices["toy"] = stack.enter_context(toy).settings(proxytype="ssh_sample")
        env = dict.fromkeys(["http_proxy", "https_proxy", "ALL_PROXY"], other.url) | {
            "no_proxy": "",
            "NO_PROXY": "",
        }
        host = stack.enter_context(
            Host(directory / "host", "-l", "trace", inventory=devices, env=env)
        )
        host.wait_ready("plain")

        def call(device, fun, *args):
            return host.call(device, fun, *args)[device]

        yield SimpleNamespace(host=host, call=call, plain=plain, other=other, toy=toy)


@pytest.mark.parametrize("device", ["plain", "ca", "unverified", "self-signed", "mutual"])
def test_http_and_https(lab, device):
    lab.host.wait_ready(device, timeout=30)
    assert lab.call(device, "pkg.version", "coreutils") == "1.05"
    assert not lab.other.seen, "a proxy named in the environment was used"


@pytest.mark.parametrize(
    ("device", "complaint"),
    [
        ("untrusted", "set verify to a file"),
        ("blank-verify", "invalid peer certificate"),
        ("other-ca", "invalid peer certificate"),
        ("other-name", "not valid for name"),
        ("no-ca-file", "absent.pem: No such file"),
        ("no-scheme", "url must start with http"),
    ],
)
def test_a_server_that_cannot_be_trusted_or_found(lab, device, complaint):
    assert complaint in lab.call(device, "pkg.list_pkgs")


@pytest.mark.parametrize("device", ["no-client-cert", "other-client-cert", "other-client-key"])
def test_a_client_that_cannot_prove_itself_gets_nothing(lab, device):
    assert lab.call(device, "test.ping") is not True
    assert "127.0.0.1" in lab.call(device, "pkg.list_pkgs")


def test_the_host_adds_credentials_and_never_shows_them(lab):
    basic = "Basic " + base64.b64encode(f"lab:{SECRET}".encode()).decode()
    for device, header in [
        ("basic", basic),
        ("in-url", basic),
        ("bearer", f"Bearer {SECRET}"),
        ("plain", None),
    ]:
        lab.host.wait_ready(device)
        lab.call(device, "pkg.version", device)
        assert [sent for path, sent in lab.plain.seen if path.endswith(f"/status/{device}")] == [
            header
        ]
    assert "4Vn" not in lab.host.log()


def test_names_and_redirects_stay_within_the_origin(lab):
    lab.call("plain", "pkg.install", "../../a b?c#d")
    assert lab.plain.packages["../../a b?c#d"] == "1.0"
    lab.plain.redirects = {"near": "/service/status/redbull", "far": lab.other.url, "loop": "loop"}
    assert lab.call("basic", "service.running", "near") is True
    assert "outside the endpoint" in lab.call("basic", "service.running", "far")
    assert "redirects" in lab.call("basic", "service.running", "loop")
    assert "status 404" in lab.call("basic", "service.running", "absent")
    assert not lab.other.seen


def test_rest_sample_ping_follows_the_device(lab):
    lab.plain.outage = True
    assert lab.call("plain", "test.ping") is False
    lab.call("plain", "rest_sample_utils.fix_outage")
    assert lab.call("plain", "test.ping") is True


def test_ssh_sample(lab):
    sshd.require_isolation()
    lab.host.wait_ready("toy")
    for job, expected in [
        ("test.ping", True),
        ("grains.item os housecat:name", {"os": "SshExampleOS", "housecat:name": "Tom"}),
        ("pkg.install vim version=9.1.2", {"vim": "9.1.2"}),
        ("pkg.list_pkgs", {"coreutils": "1.05", "vim": "9.1.2"}),
        ("pkg.remove absent", "ERROR: the device answered pkg_remove with: No such package"),
        ("service.start apache", {"apache": "running"}),
        ("service.status apache", True),
        ("service.stop apache", {"apache": "stopped"}),
        ("service.status *", {"apache": False, "redbull": True}),
    ]:
        assert lab.call("toy", *job.split()) == expected, job
    assert "is not one word" in lab.call("toy", "service.stop", "redbull\nstart apache")
    lab.toy.signal_connections()
    wait_for(lambda: lab.toy.connections() == 0)
    assert lab.call("toy", "service.list") == {"apache": "stopped", "redbull": "running"}
