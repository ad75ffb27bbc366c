"""SSH servers with a real package manager or init system, whose state is private to each."""

import subprocess

from . import sshd
from .sshd import Sshd
from .util import CACHE, ROOT, require, require_slow_tier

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
    require_slow_tier("a private systemd")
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
