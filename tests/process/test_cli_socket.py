"""The control socket, as another tool would use it."""

import json
import socket
import stat

import pytest
from harness.host import Host

DUMMY = ("--proxytype", "dummy")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    # Too long for a socket address.
    with Host(tmp_path_factory.mktemp("socket") / ("long" * 30), *DUMMY) as running:
        yield running.wait_ready("dummy")


def path(host):
    (folder,) = host.home.glob(".local/state/proxyhost/run/configs/etc-*")
    return folder / "control/dummy.sock"


@pytest.fixture
def exchange(host, monkeypatch):
    monkeypatch.chdir(path(host).parent)

    def send(request):
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(30)
            client.connect(path(host).name)
            client.sendall(request if isinstance(request, bytes) else json.dumps(request).encode())
            client.shutdown(socket.SHUT_WR)
            replies = [json.loads(line) for line in client.makefile()]
        return [reply for reply in replies if reply["kind"] != "waiting"]

    return send


def test_the_documented_exchange(exchange):
    job, *rest = exchange({"version": 1, "kind": "call", "tgt": "*", "fun": "test.ping", "new": 1})
    assert (job["kind"], len(job["jid"])) == ("job", 20)
    assert rest == [
        {"kind": "matched", "ids": ["dummy"]},
        {
            "kind": "return",
            "id": "dummy",
            "return": True,
            "retcode": 0,
            "success": True,
            "out": None,
        },
        {"kind": "end"},
    ]


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        (b"", "no request came"),
        (b"hello\n", "not JSON"),
        (b"[]\n", "not a JSON object"),
        pytest.param(b"[" * 10_000, "nested too deeply", id="deep"),
        pytest.param(b" " * (8 * 2**20 + 1), "larger than 8 MiB", id="large"),
        ({"version": 2, "kind": "status"}, "speaks version 1"),
        ({"version": 1, "kind": "dance"}, "does not know the request 'dance'"),
        ({"version": 1, "kind": "call", "tgt": "*"}, "has no 'fun'"),
        (
            {"version": 1, "kind": "call", "tgt": "*", "fun": "test.ping", "timeout": -1},
            "'timeout'",
        ),
    ],
)
def test_a_bad_request_is_refused_and_the_host_carries_on(host, exchange, sent, said):
    [reply] = exchange(sent)
    assert reply["kind"] == "error"
    assert said in reply["message"]
    assert host.call("dummy", "test.ping") == {"dummy": True}


def test_only_the_owner_has_access(host):
    assert stat.S_IMODE(path(host).stat().st_mode) == 0o600
    assert stat.S_IMODE(path(host).parent.stat().st_mode) == 0o700


def test_a_live_host_keeps_its_socket_and_a_dead_one_loses_it(host):
    second = host.run("run", *DUMMY)
    assert second.returncode == 1
    assert "proxyhost is already running" in second.stderr
    assert host.call("dummy", "test.ping") == {"dummy": True}
    host.kill()
    assert path(host).exists()
    assert "no host of this user is running" in host.run("status").stderr
    host.start().wait_ready("dummy")


def test_hosts_that_share_a_config_answer_as_one(host):
    with Host(host.dir, *DUMMY, "--proxyid", "other") as other:
        other.wait_ready("dummy", "other")
        assert host.call("*", "test.ping") == {"dummy": True, "other": True}
        assert host.call("*", "test.ping", flags=["--proxyid", "other"]) == {"other": True}
    assert list(host.status()) == ["dummy"]
