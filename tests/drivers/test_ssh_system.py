"""The ssh driver's pkg.* and service.*, on real tools whose state is private to each server."""

import contextlib
import json
import random

import pytest
from harness import sshd
from harness.host import Host
from harness.systems import apt_server, openrc_server, rpm_servers, run, systemd_server, sysv_server
from harness.util import require

# One of the servers runs a private systemd, and another mounts cgroups.
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    sshd.require_isolation()
    directory = tmp_path_factory.mktemp("system")
    servers = {"apt": apt_server(directory), "systemd": systemd_server(), "sysv": sysv_server()}
    servers |= rpm_servers(directory) | {"openrc": openrc_server()}
    with contextlib.ExitStack() as stack:
        devices = {
            name: stack.enter_context(server).settings(sudo=True)
            for name, server in servers.items()
        }
        host = stack.enter_context(Host(directory / "host", inventory=devices)).wait_ready()
        yield lambda device, fun, *args: host.call(device, fun, *args)[device]


def changed(old, new):
    return {"old": old, "new": new}


@pytest.mark.parametrize("device", ["apt", "dnf", "zypper"])
def test_the_life_of_a_package(call, device):
    def pkg(fun, *args):
        return call(device, f"pkg.{fun}", *args)

    assert pkg("latest_version", "alpha", "absent") == {"alpha": "2.0-1", "absent": ""}
    both = "pkgs=" + json.dumps([{"alpha": "1.0-1"}, "beta"])
    assert pkg("install", both) == {"alpha": changed("", "1.0-1"), "beta": changed("", "1.0-1")}
    assert pkg("install", "beta") == {}
    assert pkg("list_pkgs") == {"alpha": "1.0-1", "beta": "1.0-1"}
    assert pkg("version", "alpha") == "1.0-1"
    assert pkg("version", "b*", "absent") == {"beta": "1.0-1", "absent": ""}
    assert pkg("list_upgrades", "refresh=False") == {"alpha": "2.0-1"}
    assert pkg("upgrade", "refresh=False") == {"alpha": changed("1.0-1", "2.0-1")}
    assert pkg("upgrade_available", "alpha", "refresh=False") is False
    assert pkg("remove", "alpha,absent") == {"alpha": changed("2.0-1", "")}
    assert pkg("install", "alpha") == {"alpha": changed("", "2.0-1")}
    assert pkg("purge", "beta") == {"beta": changed("1.0-1", "")}
    said = pkg("install", "absent")
    assert said.startswith("ERROR: Problem encountered installing package(s)") and "absent" in said


def test_versions_compare_as_the_devices_package_manager_has_them(call):
    chance, pieces = random.Random(3), ["1", "02", "10", "a", "B", ".", "_", "+", "~", "^"]
    pairs = [
        ["1" + "".join(chance.choices(pieces, k=chance.randrange(4))) for _ in "ab"]
        for _ in range(40)
    ]
    lua = "".join(f'%{{lua:print(rpm.vercmp("{a}", "{b}"))}} ' for a, b in pairs)
    expected = [int(sign) for sign in run(require("rpm"), "--eval", lua).split()]
    template = (
        "[" + ",".join(f"{{{{ salt.pkg.version_cmp('{a}', '{b}') }}}}" for a, b in pairs) + "]"
    )
    assert call("dnf", "slsutil.renderer", "string=" + json.dumps(template)) == expected
    assert [call(it, "pkg.version_cmp", "1.0.a", "1.0.1") for it in ("apt", "dnf")] == [1, -1]

    def would_change(version):
        job = ["state.single", "pkg.installed", "alpha", f"version='{version}'", "test=True"]
        (result,) = call("dnf", *job).values()
        return result["result"] is None

    call("dnf", "pkg.install", "alpha", "version=2.0-1")
    assert [would_change(it) for it in ("2.0", ">2.a", "<2.a", "0:2.0-1")] == [
        False,
        False,
        True,
        False,
    ]


def test_names_stay_names(call):
    for name in ["--version", "alpha-", "./alpha.deb", "alpha beta", "?installed"]:
        assert "is not a valid name" in call("apt", "pkg.install", f"name={json.dumps(name)}")
    assert "Unable to locate package a;id" in call("apt", "pkg.install", "a;id")
    assert "Unable to locate package alph." in call("apt", "pkg.install", "alph.")
    assert "is not a valid name" in call("sysv", "service.start", "../../bin/id")


def test_grains_of_other_systems(call):
    for device, expected in [
        ("dnf", ["Rocky", "RedHat", "Rocky Linux-9"]),
        ("zypper", ["SUSE", "Suse", "SLES-15"]),
    ]:
        assert list(call(device, "grains.item", "os", "os_family", "osfinger").values()) == expected
    assert call("systemd", "grains.get", "init") == "systemd"


@pytest.mark.parametrize("device", ["systemd", "openrc", "sysv"])
def test_the_life_of_a_service(call, device):
    def service(fun, *args):
        return call(device, f"service.{fun}", *args)

    assert (service("available", "demo"), service("missing", "absent")) == (True, True)
    assert "demo" in service("get_all") and "demo" in service("get_disabled")
    for verb, running in [("start", True), ("restart", True), ("stop", False)]:
        assert service(verb, "demo") is True
        assert service("status", "demo") is running
        assert ("demo" in service("get_running")) is running
        assert ("sleep 600" in call(device, "cmd.run", "ps -A -o args")) is running
    assert service("status", "dem*") == {"demo": False}
    for verb, enabled in [("enable", True), ("disable", False)] * 2:
        assert service(verb, "demo") is True
        assert (service("enabled", "demo"), service("disabled", "demo")) == (enabled, not enabled)
        assert ("demo" in service("get_enabled")) is enabled
    said = service("start", "absent")
    assert said.startswith("ERROR: ") and "absent" in said
