"""The config's keys: what is refused at the start, and what Salt's restricting options restrict."""

import json
import re
import shutil
import subprocess

import pytest
from harness.guests import guest
from harness.host import Host, proxyhost
from harness.lab import Lab
from harness.python import PythonLab, write
from harness.salt import EACH_VERSION, program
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
        "master_fingerprints": "master_finger",
        "master_fingerprnt": "master_finger",
        "cmd_blacklists": "cmd_blacklist_glob",
        "modules_blacklist": "disable_modules",
        "returner": "return",
        "returners": "return",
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


SLIPS_IN_VALUES = [
    ("extmod_whitelist", "{module: [b]}", "'modules'"),
    ("extmod_blacklist", "{proxymodules: [b]}", "'proxy'"),
    ("disable_modules", "[cmdmd]", "'cmdmod'"),
    ("whitelist_modules", "test, Cmd", "'cmd'"),
    ("disable_states", "[fil.absent]", "'file.absent'"),
    ("whitelist_state_modules", "cmd file", "[cmd, file]"),
    ("disable_returners", "[salt.returners.syslog_return]", "'syslog_return'"),
    ("disable_engines", "['Web*']", "'web*'"),
    ("disable_proxys", "[sssh]", "'ssh'"),
    ("renderer_blacklist", "[mako, jinga]", "'jinja'"),
    ("global_state_conditions", "{servce: ['G@a:b']}", "'service'"),
    ("backup_mode", "minon", "'minion'"),
    ("jinja_env", "{trim_block: true}", "'trim_blocks'"),
    ("jinja_sls_env", "{lstrip-blocks: true}", "'lstrip_blocks'"),
    ("startup_states", "highstat", "'highstate'"),
    ("pillar_source_merging_strategy", "recures", "'recurse'"),
    ("proxy_merge_pillar_in_opts_strategy", "overwite", "'overwrite'"),
    ("disabled_requisites", "[requires]", "'require'"),
    ("append_minionid_config_dirs", "[cache_dir]", "'cachedir'"),
    ("plugin_grants_from_pillar", "[call]", "'calls'"),
    ("state_data", "ters", "'terse'"),
    ("log_level_logfile", "debgu", "'debug'"),
    ("metaproxy", "delta_proxy", "'deltaproxy'"),
]


def test_a_slip_inside_a_value_is_refused_by_the_host_and_by_doctor(tmp_path):
    config = LOCAL + "".join(f"{key}: {value}\n" for key, value, _ in SLIPS_IN_VALUES)
    error = refusal(tmp_path, {"proxy": config})
    done = proxyhost("doctor", "-c", tmp_path / "etc", "--out", "json", timeout=600)
    found = {(it["level"], it["line"], it["name"]) for it in json.loads(done.stdout)["findings"]}
    for line, (key, _, meant) in enumerate(SLIPS_IN_VALUES, 2):
        assert re.search(f"line {line}: '{key}' .*id you mean {re.escape(meant)}", error), key
        assert ("blocker", line, key) in found


def test_a_value_that_is_like_no_right_one_is_refused_too(tmp_path):
    wrong = {
        "backup_mode": True,
        "hash_type": "crc",
        "state_queue": "later",
        "signing_algorithm": "PSS",
        "jinja_env": {"autoescape": True},
        "extmod_whitelist": {"modules": {"a": True}},
        "extmod_blacklist": {"modules": ["sur*"]},
        "return": {"syslog": {}},
    }
    error = refusal(tmp_path, {"proxy.d/site.conf": json.dumps(wrong)})
    assert re.findall(r"'(\w+)' (?:must|has) ", error) == list(wrong)


def test_a_misspelt_function_is_refused_by_the_host_and_by_doctor(tmp_path):
    config = LOCAL + "disable_modules: [cmd.rnu, cmd.powershell]\ndisable_states: [file.absnet]\n"
    error = refusal(tmp_path, {"proxy": config})
    assert re.findall(r"Did you mean '(.*?)'", error) == ["cmd.run", "file.absent"]
    done = proxyhost("doctor", "-c", tmp_path / "etc", "--out", "json", timeout=600)
    blockers = [it for it in json.loads(done.stdout)["findings"] if it["level"] == "blocker"]
    assert sorted(it["line"] for it in blockers) == [2, 3]


def test_every_module_in_the_reference_is_known_to_the_check_for_slips(tmp_path):
    names = {key: set() for key in ("disable_modules", "disable_states", "disable_proxys")}
    key = plugin = None
    for line in (ROOT / "docs/reference/functions.md").read_text().splitlines():
        if line.startswith("## Plugin "):
            plugin = line.split()[-1]
        if line in ("## Built-in functions", "### Functions"):
            key = "disable_modules"
        elif line in ("## Built-in states", "### States"):
            key = "disable_states"
        elif driver := re.match(r"## Driver (\w+)", line):
            names["disable_proxys"].add(driver[1])
            key = None
        elif hook := re.match(r"### Hooks of the (returner|beacon|engine|executor)", line):
            names.setdefault(f"disable_{hook[1]}s", set()).add(plugin)
        elif line.startswith("## ") or line == "### Functions in `__proxy__`":
            key = None
        elif key and (function := re.match(r"\| `(\w+)\.", line)):
            names[key].add(function[1])
    assert all(names.values()) and len(names) == 7
    config = {key: [name.upper() for name in listed] for key, listed in names.items()}
    error = refusal(tmp_path, {"proxy.d/site.conf": json.dumps(config)})
    found = set(re.findall(r"'(\w+)' has .*Did you mean '(\w+)'", error))
    assert found == {(key, name) for key, listed in names.items() for name in listed}


SALTS_MODULES = """
import json, pathlib, salt
root = pathlib.Path(salt.__file__).parent
folders = {"proxys": "proxy", "renders": "renderers"}
kinds = "modules states returners beacons engines executors grains proxys renders".split()
files = lambda kind: [file.stem for file in (root / folders.get(kind, kind)).glob("[a-z]*.py")]
print(json.dumps({f"disable_{kind}": files(kind) for kind in kinds}))
"""


@pytest.mark.parametrize("version", EACH_VERSION)
def test_any_of_salts_modules_may_be_named(tmp_path, version):
    asked = [program(version, "python"), "-c", SALTS_MODULES]
    config = json.loads(subprocess.run(asked, capture_output=True, check=True).stdout)
    for key, needed in {"disable_modules": "test", "disable_proxys": "dummy"}.items():
        config[key] = [name for name in config[key] if name != needed]
    done = call(tmp_path, {"proxy.d/site.conf": json.dumps(config)}, "test.ping")
    assert done.returncode == 0, done.stderr


def test_salts_other_forms_and_a_sites_own_modules_stay_usable(tmp_path):
    config = {
        "extmod_whitelist": {"renderers": ["a"], "output": "b, c", "modules": []},
        "disable_modules": ["nat", "states", "my_*", "cmd.run", "cmd.shells"],
        "site_keys": ["states"],
        "jinja_env": {"TRIM_BLOCKS": True},
        "startup_states": True,
        "backup_mode": "",
        "log_level": "WARNING",
        "state_queue": 3,
        "pillar_source_merging_strategy": "none",
    }
    done = call(tmp_path, {"proxy.d/site.conf": json.dumps(config)}, "test.ping")
    assert done.returncode == 0, done.stderr


def test_a_plugin_is_kept_from_a_sync_by_the_name_of_its_file(tmp_path):
    with Lab(tmp_path, ONE, extmod_blacklist={"modules": ["greeter.wasm"]}) as lab:
        lab.wait_ready()
        (lab.files / "_modules").mkdir()
        shutil.copy(guest("greeter"), lab.files / "_modules/greeter.wasm")
        sync = ["d", "saltutil.sync_modules"]
        assert lab.ok(*sync) == []
        assert lab.ok(*sync, extmod_blacklist="other, greeter.wasm") == []
        assert "did you mean 'modules'" in lab.fails(*sync, extmod_blacklist={"module": "greeter"})
        assert lab.ok(*sync, extmod_blacklist="other") == ["modules.greeter"]


def test_an_empty_value_is_unset_however_it_is_spelt(tmp_path):
    config = LOCAL + "jinja_env: False\nnodegroups: []\ngrains: ''\nstartup_states: []\n"
    assert json.loads(call(tmp_path, {"proxy": config}, "test.ping").stdout) == {"d": True}


def test_a_misspelt_file_client_does_not_mean_a_master(tmp_path):
    error = refusal(tmp_path, {"proxy": "master: 127.0.0.1\nfile_client: locl\n"})
    assert "'file_client' must be remote or local, not 'locl'" in error


def test_a_sites_own_keys_stay_usable(tmp_path):
    own = {"ntp_servers": ["a"], "users": ["ann"], "ipv4": True, "master2": "b", "pub_rets": 7}
    own |= {"returned": True, "fingerprints": ["a"]}
    config = own | {"site_keys": ["pub_rets"], "master_port": "14506"}
    done = call(tmp_path, {"proxy.d/site.conf": json.dumps(config)}, "config.items")
    assert done.returncode == 0, done.stderr
    items = json.loads(done.stdout)["d"]
    assert own.items() <= items.items() and items["master_port"] == 14506


def test_a_fault_in_one_devices_files_stops_only_that_device(tmp_path):
    host = Host(
        tmp_path, config={}, inventory=dict.fromkeys(("good", "slip", "pin", "fun"), ONE["d"])
    )
    files = {"slip/a.conf": "disable_module: [cmd]\n", "pin/a.conf": "master_finger: 'ab:cd'\n"}
    files["fun/a.conf"] = "disable_modules: [cmd.rnu]\n"
    write(host.config_dir / "proxy.d", files)
    with host:
        host.wait_ready("good")

        def error(id):
            return wait_for(lambda: host.status()[id].get("error"), what=f"the error of {id}")

        assert "a.conf, line 1: 'disable_module' is not an option" in error("slip")
        assert "'master_finger' holds for every device of a host" in error("pin")
        assert "a.conf, line 1: 'disable_modules' has 'cmd.rnu'" in error("fun")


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


@pytest.mark.parametrize("version", EACH_VERSION)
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
    is_current = (
        proxyhost("generate", "--options").stdout
        == (ROOT / "docs/reference/options.md").read_text()
    )
    assert is_current, "docs/reference/options.md is stale: run make reference"


@pytest.mark.parametrize(
    "config",
    [
        {"disable_modules": ["cmdmod"]},
        {"disable_modules": "cmd"},
        {"disable_modules": "mysql, cmd.*"},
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
        "disable_proxys": ["rest_sample", "netmiko_px"],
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
        "n": {"proxytype": "netmiko", "device_type": "linux", "host": "127.0.0.1", "port": 1},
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
        wait_for(lambda: "disable_proxys lists it" in str(lab.status()["n"]))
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


@pytest.mark.slow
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
        holder = host.wait_for_job(id, master.publish(id, "test.sleep", [600]))
        first, killed, last = (
            host.wait_for_job(id, master.publish(id, "grains.append", ["order", name]))
            for name in ("a", "b", "c")
        )
        assert job("saltutil.find_job", last)["jid"] == last
        assert not master.returns(first, expect=[])
        job("saltutil.kill_job", killed)
        job("saltutil.kill_job", holder)
        master.returns(last, expect=[id])
        assert job("grains.get", "order") == ["a", "c"]
