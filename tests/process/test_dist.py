"""What `make dist` ships, installed outside the checkout."""

import os
import subprocess
import tarfile

import pytest
from harness.host import binary
from harness.life import DUMMY, require_root
from harness.util import ROOT, require

FILES = [
    "bin/proxyhost",
    "lib/systemd/system/proxyhost.service",
    "lib/systemd/system/proxyhost@.service",
    "share/man/man1/proxyhost.1.gz",
    "share/man/man1/proxyhost-run.1.gz",
    "share/bash-completion/completions/proxyhost",
    "share/zsh/vendor-completions/_proxyhost",
    "share/fish/vendor_completions.d/proxyhost.fish",
    "share/doc/proxyhost/docs/operate/operations.md",
    "share/doc/proxyhost/CHANGELOG.md",
    "share/doc/proxyhost/CONTRIBUTING.md",
    "share/doc/proxyhost/SECURITY.md",
]


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    require("dpkg-shlibdeps")
    folder = tmp_path_factory.mktemp("dist")
    settings = [f"DIST_BIN={binary()}", f"DIST_DIR={folder}", "DIST_COMPRESSION=0"]
    run("make", "-C", ROOT, "dist", *settings)
    return folder


@pytest.fixture
def check_installed(make_host, master, monkeypatch, tmp_path):
    def check(prefix, id):
        assert [name for name in FILES if not (prefix / name).is_file()] == []
        monkeypatch.setenv("PROXYHOST_BIN", str(prefix / "bin/proxyhost"))
        monkeypatch.chdir(tmp_path)
        master.set_pillar(id, {"proxy": DUMMY})
        with make_host(id=id, master=master, proxy=None) as host:
            assert os.readlink(f"/proc/{host.wait_ready().pid}/exe") == str(
                prefix / "bin/proxyhost"
            )
            assert master.job(id, "test.ping", expect=[id])[id]["return"] is True
            assert "coreutils" in master.job(id, "pkg.list_pkgs", expect=[id])[id]["return"]

    return check


def test_the_tarball(dist, check_installed, tmp_path):
    [file] = dist.glob("*.tar.gz")
    with tarfile.open(file) as archive:
        archive.extractall(tmp_path, filter="data")
    prefix = tmp_path / file.name.removesuffix(".tar.gz")
    check_installed(prefix, "dist-tar")
    assert "ExecStart=/usr/local/bin/proxyhost" in (prefix / FILES[1]).read_text()
    assert "keepalive" in run("zcat", prefix / FILES[4])
    complete = 'source "$0"; COMP_WORDS=(proxyhost st); COMP_CWORD=1; '
    complete += "_proxyhost proxyhost st; echo $COMPREPLY"
    assert run("bash", "-c", complete, prefix / FILES[5]) == "status\n"


def test_the_deb(dist, check_installed, tmp_path):
    require_root()
    [file] = dist.glob("*.deb")
    assert "libc6" in run("dpkg-deb", "--field", file, "Depends")
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    # The root is empty: its scripts and libraries are this machine's.
    dpkg = [
        "dpkg",
        f"--root={root}",
        f"--log={tmp_path}/log",
        "--force-script-chrootless",
        "--force-depends",
    ]
    run(*dpkg, "--install", file)
    check_installed(root / "usr", "dist-deb")
    assert run(*dpkg, "--verify", "proxyhost") == ""
    assert "ExecStart=/usr/bin/proxyhost" in (root / "usr" / FILES[1]).read_text()
    assert (root / "etc/logrotate.d/proxyhost").is_symlink()
    run(*dpkg, "--purge", "proxyhost")
    assert list(root.glob("[eu]*/**/*proxyhost*")) == []
