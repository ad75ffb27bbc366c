"""A pillar that does not render stops what depends on it, and nothing else."""

import contextlib
import os
import resource
import shutil
from pathlib import Path

import pytest
from harness.frr import Frr
from harness.host import Host
from harness.lab import Lab
from harness.python import serving, write
from harness.util import free_port, wait_for

NETS = "role: core\nnets:\n  A: 10.1.0.0/16\n  B: 10.2.0.0/16\n"
BROKEN = NETS + "\tC: 10.3.0.0/16\n"
TEMPLATE = """hostname r1
{% for name, net in salt['pillar.get']('nets', {}).items() -%}
ip prefix-list {{ name }} seq 5 permit {{ net }}
{% endfor %}"""
DUMMY = {"proxytype": "dummy"}


def lab_with(directory, devices, nets, top="base: {'*': [nets]}"):
    write(directory / "pillar", {"top.sls": top, "nets.sls": nets})
    lab = Lab(directory, devices, pillar_roots={"base": [str(directory / "pillar")]})
    write(lab.files, {"all.jinja": TEMPLATE, "note.sls": "x: test.nop"})
    return lab


def edit(lab, nets):
    write(lab.dir / "pillar", {"nets.sls": nets})


def matched(lab, *target):
    done = lab.run("call", "--out", "yaml", *target, "test.true")
    return [line.split(":")[0] for line in done.stdout.splitlines()], done.stderr


@pytest.fixture(scope="module")
def router():
    with Frr("r1") as router:
        yield router


def napalm(router):
    return router.settings(proxytype="napalm", driver="frr", device_type=None)


def test_a_broken_pillar_pushes_nothing_and_the_last_good_one_serves_the_rest(router, tmp_path):
    with lab_with(tmp_path, {"r1": napalm(router)}, NETS) as lab:
        lab.wait_ready().ok("r1", "net.load_template", "salt://all.jinja")
        late = "ip prefix-list LATE seq 5 permit 10.9.0.0/16"
        lab.ok("r1", "net.load_config", text=late, revert_in="8s")
        edit(lab, BROKEN)
        assert "nets.sls" in lab.fails("r1", "saltutil.refresh_pillar")
        assert "nets.sls" in lab.status()["r1"]["error"]
        for job in [
            ["net.load_template", "salt://all.jinja", "replace=True"],
            ["net.load_config", "text=ip prefix-list NEW seq 5 permit 10.8.0.0/16"],
            ["slsutil.renderer", "salt://all.jinja", "default_renderer=jinja"],
            ["state.single", "netconfig.managed", "all", "template_name=salt://all.jinja"],
            ["state.high", '{"x": {"test": ["nop"]}}'],
            ["state.apply", "note", "force=True"],
            ["pillar.get", "nets", "pillarenv=base"],
        ]:
            assert "nets.sls" in lab.fails("r1", *job), job
        assert "nets.sls" in str(lab.ok("r1", "pillar.items")["_errors"])
        assert lab.ok("r1", "pillar.get", "nets:B") == "10.2.0.0/16"
        assert matched(lab, "-I", "role:core")[0] == ["r1"]
        assert "10.2.0.0/16" in lab.ok("r1", "net.config")["out"]["running"]
        wait_for(lambda: "LATE" not in router.running(), 90, lab.log)
        assert "10.2.0.0/16" in router.running() and "NEW" not in router.running()

        # Mending the file is enough.
        edit(lab, NETS + "  C: 10.3.0.0/16\n")
        lab.ok("r1", "net.load_template", "salt://all.jinja")
        assert "10.3.0.0/16" in router.running() and lab.status()["r1"]["error"] is None


def test_a_host_that_starts_with_a_broken_pillar_still_runs_an_undo(router, tmp_path):
    with lab_with(tmp_path, {"r1": napalm(router)}, NETS) as lab:
        doomed = "ip prefix-list DOOMED seq 5 permit 10.7.0.0/16"
        lab.wait_ready().ok("r1", "net.load_config", text=doomed, revert_in="15s")
        lab.kill()
        assert "DOOMED" in router.running()
        edit(lab, BROKEN)
        lab.start()
        wait_for(lambda: "DOOMED" not in router.running(), 90, lab.log)


def test_a_blackout_outlasts_a_broken_pillar(tmp_path):
    with lab_with(tmp_path, {"d": DUMMY}, "minion_blackout: true") as lab:
        assert "blackout" in lab.wait_ready().fails("d", "test.ping")
        edit(lab, BROKEN)
        lab.fails("d", "saltutil.refresh_pillar")
        assert "blackout" in lab.fails("d", "test.ping")


@pytest.mark.parametrize(
    "top",
    ["base: {'*': [nets]}", "base: {'G@dummy_grain_1:one': [nets]}"],
    ids=["at-once", "once-the-drivers-grains-are-in"],
)
def test_with_no_good_pillar_nothing_reads_as_absent(tmp_path, top):
    with lab_with(tmp_path, {"d": DUMMY}, BROKEN, top) as lab:
        assert lab.wait_ready().ok("d", "test.ping") is True
        for target in [
            ("-I", "role:core"),
            ("-C", "not I@role:core"),
            ("-C", "* and not J@role:c"),
        ]:
            ids, notes = matched(lab, *target)
            assert ids == [] and "Cannot tell whether the target matches d" in notes
        for job in [
            ["pillar.get", "role", "edge"],
            ["config.get", "role"],
            ["pillar.items", "role"],
            ["pillar.raw", "role"],
            ["state.sls_exists", "note"],
            ["state.id_exists", "x", "note"],
            ["match.pillar", "role:core"],
        ]:
            assert "nets.sls" in lab.fails("d", *job), job
        assert "nets.sls" in lab.ok("d", "pillar.raw", "_errors")[0]
        edit(lab, NETS)
        assert lab.ok("d", "pillar.get", "role", "edge") == "core"
        assert matched(lab, "-I", "role:core")[0] == ["d"]


def test_a_device_that_lacks_a_setting_tells_of_its_broken_pillar(tmp_path):
    with lab_with(tmp_path, {"d": DUMMY, "box": {"proxytype": "rest_sample"}}, BROKEN) as lab:
        refusal = lab.wait_ready("d").fails("box", "pkg.list_pkgs")
        for said in (refusal, lab.status()["box"]["error"]):
            assert "url" in said and said.count("nets.sls") == 1


def test_under_a_master_too(master, tmp_path):
    id = "broken-pillar"
    master.set_pillar(id, {"proxy": DUMMY, "role": "core"})
    with Host(tmp_path, "--proxyid", id, master=master) as host:
        assert host.wait_ready().call(id, "pillar.get", "role") == {id: "core"}
        master.set_pillar(id, {"_errors": ["the vault is sealed"]})
        try:
            assert "the vault is sealed" in master.job(id, "saltutil.refresh_pillar")[id]["return"]
            assert master.job(id, "pillar.get", ["role"])[id]["return"] == "core"
            refused = master.job(id, "state.single", ["test.nop", "x"])[id]
            assert (refused["retcode"], refused["return"][1:]) == (5, ["the vault is sealed"])
        finally:
            master.set_pillar(id, {"proxy": DUMMY})


def has_callers(lab):
    """Whether the host holds a connection to its control socket, which may be bound by a link."""
    held = set()
    for descriptor in Path(f"/proc/{lab.worker_pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            held.add(os.readlink(descriptor))
    rows = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
    connected = (row for row in rows if row[5] == "03" and row[-1].endswith(".sock"))
    return any(f"socket:[{row[6]}]" in held for row in connected)


def test_a_file_that_cannot_be_read_is_not_a_missing_one(tmp_path):
    with lab_with(tmp_path, {"d": DUMMY}, NETS) as lab:
        assert lab.wait_ready().ok("d", "pillar.get", "role") == "core"
        # One descriptor is left, for the call itself. The last call's is closed late.
        wait_for(lambda: not has_callers(lab))
        pid, files = lab.worker_pid, resource.RLIMIT_NOFILE
        free = set(range(999)) - {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
        limits = resource.prlimit(pid, files, (min(free) + 1, resource.prlimit(pid, files)[1]))
        assert "Too many open files" in lab.fails("d", "saltutil.refresh_pillar")
        resource.prlimit(pid, files, limits)
        assert lab.ok("d", "pillar.get", "role") == "core"

        top = tmp_path / "pillar/top.sls"
        top.rename(tmp_path / "top.sls")
        top.symlink_to(tmp_path / "top.sls")
        assert "top.sls" in lab.fails("d", "saltutil.refresh_pillar")
        top.unlink()
        assert lab.ok("d", "saltutil.refresh_pillar") is True
        assert lab.ok("d", "pillar.get", "role") == ""


def replace_root(root, make):
    shutil.rmtree(root)
    make(root)


def replace_top(root):
    (root / "top.sls").unlink()
    (root / "top.sls").mkdir()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda root: write(root, {"top.sls": "base:\n  '*':\n    - nets:"}), "'nets:'"),
        (lambda root: write(root, {"top.sls": "base:\n  '*':\n    d*:\n      - nets"}), "'d*:'"),
        (replace_top, "top.sls: is a directory"),
        (lambda root: replace_root(root, lambda it: it.write_text("")), "Not a directory"),
        (lambda root: replace_root(root, lambda it: it.symlink_to("gone")), "No such file"),
    ],
    ids=["colon", "indent", "top-is-a-folder", "root-is-a-file", "root-is-a-broken-link"],
)
def test_a_spoilt_tree_is_not_an_empty_one(tmp_path, spoil, cause):
    with lab_with(tmp_path, {"d": DUMMY}, NETS) as lab:
        assert lab.wait_ready().ok("d", "pillar.get", "role") == "core"
        spoil(tmp_path / "pillar")
        assert cause in lab.fails("d", "saltutil.refresh_pillar")
        assert cause in lab.fails("d", "state.apply", "note")
        assert lab.ok("d", "pillar.get", "role") == "core"


def test_a_misspelt_pillarenv_is_not_an_empty_one(tmp_path):
    with lab_with(tmp_path, {"d": DUMMY}, NETS) as lab:
        refusal = lab.wait_ready().fails("d", "state.apply", "note", "pillarenv=bsae")
        assert "no pillar environment 'bsae'; pillar_roots has base" in refusal
        lab.ok("d", "state.apply", "note", "pillarenv=")
        (tmp_path / "pillar/top.sls").unlink()
        lab.ok("d", "state.apply", "note", "pillarenv=dev")


def test_a_device_that_is_opened_late_gets_the_pillar_for_its_grains(tmp_path):
    ids = ["rendered", "applied", "pinged"]
    devices = dict.fromkeys(ids, DUMMY | {"skip_connect_on_init": True})
    with lab_with(tmp_path, devices, NETS, "base: {'G@dummy_grain_1:one': [nets]}") as lab:
        write(lab.files, {"role.sls": "{{ pillar.get('role') }}: test.nop"})
        lab.wait_ready(*ids)
        text = "{{ grains.get('dummy_grain_1') }} {{ pillar.get('role') }}"
        assert lab.ok("rendered", "slsutil.render_template", f"is {text}") == "is one core"
        assert list(lab.ok("applied", "state.apply", "role")) == ["test_|-core_|-core_|-nop"]
        lab.ok("pinged", "test.ping")
        wait_for(lambda: lab.ok("pinged", "pillar.get", "role") == "core", 60, lab.log)


def test_no_state_and_no_config_renders_without_the_drivers_grains(tmp_path):
    answers = {"/info": (500, {}, "busy")}
    with serving(lambda _, path, *rest: answers.get(path, {"ret": True})) as server:
        box = {"proxytype": "rest_sample", "url": f"http://{server.address}/"}
        down = {"proxytype": "napalm", "driver": "frr", "host": "127.0.0.1", "port": free_port()}
        down |= {"username": "nobody", "password": "unused-words"}
        with lab_with(tmp_path, {"box": box, "down": down}, NETS) as lab:
            lab.wait_ready("box")
            render = ["slsutil.render_template", "on {{ grains.os }}"]
            for job in [
                ["box", *render],
                ["box", "state.apply", "note"],
                ["down", "state.apply", "note"],
                ["down", "net.load_template", "salt://all.jinja"],
            ]:
                assert "needs the device's grains" in lab.fails(*job), job
            assert lab.ok("box", "pillar.items")["role"] == "core"
            assert lab.ok("down", *render) == "on proxy"
            assert list(lab.ok("down", "state.show_sls", "note")) == ["x"]
            answers["/info"] = {"os": "Acme"}
            assert lab.ok("box", *render) == "on Acme"


def test_grains_that_are_missing_make_no_match_and_no_template(tmp_path):
    devices = {
        "up": DUMMY,
        "down": DUMMY | {"raise_minion_error": True, "grains": {"site": "oslo"}},
        "damaged": DUMMY,
    }
    lab = lab_with(tmp_path, devices, NETS)
    write(lab.config_dir / "proxy.d", {"damaged/grains": "role: [core"})
    with lab:
        lab.wait_ready("up", "damaged")
        assert matched(lab, "-C", "not G@role:core")[0] == ["up"]
        assert sorted(matched(lab, "-C", "not damaged and not G@site:rome")[0]) == ["down", "up"]
        for job in [
            ["state.single", "test.nop", "x"],
            ["slsutil.render_template", "{{ grains.role }}"],
        ]:
            assert "damaged/grains" in lab.fails("damaged", *job)
        write(lab.config_dir / "proxy.d", {"damaged/grains": "role: core"})
        assert lab.ok("damaged", "slsutil.render_template", "x{{ grains.role }}") == "xcore"


def test_a_pillar_from_before_the_saved_grains_were_mended_is_not_used(tmp_path):
    lab = lab_with(tmp_path, {"d": DUMMY}, NETS, "base: {'G@site:oslo': [nets]}")
    write(lab.config_dir / "proxy.d", {"d/grains": "site: [oslo"})
    with lab:
        lab.wait_ready().fails("d", "slsutil.render_template", "x")
        write(lab.config_dir / "proxy.d", {"d/grains": "site: oslo"})
        lab.ok("d", "saltutil.refresh_grains", "refresh_pillar=False")
        assert lab.ok("d", "slsutil.render_template", "is {{ pillar.get('role') }}") == "is core"


def test_a_target_waits_for_the_pillar_of_a_device_that_came_up_late(tmp_path):
    slow = "{% do salt['test.sleep'](5) %}\n" + NETS
    lab = lab_with(
        tmp_path, {"d": DUMMY}, slow, "base: {'*': [login], 'G@dummy_grain_1:one': [nets]}"
    )
    write(tmp_path / "pillar", {"login.sls": "proxy: {raise_minion_error: true}"})
    with lab:
        wait_for(lambda: "backoff" in lab.run("status").stdout, 120, lab.log)
        write(tmp_path / "pillar", {"login.sls": "proxy: {raise_minion_error: false}"})
        lab.ok("d", "saltutil.refresh_pillar")
        wait_for(lambda: lab.ok("d", "grains.get", "dummy_grain_1") == "one", 120, lab.log)
        lab.wait_ready()
        assert matched(lab, "-t", "60", "-I", "role:core")[0] == ["d"]
