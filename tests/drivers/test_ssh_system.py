"""The ssh driver's pkg.* and service.*, on real tools whose state is private to each server."""

import contextlib
import json
import random
import subprocess

import pytest
from harness import sshd
from harness.host import Host
from harness.sshd import Sshd
from harness.util import CACHE, ROOT, require

PACKAGES = [("alpha", "1.0"), ("alpha", "2.0"), ("beta", "1.0")]
PRIVATE = "for dir in /var/lib /var/cache; do mount -t tmpfs -o mode=755 tmpfs $dir; done\n"

INIT_SCRIPT = """#!/bin/sh
### BEGIN INIT INFO
# Provides: demo
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case $1 in
  start) sleep 600 & echo $! >/run/demo.pid;;
  stop) kill $(cat /run/demo.pid); rm /run/demo.pid;;
  restart) $0 stop; $0 start;;
  status) [ -f /run/demo.pid ] || exit 3;;
esac
"""
UNIT = "[Service]\nExecStart=/bin/sleep 600\n[Install]\nWantedBy=default.target\n"


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def apt_server(directory):
    repo = directory / "debs"
    for name, version in PACKAGES:
        control = repo / f"{name}-{version}/DEBIAN/control"
        control.parent.mkdir(parents=True)
        control.write_text(
            f"Package: {name}\nVersion: {version}-1\nArchitecture: all\n"
            "Maintainer: tests\nDescription: none\n"
        )
        (control.parents[1] / "etc").mkdir()
        (control.parents[1] / f"etc/{name}.conf").touch()
        control.with_name("conffiles").write_text(f"/etc/{name}.conf\n")
        run(require("dpkg-deb"), "--build", control.parents[1])
    (repo / "Packages").write_bytes(
        run(require("dpkg-scanpackages"), "--multiversion", ".", cwd=repo)
    )
    setup = f"""{PRIVATE}
        cp -r {repo} /run/repo
        mkdir -p /var/lib/dpkg/updates /var/lib/dpkg/info /var/lib/apt/lists/partial /var/log/apt
        mkdir -p /var/cache/apt/archives/partial
        touch /var/lib/dpkg/status
        mount -t tmpfs tmpfs /etc/apt
        mkdir /etc/apt/apt.conf.d /etc/apt/preferences.d
        echo 'deb [trusted=yes] file:/run/repo ./' >/etc/apt/sources.list"""
    return Sshd(setup=setup)


def rpm_servers(directory):
    for name, version in PACKAGES:
        spec = directory / "package.spec"
        spec.write_text(
            f"Name: {name}\nVersion: {version}\nRelease: 1\n"
            "Summary: none\nLicense: none\n"
            "BuildArch: noarch\n%description\n%files\n"
        )
        run(
            require("rpmbuild"),
            "-bb",
            "--define",
            f"_topdir {directory}",
            spec,
            env={"HOME": directory, "PATH": sshd.PATH},
        )
    run(require("createrepo_c"), directory / "RPMS")
    repo = "[local]\nname=local\nbaseurl=file:///run/repo\ngpgcheck=0\nenabled=1\n"
    setup = f"{PRIVATE} cp -r {directory}/RPMS /run/repo"
    dnf = {
        "os-release": 'NAME="Rocky Linux"\nID="rocky"\nID_LIKE="rhel fedora"\nVERSION_ID="9.4"\n',
        "dnf/dnf.conf": "[main]\nreposdir=/etc/local.d\nplugins=0\n",
        "dnf/vars/releasever": "9",
        "local.d/local.repo": repo,
    }
    zypper = {
        "os-release": 'NAME="SLES"\nID="sles"\nID_LIKE="suse"\nVERSION_ID="15.6"\n',
        "zypp/zypp.conf": "[main]\nreposdir=/etc/local.d\n",
        "local.d/local.repo": repo,
    }
    require("dnf"), require("zypper")
    # Debian's rpm keeps its database in the home folder, where zypper does not look.
    database = {"rpm/macros": "%_dbpath /var/lib/rpm\n"}
    return {
        name: Sshd(etc=etc | database, setup=setup)
        for name, etc in [("dnf", dnf), ("zypper", zypper)]
    }


def systemd_server():
    require("/lib/systemd/systemd")
    setup = "cp /etc/demo.service /run/user/0/systemd/user/"
    server = Sshd(
        etc={"demo.service": UNIT}, setup=setup, wrapper=[ROOT / "tests/harness/with-systemd"]
    )
    private = "XDG_RUNTIME_DIR=/run/user/0 HOME=/run/user/0"
    server.install("systemctl", f'#!/bin/sh\n{private} exec {require("systemctl")} --user "$@"\n')
    return server


def sysv_server():
    require("update-rc.d")
    setup = """for dir in /etc/init.d /etc/rc?.d; do mount -t tmpfs -o mode=755 tmpfs $dir; done
        install /etc/demo /etc/init.d/demo"""
    return Sshd(etc={"demo": INIT_SCRIPT}, setup=setup)


def openrc_server():
    # OpenRC gives each service a cgroup wherever it finds a hierarchy, whatever rc.conf says.
    setup = f"""mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
        mkdir $layer/usr $layer/usr-work
        mount -t overlay overlay -o lowerdir=/usr,upperdir=$layer/usr,workdir=$layer/usr-work /usr
        cd {require(CACHE / "openrc")}
        for dir in bin sbin lib; do cp -a $dir/. /$dir/; done
        mount -t tmpfs -o mode=755 tmpfs /etc/init.d
        install /etc/demo /etc/init.d/demo
        mkdir -p /run/openrc /etc/runlevels/default
        (cd /run/openrc && mkdir daemons exclusive failed options started starting stopping tmp)
        echo default >/run/openrc/softlevel"""
    script = "#!/sbin/openrc-run\ncommand=/bin/sleep command_args=600\n"
    script += "command_background=yes pidfile=/run/demo.pid\n"
    return Sshd(etc={"demo": script, "rc.conf": "rc_cgroup_mode=none\n"}, setup=setup)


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
