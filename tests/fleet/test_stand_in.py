"""A built-in never answers in place of the device, or of a site's module that failed to load."""

import pytest
from harness.guests import bundled
from harness.host import Host
from harness.lab import Lab
from harness.python import PythonLab, serving, write

DUMMY = {"proxytype": "dummy"}


@pytest.fixture(scope="module")
def appliance():
    with serving(lambda *_: {"ret": True}) as server:
        yield {"proxytype": "rest_sample", "url": f"http://{server.address}/"}


def test_with_no_master_cmd_is_refused_on_a_device(appliance, tmp_path):
    ran = tmp_path / "ran"
    write(
        tmp_path / "pillar",
        {"top.sls": "base: {'*': [p]}", "p.sls": "n: {{ salt['cmd.run']('echo 7') }}"},
    )
    roots = {"base": [str(tmp_path / "pillar")]}
    lab = Lab(tmp_path, {"box": appliance, "allowed": appliance, "none": DUMMY}, pillar_roots=roots)
    write(lab.config_dir / "proxy.d", {"allowed/cmd.conf": "cmd_on_proxy: true"})
    with lab:
        lab.wait_ready()
        for job in [
            ["cmd.run", f"touch {ran}"],
            ["cmd.run_bg", f"touch {ran}"],
            ["state.single", "cmd.run", f"touch {ran}"],
            ["state.single", "test.nop", "x", f"onlyif=touch {ran}"],
            ["slsutil.render_template", f"x{{{{ salt['cmd.run']('touch {ran}') }}}}"],
        ]:
            refusal = lab.fails("box", *job)
            assert "net.cli" in refusal and "cmd_on_proxy" in refusal and not ran.exists(), job
        assert lab.ok("box", "pillar.get", "n") == 7
        assert lab.ok("allowed", "cmd.run", "echo here") == "here"
        assert lab.ok("none", "cmd.run", "echo here") == "here"


def test_under_a_master_cmd_runs_on_the_proxy(appliance, master, tmp_path):
    master.set_pillar("stand-in", {"proxy": appliance})
    with Host(tmp_path, "--proxyid", "stand-in", master=master) as host:
        assert host.wait_ready().call("stand-in", "cmd.run", "echo here") == {"stand-in": "here"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cmd.py", "def run(cmd): return 'on the device'"),
        ("cmdmod.py", "def run(cmd): return 'on the device'"),
        ("acme.py", "__virtualname__ = 'cmd'\ndef run(cmd): return 'on the device'"),
        ("cmd.wasm", b"\0asm"),
        ("acme.wasm", bundled("ssh").read_bytes()[:-9]),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_a_file_that_cannot_load_keeps_its_module(tmp_path, name, content):
    """There is no Python runtime here."""
    with PythonLab(tmp_path, {"d": DUMMY}, {f"_modules/{name}": content}, has_runtime=False) as lab:
        ran = tmp_path / "ran"
        assert name in lab.wait_ready().fails("d", "cmd.run", f"touch {ran}") and not ran.exists()
        assert lab.ok("d", "test.ping") is True
        (lab.files / "_modules" / name).unlink()
        lab.ok("d", "saltutil.sync_modules")
        assert lab.ok("d", "cmd.run", "echo here") == "here"


def test_a_file_that_cannot_be_synced_keeps_its_module(tmp_path):
    copies, ran = tmp_path / "copies", tmp_path / "ran"
    lab = Lab(tmp_path, {"d": DUMMY}, extension_modules=str(copies))
    write(lab.files, {"_modules/cmdmod.py": "def run(cmd): return 'on the device'"})
    (copies / "inventory/modules/cmdmod.py").mkdir(parents=True)
    with lab:
        refusal = lab.wait_ready().fails("d", "cmd.run", f"touch {ran}")
        assert "salt://_modules/cmdmod.py: it could not be synced" in refusal and not ran.exists()
        (lab.files / "_modules/cmdmod.py").unlink()
        lab.ok("d", "saltutil.sync_modules")
        assert lab.ok("d", "cmd.run", "echo here") == "here"


def test_a_host_does_not_start_without_the_plugins_that_it_cannot_read(tmp_path):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/_modules").symlink_to("_modules")
    with Lab(tmp_path, {"d": DUMMY}, plugins_dir=str(tmp_path / "plugins")) as lab:
        assert lab.wait() != 0 and f"cannot read the plugins in {tmp_path}/plugins" in lab.log()


@pytest.mark.slow
def test_python_that_fails_keeps_its_module_and_python_that_declines_does_not(tmp_path):
    files = {
        "_modules/cmd.py": "import no_such_library\ndef run(cmd): pass",
        "_modules/pkg.py": "def __virtual__(): raise KeyError('os')\ndef list_pkgs(): pass",
        "_modules/status.py": "def __virtual__(): return False\ndef time(): pass",
        "_states/test.py": "def nop(name: pass",
    }
    with PythonLab(tmp_path, {"d": DUMMY}, files) as lab:
        lab.wait_ready()
        assert "no_such_library" in lab.fails("d", "cmd.run", "echo here")
        assert "KeyError" in lab.fails("d", "pkg.list_pkgs")
        assert lab.ok("d", "status.time")
        lab.fails("d", "state.single", "test.nop", "x")


def test_an_sdb_address_does_not_stand_in_for_its_value(tmp_path):
    with Lab(tmp_path, {"d": DUMMY}, snmp={"ro": "sdb://vault/ro"}) as lab:
        text = "snmp-server community {{ salt['config.get']('snmp:ro') }}"
        refusal = lab.wait_ready().fails("d", "slsutil.render_template", text)
        assert "snmp:ro is an sdb:// address" in refusal
