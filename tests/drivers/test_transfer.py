"""scp.put and scp.get, on real OpenSSH and Dropbear, and on a server that lies."""

import contextlib
import filecmp
import os
import random
import re
import shutil
from pathlib import Path

import pytest
from harness import sshd
from harness.files import LYING_CONTENTS, lying_server, router_with_files
from harness.guests import guest
from harness.host import Host
from harness.lab import Lab
from harness.python import write

IMAGE = random.Random(1).randbytes(1_300_001)
TREE = {"a.txt": b"a", "a/empty": b"", "a/b/it's $(deep)": b"deep", "z é": b"z"}
WAYS = [(via, protocol) for via in ("openssh", "dropbear") for protocol in ("scp", "sftp")]
protocols = pytest.mark.parametrize("protocol", ["scp", "sftp"])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        router = stack.enter_context(router_with_files())
        liar = stack.enter_context(lying_server())
        devices = {via: router.settings(via) for via in ("openssh", "dropbear")}
        devices |= {
            "telnet": router.settings("telnet", password=sshd.PASSWORD, skip_connect_on_init=True)
            | {"ssh_login_port": router.ports["openssh"]},
            "console": router.settings("telnet", password=sshd.PASSWORD, skip_connect_on_init=True),
            "napalm": router.settings(proxytype="napalm", driver="frr", device_type=None),
            "liar": liar.settings(proxytype="dummy"),
        }
        lab = Lab(tmp_path_factory.mktemp("transfer"), devices)
        write(lab.files, {"os.bin": IMAGE} | {f"tree/{name}": data for name, data in TREE.items()})
        lab.router, lab.liar = router, liar
        yield stack.enter_context(lab).wait_ready(timeout=300)


@pytest.fixture
def flash(lab, tmp_path):
    """An empty folder on the router."""
    folder = lab.router.dir / tmp_path.name
    folder.mkdir()
    shutil.chown(folder, 14600, 14600)
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize(("via", "protocol"), WAYS)
def test_a_file_goes_and_comes_back_with_its_time(lab, flash, tmp_path, via, protocol):
    os.utime(lab.files / "os.bin", (1_500_000_000, 1_600_000_000))
    options = {"protocol": protocol, "preserve_times": True}
    assert lab.ok(via, "scp.put", "salt://os.bin", flash / "new os;.bin", **options) is None
    assert lab.ok(via, "scp.get", flash / "new os;.bin", tmp_path, **options) is None
    assert contents(flash) == contents(tmp_path) == {"new os;.bin": IMAGE}
    copy = (tmp_path / "new os;.bin").stat()
    assert (copy.st_mtime, copy.st_mode & 0o777) == (1_600_000_000, 0o600)


@pytest.mark.parametrize(("via", "protocol"), WAYS)
def test_a_folder_goes_and_comes_back(lab, flash, tmp_path, via, protocol):
    options = {"protocol": protocol, "recursive": True}
    lab.ok(
        via,
        "scp.put",
        files=["salt://tree", "salt://tree/a.txt"],
        remote_path=str(flash),
        **options,
    )
    lab.ok(via, "scp.put", lab.files / "tree", flash / "renamed", **options)
    assert contents(flash / "tree") == contents(flash / "renamed") == TREE
    lab.ok(via, "scp.get", flash, tmp_path / "copy", **options)
    assert contents(tmp_path / "copy") == contents(flash)
    assert (flash / "a.txt").read_bytes() == b"a"


@protocols
def test_a_failure_quotes_the_server_and_spoils_no_local_file(lab, flash, tmp_path, protocol):
    (tmp_path / "backup").write_text("old")
    for args, complaint in [
        (["scp.get", flash / "absent", tmp_path / "backup"], "No such file"),
        (["scp.get", flash, tmp_path / "backup"], "not a regular file|it is a folder"),
        (["scp.put", "salt://os.bin", "/etc/os.bin"], "Permission denied"),
        (["scp.put", "salt://os.bin", "/dev/full"], "No space left|Failure"),
        (
            ["scp.put", "['salt://os.bin', 'salt://tree/a.txt']", flash / "one"],
            "No such|not a folder",
        ),
    ]:
        assert re.search(complaint, lab.fails("openssh", *args, protocol=protocol))
    assert (contents(tmp_path), contents(flash)) == ({"backup": b"old"}, {})


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["scp.put", "salt://absent"], "Source file salt://absent not found"),
        (["scp.put", "salt://../etc/proxy"], "not found"),
        (["scp.put", "salt://tree"], "give recursive=True"),
        (["scp.put", "/dev/zero"], "neither a regular file nor a folder"),
        (["scp.put", "salt://os.bin", '"a\\nC0644 1 b"'], "cannot be the name"),
        (["scp.put", "salt://os.bin", "port=2222"], "'port' is refused without hostname"),
        (["scp.put", "salt://os.bin", "pkey=x"], "'pkey' is not a keyword"),
        (["scp.put", "salt://os.bin", "protocol=ftp"], "must be scp or sftp"),
        (["scp.get", "a", "here"], "must be an absolute path"),
        (["napalm.scp_put", "salt://os.bin"], "is not available"),
    ],
)
def test_bad_input_makes_no_login(lab, args, complaint):
    logins = lab.router.sshd.logins()
    assert complaint in lab.fails("openssh", *args)
    assert lab.router.sshd.logins() == logins


def test_napalms_names_and_a_dry_run(lab, flash, tmp_path):
    dry = lab.ok("napalm", "napalm.scp_put", "salt://os.bin", flash, test=True)
    assert (dry, contents(flash)) == ({"test": True, "files": ["os.bin"]}, {})
    lab.ok("napalm", "napalm.scp_put", lab.files / "tree/a.txt", flash, auto_add_policy=True)
    lab.ok("napalm", "napalm.scp_get", flash / "a.txt", tmp_path, protocol="sftp")
    assert contents(tmp_path) == {"a.txt": b"a"}


def test_a_device_whose_port_is_not_sshs(lab, flash):
    lab.ok("telnet", "scp.put", "salt://tree/a.txt", flash)
    assert contents(flash) == {"a.txt": b"a"}
    assert "may be another machine's" in lab.fails("console", "scp.put", "salt://tree/a.txt", flash)


def test_another_server_gets_none_of_the_devices_credentials(lab, flash):
    login = {"hostname": "127.0.0.1", "port": lab.router.ports["openssh"], "username": sshd.USER}
    assert "login as lab failed" in lab.fails("liar", "scp.put", "salt://os.bin", flash, **login)
    lab.ok("liar", "scp.put", "salt://tree/a.txt", flash, password=sshd.PASSWORD, **login)
    assert contents(flash) == {"a.txt": b"a"}


@pytest.mark.parametrize(
    ("script", "complaint", "kept"),
    [
        (b"C4777 1 .profile\nx\0C0644 1 more\ny\0", None, {"asked": b"x"}),
        (b"D0755 0 ..\nC0644 1 a\nx\0E\nC0644 1 b\ny\0", None, {"asked/a": b"x"}),
        (b"D0755 0 d\nC0644 1 ../planted\nx\0E\n", "which is refused", {}),
        (b"D0755 0 d\nD0755 0 ..\nC0644 1 planted\nx\0E\nE\n", "which is refused", {}),
        (b"E\n", "never entered", {}),
        (b"D0755 0 d\n" * 100, "deep", {}),
        (b"C0644 99999999999 a\n", "max_mb", {}),
        (b"C0644 1 a\nx\x01read error\n", "read error", {}),
        (b"Welcome\x1b[2J\n", "does not speak SCP, and says: Welcome [2J", {}),
    ],
)
def test_a_server_chooses_no_local_path(lab, tmp_path, script, complaint, kept):
    lab.liar.script.write_bytes(script)
    succeeded, returned = lab.job("liar", "scp.get", "/asked", tmp_path, recursive=True)
    assert complaint in returned if complaint else succeeded, returned
    assert contents(tmp_path) == kept
    assert not any(path.stat().st_mode & 0o7177 for path in tmp_path.rglob("*") if path.is_file())


def test_a_link_in_the_local_folder_is_not_followed(lab, tmp_path):
    (tmp_path / "asked").mkdir()
    (tmp_path / "asked/out").symlink_to(tmp_path)
    lab.liar.script.write_bytes(b"D0755 0 d\nD0755 0 out\nC0644 1 planted\nx\0E\nE\n")
    assert "not a folder" in lab.fails("liar", "scp.get", "/asked", tmp_path, recursive=True)
    assert not (tmp_path / "planted").exists()


@pytest.mark.parametrize("limit", ["socket_timeout", "transfer_timeout"])
def test_a_server_that_stalls_leaves_no_part_of_a_file(lab, tmp_path, limit):
    lab.liar.script.write_bytes(b"C0644 9 a\nhalf")
    assert limit in lab.fails("liar", "scp.get", "/asked", tmp_path, **{limit: 0.3})
    assert not (tmp_path / "asked").exists()


def test_an_sftp_server_that_reads_little_or_lies(lab, tmp_path):
    options = {"protocol": "sftp", "recursive": True}
    assert "which is refused" in lab.fails("liar", "scp.get", "/folder", tmp_path, **options)
    assert "ended before" in lab.fails("liar", "scp.get", "/short", tmp_path, **options)
    lab.ok("liar", "scp.get", "/file", tmp_path, **options)
    assert contents(tmp_path) == {"file": LYING_CONTENTS}


def test_a_driver_sends_served_files_and_no_local_one(lab, flash, tmp_path):
    devices = {"r1": lab.router.settings(proxytype="rogue", device_type=None)}
    host = Lab(tmp_path, devices)
    write(host.config_dir, {"plugins/rogue.wasm": guest("rogue").read_bytes()})
    write(host.files, {"a": b"a"})
    local = str(host.files / "a")
    with host:
        host.wait_ready(timeout=300)
        host.ok("r1", "rogue.call_on_driver", "scp.put", "salt://a", flash)
        for args, complaint in [
            (["scp.put", local, flash / "b"], "may only name salt:// files"),
            (["scp.put", "salt://a", "hostname=127.0.0.1", "port=1"], "a hostname"),
            (["scp.get", flash / "a", tmp_path / "b"], "plugin_grants:rogue:calls"),
            (["cp.get_argument_str", local], "a plugin may only read a local file that"),
        ]:
            assert complaint in host.fails("r1", "rogue.call", *args)
    assert contents(flash) == {"a": b"a"}


def test_a_masters_file_is_fetched_in_parts_and_again_when_it_changes(lab, master, flash, tmp_path):
    master.set_pillar("scp1", {"proxy": lab.router.settings(proxytype="dummy", device_type=None)})
    with Host(tmp_path, "--proxyid", "scp1", master=master) as host:
        host.wait_ready("scp1")
        for number, image in enumerate([IMAGE, IMAGE[::-1]]):
            write(master.file_roots, {"scp1.bin": image})
            # The master tells a change by the file's time.
            os.utime(master.file_roots / "scp1.bin", (number, number))
            job = master.job("scp1", "scp.put", ["salt://scp1.bin", str(flash)])["scp1"]
            assert (job["return"], contents(flash)) == (None, {"scp1.bin": image})


def peak_memory(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


@pytest.mark.slow
@protocols
def test_an_image_is_never_held_in_memory(lab, flash, tmp_path, protocol):
    with (lab.files / "large.bin").open("wb") as image:
        image.seek(300 << 20)
        image.write(IMAGE)
    Path(f"/proc/{lab.worker_pid}/clear_refs").write_text("5")
    before = peak_memory(lab.worker_pid)
    lab.ok("openssh", "scp.put", "salt://large.bin", flash, protocol=protocol)
    lab.ok("openssh", "scp.get", flash / "large.bin", tmp_path, protocol=protocol)
    assert filecmp.cmp(lab.files / "large.bin", tmp_path / "large.bin", shallow=False)
    assert peak_memory(lab.worker_pid) - before < 64 << 20
    for copy in (flash, tmp_path):
        (copy / "large.bin").unlink()
