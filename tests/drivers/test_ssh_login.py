"""Logins and host keys, against real OpenSSH servers."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import sshd
from harness.host import Host
from harness.process import Process
from harness.sshd import PASSWORD, Sshd, keygen
from harness.util import free_port, require, wait_for

MARKER = "marker-5Zq8"
PHRASE = "phrase-3Kd1"


def public(key):
    return " ".join(Path(f"{key}.pub").read_text().split()[:2])


def fingerprint(key):
    return subprocess.check_output(["ssh-keygen", "-lf", key], text=True).split()[1]


def start_agent(directory, key, stack):
    path = directory / "agent"
    stack.callback(Process([require("ssh-agent"), "-D", "-a", path], directory / "agent.log").end)
    wait_for(path.exists)
    subprocess.run(
        ["ssh-add", "-q", key], env=os.environ | {"SSH_AUTH_SOCK": str(path)}, check=True
    )
    return str(path)


def key_devices(server, directory):
    def key(name, *how):
        return str(server.authorize(keygen(directory / name, *how)))

    locked = key("locked", "ed25519", PHRASE, "-a", "2")
    certified = keygen(directory / "certified")
    sign = [
        "ssh-keygen",
        "-q",
        "-s",
        directory / "ca",
        "-I",
        "test",
        "-n",
        "lab",
        f"{certified}.pub",
    ]
    subprocess.run(sign, check=True)
    windows = directory / "windows"
    windows.write_bytes(b"\xef\xbb\xbf" + server.key.read_bytes().replace(b"\n", b"\r\n"))
    stranger = str(keygen(directory / "stranger"))
    return {
        "key": server.key_settings(),
        "key-crlf": server.key_settings(priv=str(windows)),
        "ecdsa": server.key_settings(priv=None, key_file=key("ecdsa", "ecdsa")),
        "rsa-pem": server.key_settings(
            priv=key("rsa", "rsa", PHRASE, "-m", "PEM"), passphrase=PHRASE
        ),
        "passphrase": server.key_settings(priv=locked, priv_passwd=PHRASE),
        "certificate": server.key_settings(priv=str(certified)),
        "agent": server.settings(password=None),
        "key-then-password": server.settings(priv=stranger),
        "wrong-key": server.key_settings(priv=stranger),
        "wrong-passphrase": server.key_settings(priv=locked, priv_passwd=MARKER),
        "no-passphrase": server.key_settings(priv=locked),
        "no-key-file": server.key_settings(priv=str(directory / "absent")),
        "not-a-key": server.key_settings(priv=f"{locked}.pub"),
        "agent-forbidden": server.settings(password=None, identities_only=True),
    }


def host_key_devices(server, directory):
    def known(name, line):
        (directory / name).write_text(line + "\n")
        return str(directory / name)

    name = f"[127.0.0.1]:{server.port}"
    ours, second, other = *map(public, server.host_keys), public(directory / "ca")
    hashed = known("hashed", f"{name} {ours}")
    subprocess.run(["ssh-keygen", "-H", "-f", hashed], check=True, capture_output=True)
    changed = known("changed", f"{name} {other}")

    def strict(file):
        return server.settings(strict_host_keys=True, known_hosts_file=file)

    return {
        "pinned": server.settings(host_key_fingerprint=fingerprint(server.host_keys[0])),
        "hashed": strict(hashed),
        "second-key-type": strict(known("second", f"{name} {second}")),
        "ignored": server.settings(known_hosts_file=changed, ignore_host_keys=True),
        "unchecked": server.settings(known_hosts_file=changed, no_host_keys=True),
        "wrong-pin": server.settings(host_key_fingerprint=fingerprint(directory / "ca")),
        "unknown": strict(known("empty", "")),
        "revoked": server.settings(known_hosts_file=known("revoked", f"@revoked * {ours}")),
    }


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory = tmp_path_factory.mktemp("logins")
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        authority = {"TrustedUserCAKeys": f"{keygen(directory / 'ca')}.pub"}
        server = enter(Sshd(authority, key_types=["ed25519", "ecdsa"]))
        legacy = enter(Sshd(sshd.LEGACY, key_types=["rsa"]))
        both = enter(Sshd({"AuthenticationMethods": "password,publickey"}))
        pam = {"UsePAM": "yes", "KbdInteractiveAuthentication": "yes"} if server.isolated else {}
        guarded = enter(Sshd(pam))
        asking = enter(Sshd(pam | {"PasswordAuthentication": "no"}))
        silent = enter(socket.create_server(("127.0.0.1", 0)))
        salt_ssh = {"username": None, "password": None, "user": "lab", "passwd": PASSWORD}
        devices = {
            "password": server.settings(),
            "salt-ssh-names": server.settings(**salt_ssh, port=str(server.port)),
            "two-factors": both.settings(priv=str(both.key)),
            "interactive": asking.settings(),
            "legacy": legacy.key_settings(
                priv=str(legacy.authorize(keygen(directory / "old", "rsa"))), legacy_algorithms=True
            ),
            "too-old": legacy.settings(),
            "wrong-password": guarded.settings(
                password=MARKER, secret=MARKER, sudo_password=MARKER
            ),
            "wrong-answer": asking.settings(password=MARKER),
            "closed": server.settings(port=free_port()),
            "silent": server.settings(port=silent.getsockname()[1], timeout=2),
            "jump": server.settings(ssh_options=["ProxyCommand=socat - TCP:%h:%p"]),
        }
        devices |= key_devices(server, directory) | host_key_devices(server, directory)
        env = {"SSH_AUTH_SOCK": start_agent(directory, server.key, stack)}
        host = enter(Host(directory / "host", "-l", "trace", inventory=devices, env=env))
        host.wait_ready("password")
        yield SimpleNamespace(
            host=host, devices=devices, server=server, guarded=guarded, asking=asking
        )


def failure(lab, device):
    return wait_for(lambda: lab.host.status()[device].get("error"), what=f"{device} to fail")


@pytest.mark.parametrize(
    "device",
    [
        "password",
        "salt-ssh-names",
        "key",
        "key-crlf",
        "ecdsa",
        "rsa-pem",
        "passphrase",
        "certificate",
        "agent",
        "key-then-password",
        "two-factors",
        "interactive",
        "legacy",
        "pinned",
        "hashed",
        "second-key-type",
        "ignored",
        "unchecked",
    ],
)
def test_login(lab, device):
    if device == "interactive":
        sshd.require_isolation()
    lab.host.wait_ready(device, timeout=30)
    port = lab.host.call(device, "cmd.run", "echo ${SSH_CONNECTION##* }")
    assert port == {device: str(lab.devices[device]["port"])}


FAILURES = {
    "wrong-password": ["login as lab failed: the password was refused"],
    "wrong-key": ["the key SHA256:", "was refused"],
    "wrong-passphrase": ["locked: the passphrase is wrong"],
    "no-passphrase": ["locked: it is encrypted; set priv_passwd"],
    "no-key-file": ["absent: No such file"],
    "not-a-key": ["locked.pub: it is not a private key"],
    "agent-forbidden": ["asks for publickey or password, and no such credential is set"],
    "wrong-pin": ["which is not in host_key_fingerprint"],
    "unknown": ["empty and strict_host_keys is set"],
    "revoked": ["is revoked in"],
    "too-old": ["offers diffie-hellman-group14-sha1", "legacy_algorithms: true"],
    "closed": ["Connection refused"],
    "silent": ["timed out after 2s waiting for the SSH handshake"],
}


@pytest.mark.parametrize("device", FAILURES)
def test_a_failed_login_names_the_address_and_the_cause(lab, device):
    failure(lab, device)
    said = lab.host.call(device, "cmd.run", "id")[device]
    for words in [f"127.0.0.1:{lab.devices[device]['port']}", *FAILURES[device]]:
        assert words in said


def test_an_ssh_option_that_cannot_be_honoured_is_refused(lab):
    assert "ProxyCommand is supported only as" in failure(lab, "jump")


def test_s6_a_silent_device_holds_up_no_other(lab):
    answers = lab.host.call("password,silent,key", "cmd.run", "echo here", flags=["-L"])
    assert answers["password"] == answers["key"] == "here"
    assert f"127.0.0.1:{lab.devices['silent']['port']}: timed out" in answers["silent"]


def test_a_wrong_password_is_sent_once_whatever_the_methods_and_retries(lab):
    sshd.require_isolation()
    for device, server in [("wrong-password", lab.guarded), ("wrong-answer", lab.asking)]:
        assert "the password was refused" in failure(lab, device)
        for _ in range(3):
            assert "auth_retry_interval" in lab.host.call(device, "cmd.run", "id")[device]
        assert (
            server.log().count("Failed password")
            + server.log().count("PAM: Authentication failure")
            == 1
        )


def test_s24_no_secret_in_logs_grains_or_returns(lab):
    failure(lab, "wrong-password")
    seen = [lab.host.call("*", fun) for fun in ("grains.items", "test.ping")]
    seen += [lab.host.call("*", "cmd.run", "id"), lab.host.status(), lab.host.log()]
    assert "logged in as lab" in lab.host.log()
    for secret in (MARKER, PASSWORD, PHRASE):
        assert secret not in str(seen)


def test_a_changed_host_key_is_refused_until_the_advice_is_followed(tmp_path):
    with Sshd() as server, Host(tmp_path, inventory={"box": server.settings()}) as host:
        host.wait_ready()
        server.stop()
        keygen(server.host_keys[0])
        server.start()
        said = host.call("box", "cmd.run", "echo here")["box"]
        assert (
            f"the host key has changed, to ssh-ed25519 {fingerprint(server.host_keys[0])}" in said
        )
        assert "password" not in server.log()
        advice = said[said.index("ssh-keygen -R") :].splitlines()[0]
        subprocess.run(advice, shell=True, check=True, capture_output=True)
        host.call("box", "status.proxy_reconnect", "ssh")
        assert host.call("box", "cmd.run", "echo here") == {"box": "here"}
