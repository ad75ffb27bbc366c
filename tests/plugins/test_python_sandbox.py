"""What a site's Python may reach: secrets, the network, files and other functions."""

import json

import pytest
from harness.acme import PASSWORD, code, refused, running

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2400)]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running(tmp_path_factory.mktemp("python")) as lab:
        yield lab


def test_a_granted_secret_is_where_modules_look_for_it(lab):
    for place in ("__opts__['proxy']['auth'].get('{}')", "__salt__['pillar.get']('proxy:auth:{}')"):
        assert code(lab, place.format("pin_token"), "a2") == "p1"
        assert "add auth:token to plugin_grants" in refused(lab, place.format("token"), "a2")


def test_logging_reaches_the_log_without_credentials(lab):
    code(
        lab,
        f"import logging; logging.getLogger('x').warning('seen %s', '{PASSWORD}'); print('out'); 1",
    )
    assert "seen <redacted>" in lab.log() and PASSWORD not in lab.log()


CLIENTS = {
    "requests": "import requests; requests.get(URL, verify=VERIFY).text",
    "query": "import salt.utils.http as h; h.query(URL, verify_ssl=VERIFY)['body']",
    "urllib": "import ssl, urllib.request as u; "
    "c = None if VERIFY else ssl._create_unverified_context(); "
    "u.urlopen(URL, context=c).read().decode()",
}


@pytest.mark.parametrize("client", CLIENTS)
def test_http_reaches_the_device_and_what_is_granted(lab, client):
    def get(url, verify=True):
        return f"URL, VERIFY = {url!r}, {verify}; {CLIENTS[client]}"

    own, other = f"http://{lab.device.address}", f"http://{lab.forbidden.address}"
    assert json.loads(code(lab, get(f"{own}/old"))) == ["GET", "/echo", None, ""]
    assert json.loads(code(lab, get(f"http://{lab.granted.address}/a?b=1")))[1:3] == [
        "/a?b=1",
        "Bearer tick3t",
    ]
    for text, device in [(get(other), "a1"), (get(f"{own}/to/{other}/"), "a1"), (get(own), "d1")]:
        assert "which is not its device; set plugin_grants:run:endpoints" in refused(
            lab, text, device
        )
    assert lab.forbidden.seen == []

    secure = f"https://{lab.secure.address}/whoami"
    assert code(lab, get(secure, verify=False), "tls") == "nobody"
    lab.secure.seen.clear()
    refused(lab, get(secure), "tls")
    refused(lab, get(secure, verify=False), "strict")
    assert lab.secure.seen == []


def test_a_certificate_file_that_a_module_names_is_not_ignored(lab):
    start = f"import requests, ssl, urllib.request as u; URL = 'https://{lab.secure.address}/'; "
    lab.secure.seen.clear()
    for text, setting in [
        ("requests.get(URL, verify='/ca.pem')", "ca_bundle"),
        ("u.urlopen(URL, context=ssl.create_default_context(cafile='/ca.pem'))", "ca_bundle"),
        ("requests.get(URL, verify=False, cert='/me.pem')", "client_cert"),
    ]:
        assert f"set {setting} to that file" in refused(lab, start + text, "tls")
    assert lab.secure.seen == []
    assert code(lab, start + "requests.get(URL, verify='/ca.pem').status_code", "lax") == 200


def test_bodies_and_statuses(lab):
    start = f"import requests, urllib.request as u; URL = 'http://{lab.device.address}'; "
    posted = code(lab, start + "requests.post(URL + '/p', data={'a': 'é'}, auth=('u', 'p')).json()")
    assert posted == ["POST", "/p", "Basic dTpw", "a=%C3%A9"]
    assert (
        json.loads(code(lab, start + "u.urlopen(URL, iter([b'a', b'b'])).read().decode()"))[3]
        == "ab"
    )
    assert code(lab, start + "requests.get(URL + '/zipped').text") == "unzipped"
    assert code(lab, start + "requests.get(URL + '/old', allow_redirects=False).status_code") == 302
    assert "HTTP Error 404: Not Found" in refused(lab, start + "u.urlopen(URL + '/absent')")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("__opts__['proxy'].get('password')", "add password to plugin_grants:run:secrets"),
        ("__pillar__['proxy']['password']", "add password to plugin_grants:run:secrets"),
        ("__salt__['cmd.run']('true')", "add cmd.run to plugin_grants:run:calls"),
        ("__proxy__['acme.session']().get.__globals__", "private to the driver"),
        ("import socket; socket.socket()", "opens sockets"),
        ("import threading; threading.Thread().start()", "starts threads"),
        ("import subprocess; 1", "subprocess starts processes"),
        ("import fast; 1", "fast is a C extension"),
        ("open('/out/new', 'w')", "PermissionError"),
        ("bytearray(100 << 20)", "needs more than 64 MiB of memory"),
        ("object()", "is not data"),
    ],
)
def test_what_the_sandbox_refuses(lab, text, why):
    assert why in refused(lab, text)
    assert PASSWORD not in str(code(lab, "dict(__opts__), dict(__pillar__)"))
