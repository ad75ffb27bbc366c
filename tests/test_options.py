"""The config's keys: what is refused at the start, and what Salt's restricting options restrict."""

import json
import re
import subprocess

import pytest
from harness.host import Host, proxyhost
from harness.lab import Lab
from harness.python import PythonLab, write
from harness.salt import VERSIONS, program
from harness.sshd import Sshd
from harness.util import ROOT, wait_for

ONE = {"d": {"proxytype": "dummy"}}
DUMMY = {"proxy": {"proxytype": "dummy"}}
LOCAL = "file_client: local\n"


def call(folder, files, *job):
    """One job on the dummy device `d`, with these files as the config."""
    write(folder / "etc", {"proxy": LOCAL} | files)
    device = ["--proxyid", "d", "--proxytype", "dummy"]
    return proxyhost("call", "-c", "etc", *device, "--out", "json", "d", *job, cwd=folder)


def refusal(folder, files):
    done = call(folder, files, "test.ping")
    assert done.returncode != 0 and not done.stdout, done.stdout
    return done.stderr


def test_every_near_miss_is_refused_with_its_place_and_the_suggestion(tmp_path):
    slips = {
        "master_fingre": "master_finger",
        "Master_Finger": "master_finger",
        "master-finger": "master_finger",
        "master_fingerprint": "master_finger",
        "masters": "master",
        "disabled_modules": "disable_modules",
        "modules_whitelist": "whitelist_modules",
        "pubret": "pub_ret",
        "fips_mod": "fips_mode",
        "Test": "test",
    }
    error = refusal(tmp_path, {"proxy": LOCAL + "".join(f"{key}: x\n" for key in slips)})
    for line, (key, meant) in enumerate(slips.items(), 2):
        assert f"etc/proxy, line {line}: '{key}' is not an option. Did you mean '{meant}'?" in error


@pytest.mark.parametrize("file", ["proxy.d/site.conf", "more.conf", "proxy.d/d/own.conf"])
def test_a_near_miss_is_found_in_any_file(tmp_path, file):
    files = {"proxy": LOCAL + "include: more.conf\n", file: "# Pinned.\nmaster_fingre: 'ab:cd'\n"}
    assert f"etc/{file}, line 2: 'master_fingre' is not an option" in refusal(tmp_path, files)


def test_a_wrong_value_is_refused_by_name(tmp_path):
    wrong = {
        "pub_ret": "maybe",
        "process_count_max": "many",
        "master_port": "70000",
        "disable_modules": "{cmdmod: true}",
        "disable_returners": "True",
        "render_timeout": "-1",
        "top_file_merging_strategy": "mrege",
        "proxy": "dummy",
    }
    error = refusal(tmp_path, {"proxy": LOCAL + "".join(f"{k}: {v}\n" for k, v in wrong.items())})
    assert re.findall(r"line \d+: '(\w+)' (?:must be|has an item)", error) == list(wrong)


def test_an_empty_value_is_unset_however_it_is_spelt(tmp_path):
    config = LOCAL + "jinja_env: False\nnodegroups: []\ngrains: ''\nstartup_states: []\n"
    assert json.loads(call(tmp_path, {"proxy": config}, "test.ping").stdout) == {"d": True}


def test_a_misspelt_file_client_does_not_mean_a_master(tmp_path):
    error = refusal(tmp_path, {"proxy": "master: 127.0.0.1\nfile_client: locl\n"})
    assert "'file_client' must be remote or local, not 'locl'" in error


def test_a_sites_own_keys_stay_usable(tmp_path):
    own = {"ntp_servers": ["a"], "users": ["ann"], "ipv4": True, "master2": "b", "pub_rets": 7}
    config = own | {"site_keys": ["pub_rets"], "master_port": "14506"}
    done = call(tmp_path, {"proxy.d/site.conf": json.dumps(config)}, "config.items")
    assert done.returncode == 0, done.stderr
    items = json.loads(done.stdout)["d"]
    assert own.items() <= items.items() and items["master_port"] == 14506


def test_a_fault_in_one_devices_files_stops_only_that_device(tmp_path):
    host = Host(tmp_path, config={}, inventory=dict.fromkeys(("good", "slip", "pin"), ONE["d"]))
    files = {"slip/a.conf": "disable_module: [cmd]\n", "pin/a.conf": "master_finger: 'ab:cd'\n"}
    write(host.config_dir / "proxy.d", files)
    with host:
        host.wait_ready("good")

        def error(id):
            return wait_for(lambda: host.status()[id].get("error"), what=f"the error of {id}")

        assert "a.conf, line 1: 'disable_module' is not an option" in error("slip")
        assert "'master_finger' holds for every device of a host" in error("pin")


def test_a_restriction_that_cannot_be_applied_is_refused(tmp_path):
    asked = {
        "fips_mode": True,
        "sudo_user": "nobody",
        "modules_max_memory": 1000000,
        "minion_memory_headroom": "5%",
        "proxy_host": "127.0.0.1",
        "file_ignore_glob": ["*.key"],
        "disable_matchers": ["pcre_match"],
    }
    error = refusal(tmp_path, {"proxy.d/site.conf": json.dumps(asked)})
    assert re.findall(r"'(\w+)' asks for a restriction", error) == list(asked)


SALTS_OPTIONS = """
import json, salt.config as c
defaults = {**c.DEFAULT_MINION_OPTS, **c.DEFAULT_PROXY_MINION_OPTS}
names = dict.fromkeys([*c.VALID_OPTS, *c.DEFAULT_MASTER_OPTS])
thaw = lambda it: dict(it) if hasattr(it, "keys") else list(it)
print(json.dumps({**names, **defaults}, default=thaw))
"""


@pytest.mark.parametrize("version", VERSIONS)
def test_all_of_salts_options_are_accepted_at_their_defaults(tmp_path, version):
    asked = [program(version, "python"), "-c", SALTS_OPTIONS]
    config = json.loads(subprocess.run(asked, capture_output=True, check=True).stdout)
    config |= {"root_dir": str(tmp_path), "master": "127.0.0.1", "file_client": "local"}
    del config["conf_file"]
    done = call(tmp_path, {"proxy": json.dumps(config)}, "test.ping")
    assert done.returncode == 0, done.stderr


def test_doctor_lists_what_the_host_would_refuse_or_pass_over(tmp_path):
    config = "master: 127.0.0.1\nmaster_fingre: x\nsource_ret_port: 4000\nopen_mode: true\n"
    write(tmp_path, {"proxy": config + "pub_ret: maybe\nfips_mode: false\nmy_own: 1\n"})
    done = proxyhost("doctor", "-c", tmp_path, "--out", "json", timeout=600)
    found = {(it["level"], it["line"], it["name"]) for it in json.loads(done.stdout)["findings"]}
    assert {it for it in found if it[1] != 1} == {
        ("blocker", 2, "master_fingre"),
        ("blocker", 3, "source_ret_port"),
        ("warning", 4, "open_mode"),
        ("blocker", 5, "pub_ret"),
    }


def test_the_page_of_options_is_current():
    is_current = proxyhost("generate", "--options").stdout == (ROOT / "docs/options.md").read_text()
    assert is_current, "docs/options.md is stale: run make reference"


@pytest.mark.parametrize(
    "config",
    [
        {"disable_modules": ["cmdmod"]},
        {"disable_modules": "cmd"},
        {"whitelist_modules": ["test", "state", "sysmod", "config"]},
    ],
)
def test_a_module_that_is_off_is_off_by_every_route(tmp_path, config):
    touch = f"touch {tmp_path / 'ran'}"
    with Lab(tmp_path, ONE, cmd_on_proxy=True, **config) as lab:
        lab.wait_ready()
        assert lab.fails("d", "cmd.run", touch) == "'cmd.run' is not available."
        assert "cmd" not in lab.ok("d", "sys.list_modules")
        for state, arguments in [
            ("cmd.run", {"name": touch}),
            ("module.run", {"cmd.run": [touch]}),
            ("test.succeed_with_changes", {"unless": touch}),
            ("test.succeed_with_changes", {"onlyif": touch}),
        ]:
            assert lab.state("d", state, arguments)["result"] is False, arguments
        write(lab.files, {"template.sls": f"{{% do salt['cmd.run']('{touch}') %}}"})
        assert "cmd.run" in lab.fails("d", "state.apply", "template")
        assert lab.ok("d", "test.ping") is True
    assert not (tmp_path / "ran").exists()


def test_each_kind_can_be_turned_off(tmp_path):
    (tmp_path / "out").mkdir()
    output = {"path": str(tmp_path / "out"), "write": True}
    config = {
        "disable_modules": ["dummyproxy_pkg", "rest_service"],
        "disable_states": ["test.nop"],
        "whitelist_state_modules": ["test"],
        "disable_returners": ["rawfile_json"],
        "disable_beacons": ["watch"],
        "disable_engines": ["webhook"],
        "disable_grains": ["core", "dummy"],
        "disable_proxys": ["rest_sample"],
        "disable_renders": ["json"],
        "engines": [{"webhook": {"interval": "never"}}],  # It would fail, if it ran.
        "return": "rawfile_json",
        "plugin_grants": {"rawfile_json": {"folders": {"output": output}}},
        # Pillar must not lift any of them.
        "proxy_merge_pillar_in_opts": True,
    }
    devices = {
        "d": ONE["d"] | {"pillar": {"disable_modules": []}},
        "r": {"proxytype": "rest_sample", "url": "http://127.0.0.1:1"},
    }
    with Lab(tmp_path, devices, **config) as lab:
        lab.wait_ready("d")
        assert "not available" in lab.fails("d", "pkg.list_pkgs")
        assert lab.ok("d", "service.get_all")
        assert lab.state("d", "test.succeed_without_changes", {})["result"] is True
        assert lab.state("d", "test.nop", {})["result"] is False
        assert lab.state("d", "grains.present", {"value": 1})["result"] is False
        assert lab.ok("d", "grains.items") == {"id": "d"}
        assert "watch" not in str(lab.job("d", "beacons.list_available")[1])
        write(lab.files, {"data.sls": "#!json\n{}"})
        assert "disallowed by configuration" in lab.fails("d", "state.apply", "data")
        wait_for(lambda: "disable_proxys lists it" in str(lab.status()["r"]))
        wait_for(lambda: "the config turns the returner function" in lab.log())
    assert "The engine" not in lab.log()
    assert not list((tmp_path / "out").iterdir())


def test_a_device_whose_cmd_is_off_does_not_get_the_proxys_machine_instead(tmp_path):
    kept = tmp_path / "kept"
    kept.touch()
    with Sshd() as server:
        devices = {"d": server.settings()}
        with Lab(tmp_path, devices, disable_modules=["cmdmod"], cmd_on_proxy=True) as lab:
            lab.wait_ready()
            assert lab.fails("d", "cmd.run", f"rm {kept}") == "'cmd.run' is not available."
            assert "on_proxy" in lab.state("d", "file.absent", {"name": str(kept)})["comment"]
    assert kept.exists()


def test_an_option_with_no_effect_is_logged(tmp_path):
    with Host(tmp_path, inventory=ONE, config={"open_mode": True, "cache_jobs": False}) as host:
        host.wait_ready()
        assert re.findall(r"The option (\w+) has no effect", host.log()) == ["open_mode"]


def test_a_sites_module_is_turned_off_by_its_file(tmp_path):
    def module(name):
        return f"def __virtual__():\n    return '{name}'\n\ndef hello():\n    return '{name}'\n"

    files = {"_modules/off_file.py": module("one"), "_modules/on_file.py": module("two")}
    with PythonLab(tmp_path, ONE, files, disable_modules=["off_file"]) as lab:
        lab.wait_ready(timeout=600)
        lab.ok("d", "saltutil.sync_all")
        assert lab.ok("d", "two.hello") == "two"
        assert "not available" in lab.fails("d", "one.hello")


def test_without_pub_ret_a_job_runs_and_the_master_gets_no_return(tmp_path, master):
    quiet, loud = "options-quiet", "options-loud"
    host = Host(tmp_path, master=master, inventory={quiet: ONE["d"], loud: ONE["d"]})
    schedule = {"tick": {"function": "test.true", "seconds": 1}}
    overlay = json.dumps({"pub_ret": False, "schedule": schedule})
    write(host.config_dir, {f"proxy.d/{quiet}/a.conf": overlay})
    since = master.mark()
    with host:
        host.wait_ready()
        master.job([quiet, loud], "grains.setval", ["ran", 1], tgt_type="list", expect=[loud])
        wait_for(lambda: host.call(quiet, "grains.get", "ran") == {quiet: 1})
        wait_for(lambda: "_last_run" in host.call(quiet, "schedule.job_status", "tick")[quiet])
        # Any earlier return would have come before this one.
        master.job(loud, "test.ping", expect=[loud])
    assert not master.events(f"salt/job/*/ret/{quiet}", since)


def test_jobs_past_process_count_max_wait_in_order_and_can_be_found_and_killed(tmp_path, master):
    id = "options-limited"
    master.set_pillar(id, DUMMY)

    def job(fun, *arg):
        return master.job(id, fun, arg, expect=[id])[id]["return"]

    with Host(tmp_path, "--proxyid", id, master=master, config={"process_count_max": 1}) as host:
        host.wait_ready()
        holder = master.publish(id, "test.sleep", [600])
        first, killed, last = (
            master.publish(id, "grains.append", ["order", name]) for name in ("a", "b", "c")
        )
        assert job("saltutil.find_job", last)["jid"] == last
        assert not master.returns(first, expect=[])
        job("saltutil.kill_job", killed)
        job("saltutil.kill_job", holder)
        master.returns(last, expect=[id])
        assert job("grains.get", "order") == ["a", "c"]
