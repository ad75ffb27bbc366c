"""How a site's Python and its runtime arrive and change, and why a file does not load."""

import subprocess
import textwrap

import pytest
from harness.acme import DRIVER, DUMMY, FILES, acme, appliance
from harness.guests import bundled
from harness.host import Host, proxyhost
from harness.python import PythonLab, install, serving, write
from harness.salt import Master
from harness.util import require, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2400)]


def test_all_four_kinds_come_from_a_master_and_upgrade_live(tmp_path):
    with Master(tmp_path / "master") as master, serving(appliance) as device:

        def job(fun, *arg):
            event = master.job("py1", fun, arg, timeout=180)["py1"]
            return event["return"], event["retcode"]

        write(master.file_roots, FILES | {"count.sls": "one:\n  acme.counted:\n    - step: 3\n"})
        grants = {"acme": {"secrets": ["password"]}}
        master.set_pillar("py1", {"proxy": acme(device), "plugin_grants": grants})
        host = Host(tmp_path / "host", "--proxyid", "py1", master=master)
        install(host.config_dir / "plugins")
        with host:
            master.wait_event("salt/minion/py1/start", timeout=900)
            assert job("test.ping") == (True, 0)
            assert job("box.list") == (["Acme", 1], 0)
            assert master.job("rack:r1", "test.true", tgt_type="grain", expect=["py1"])
            (outcome,) = job("state.apply", "count")[0].values()
            assert outcome["changes"] == {"by": 3, "boxes": ["Acme", 1]}

            # Only a change to a file that the driver imports restarts it.
            assert job("box.count") == (1, 0)
            write(master.file_roots, {"_modules/other.py": "def f():\n    return 1\n"})
            assert job("saltutil.sync_modules") == (["modules.other"], 0)
            assert job("box.count") == (2, 0)
            write(master.file_roots, {"_utils/acme_kit.py": "VERSION = 2\n"})
            assert job("saltutil.sync_all")[0]["utils"] == ["utils.acme_kit"]
            assert job("box.list") == (["Acme", 2], 0)

            assert "add __object__ to" in job("run.code", "__proxy__['acme.session']().auth")[0]

            # Neither a restart nor the next sync brings a rejected helper back.
            write(master.file_roots, {"_utils/acme_kit.py": "VERSION = 1 / 0\n"})
            job("saltutil.sync_all")
            host.stop()
            host.start().wait_ready(timeout=300)
            assert job("box.list") == (["Acme", 2], 0)
            write(master.file_roots, {"_utils/acme_kit.py": "VERSION = 2\n"})
            job("saltutil.sync_all")

            write(master.file_roots, {"_proxy/acme.py": DRIVER.replace('"/login"', '"/absent"')})
            (line,), retcode = job("saltutil.sync_proxymodules")
            assert retcode == 1 and "salt://_proxy/acme.py, line 12: HTTPError: 404" in line
            assert job("test.ping") == (True, 0)
        assert device.seen[-1][1] == "/logout"


def test_files_that_cannot_run_are_named_with_the_reason(tmp_path):
    plain = "def f():\n    return 'é'\n"
    files = {
        "_modules/syntax.py": "def f(:\n",
        "_modules/needs.py": "\nimport netaddr\n",
        "_modules/sockets.py": "from socket import socket as s\ndef f():\n    s()\n",
        "_modules/threads.py": "import threading\nclass T(threading.Thread):\n    pass\n",
        "_modules/wide.py": plain.encode("utf-16"),
        "_modules/huge.py": b"#" * (5 << 20),
        "_modules/sys.py": plain,
        "_proxy/dummy.py": "is not Python",
        "_modules/saved.py": b"\xef\xbb\xbf" + plain.replace("\n", "\r\n").encode(),
        "_modules/latin.PY": ("# coding: latin-1\n" + plain).encode("latin-1"),
        "_modules/kit/__init__.py": "from .inner import g\ndef f():\n    return g()\n",
        "_modules/kit/inner.py": "def g():\n    return 'é'\n",
    }
    with serving(appliance) as device:
        devices = {"d1": DUMMY, "a1": acme(device)}
        lab = PythonLab(tmp_path, devices, FILES | files)
        write(lab.plugins, {"dummy.wasm": bundled("dummy").read_bytes()})
        with lab:
            lab.wait_ready("d1")
            for name, why in [
                ("syntax", "salt://_modules/syntax.py, line 1: invalid syntax"),
                ("needs", "salt://_modules/needs.py, line 2: No module named 'netaddr'"),
                ("sockets", "line 3: socket.socket opens sockets"),
                ("threads", "line 2: threading.Thread starts threads"),
                ("wide", "null bytes"),
                ("huge", "larger than 4 MiB"),
                ("sys", "no plugin may add to"),
            ]:
                assert why in lab.fails("d1", f"{name}.f")
            assert [lab.ok("d1", f"{name}.f") for name in ("saved", "latin", "kit")] == ["é"] * 3
            assert lab.job("d1", "saltutil.sync_modules") == (True, [])
            assert lab.job("d1", "saltutil.sync_proxymodules") == (True, [])
            error = wait_for(lambda: lab.status()["a1"]["error"])
            assert "add password to plugin_grants:acme:secrets" in error and device.seen == []


def test_without_the_runtime_each_file_is_named_and_then_it_just_runs(tmp_path):
    files = {"_modules/one.py": "def f():\n    return 1\n"}
    devices = {"d1": DUMMY, "p1": {"proxytype": "loose"}}
    driver = (
        "__proxyenabled__ = ['loose']\ninit = shutdown = lambda opts: None\nping = lambda: True\n"
    )
    lab = PythonLab(tmp_path, devices, files, has_runtime=False)
    write(lab.plugins, {"loose.py": driver})
    with lab:
        lab.wait_ready("d1")
        command = f"run `proxyhost plugin setup-python --plugins-dir {lab.plugins}`"
        assert command in lab.fails("d1", "one.f") and command in lab.fails("p1", "test.ping")
        assert lab.log().count("Not using salt://_modules/one.py") == 1
        install(lab.plugins)
        lab.wait_ready()
        wait_for(lambda: lab.job("d1", "one.f") == (True, 1))
        assert lab.ok("p1", "test.ping") is True


def test_trusted_keys_cover_the_runtime_the_module_and_what_it_imports(tmp_path):
    key = tmp_path / "key"
    subprocess.run([require("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    lab = PythonLab(tmp_path, {"d1": DUMMY}, {}, plugin_trusted_keys=[f"{key}.pub"])
    module = "from kit import X\ndef f():\n    return X\n"
    write(lab.plugins, {"_modules/one.py": textwrap.dedent(module), "_utils/kit.py": "X = 1\n"})
    with lab:
        lab.wait_ready()
        for file in ("_modules/one.py", "python-runtime.wasm", "_utils/kit.py"):
            wait_for(lambda file=file: f"{file}: it has no .sig" in lab.fails("d1", "one.f"), 300)
            assert proxyhost("plugin", "sign", "--key", key, lab.plugins / file).returncode == 0
        wait_for(lambda: lab.job("d1", "one.f") == (True, 1))


def test_setup_says_what_it_lacks(tmp_path):
    words = ["plugin", "setup-python", "--plugins-dir", tmp_path]
    done = proxyhost(*words, env={"PYTHON": str(tmp_path / "absent")})
    assert done.returncode != 0 and "this needs Python 3.10 or later" in done.stderr
    assert list(tmp_path.iterdir()) == []
