"""State runs without a stock proxy beside them: masterless, over SSH, from plugins, in a fleet."""

import difflib
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from harness.fleet import DUMMY, Fleet
from harness.site import Site, by_id
from harness.sshd import USER, Sshd
from harness.systems import apt_server, systemd_server
from harness.util import wait_for

SECRET = "hunter2-marker"
WRITES = """
{d}/file: {{file.managed: [contents: x]}}
{d}/folder: file.directory
{d}/kept: file.absent
touch {d}/command: cmd.run
touch {d}/watcher: {{cmd.wait: [watch: [file: {d}/file]]}}
touch {d}/listener: {{cmd.wait: [listen: [file: {d}/file]]}}
new: {{module.run: [file.touch: [{d}/new]]}}
old: {{module.run: [name: file.touch, m_name: {d}/old]}}
dry_grain: {{grains.present: [value: 1]}}
dry_job: {{schedule.present: [function: test.ping, hours: 1]}}
apache: service.dead
vim: pkg.installed
dry banner: banner.managed
"""


def verdicts(results):
    return {name: result["result"] for name, result in results.items()}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("states")
    dummy = {"proxytype": "dummy"}
    devices = {
        "plain": dummy | {"password": SECRET, "pillar": {"site": "ams"}},
        "other": dummy,
        "by-pillar": dummy | {"pillar": {"test": True}},
        "by-quoted-pillar": dummy | {"pillar": {"test": "True"}},
        "by-config": dummy,
    }
    host = Site(directory, devices, plugin_grants_from_pillar=True)
    (host.config_dir / "proxy.d/by-config").mkdir(parents=True)
    (host.config_dir / "proxy.d/by-config/dry.conf").write_text("test: True\n")
    with host:
        yield host.wait_ready()


@pytest.mark.parametrize(
    ("device", "args", "own"),
    [
        ("plain", ["test=True"], False),
        ("plain", ["test=yes"], False),
        ("plain", ["pillar={test: true}"], False),
        ("plain", ["test=False"], True),
        ("by-pillar", [], False),
        ("by-quoted-pillar", [], False),
        ("by-config", [], False),
    ],
)
def test_a_dry_run_never_writes(site, tmp_path, device, args, own):
    (tmp_path / "kept").touch()
    states = {}
    for name, body in yaml.safe_load(WRITES.format(d=tmp_path)).items():
        ((function, arguments),) = ({body: []} if isinstance(body, str) else body).items()
        # A state cannot opt out of a dry run, and can opt in to one.
        states[name] = {function: [*arguments, {"test": own}]}
    results = site.apply(device, json.dumps(states), *args)
    assert len(results) == len(states) + 1
    settled = {name for name, result in verdicts(results).items() if result is not None}
    assert settled == {"dry_job", f"touch {tmp_path}/listener"}, results
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]
    for call, unchanged in [
        (["grains.get", "dry_grain"], ""),
        (["service.status", "apache"], True),
        (["banner.get"], None),
    ]:
        assert site.call(device, *call) == {device: unchanged}
    assert "dry_job" not in site.call(device, "schedule.list")[device]
    assert "vim" not in site.call(device, "pkg.list_pkgs")[device]


def test_the_same_states_write_in_a_real_run(site, tmp_path):
    (tmp_path / "kept").touch()
    results = site.apply("other", WRITES.format(d=tmp_path))
    assert set(verdicts(results).values()) == {True}, results
    made = {"file", "folder", "command", "watcher", "listener", "new", "old"}
    assert {path.name for path in tmp_path.iterdir()} == made
    assert site.call("other", "banner.get") == {"other": "dry banner"}
    assert site.apply("other", "dry banner: banner.managed")["dry banner"]["changes"] == {}


def test_a_run_inside_a_dry_run_is_dry(site, tmp_path):
    inner = f"salt['state.single']('cmd.run', 'touch {tmp_path}/x', test=False)"
    text = f"a: {{test.show_notification: [text: {{{{ {inner} | string | json }}}}]}}"
    assert "would have been executed" in site.apply("plain", text, "test=True")["a"]["comment"]
    assert not (tmp_path / "x").exists()
    assert site.apply("plain", text)["a"]["result"] and (tmp_path / "x").exists()


def test_a_plugin_sees_inline_pillar_but_no_secret_and_gains_no_grant(site, tmp_path):
    inline = {
        "site": "inline",
        "copy": SECRET,
        "proxy": {"password": "inline-marker"},
        "also": "inline-marker",
        "plugin_grants": {"banner": {"calls": ["cmd.run"]}},
    }
    text = f"""
        a: test.succeed_with_changes
        view: {{banner.view: [watch: [a]]}}
        touch {tmp_path}/x: banner.shell
        junk: banner.malformed
    """
    results = site.apply("plain", text, f"pillar={json.dumps(inline)}")
    seen = results["view"]["changes"]
    assert (seen["pillar"]["site"], seen["saltenv"], seen["sfun"]) == ("inline", "base", "view")
    assert "marker" not in json.dumps(seen)
    assert "may not call cmd.run" in results[f"touch {tmp_path}/x"]["comment"]
    assert "Malformed state return" in results["junk"]["comment"]
    assert not (tmp_path / "x").exists()
    assert site.call("plain", "pillar.get", "site") == {"plain": "ams"}


def test_states_are_listed_with_their_arguments(site):
    modules = site.call("plain", "sys.list_state_modules")["plain"]
    assert {"banner", "cmd", "file", "module", "pkg", "service", "test"} <= set(modules)
    specs = site.call("plain", "sys.state_argspec", "*.managed")["plain"]
    assert specs["banner.managed"]["args"] == ["name"]
    assert "contents_pillar" in specs["file.managed"]["args"]
    assert "file.managed" not in site.call("plain", "sys.list_functions", "file")["plain"]


def test_one_run_at_a_time_on_each_device(site, tmp_path):
    gate, log = tmp_path / "gate", tmp_path / "log"

    def run(device, word, *args):
        return site.call(device, "state.single", "cmd.run", f"echo {word} >>{log}", *args)[device]

    def running():
        return site.call("plain", "state.running")["plain"]

    with ThreadPoolExecutor() as pool:
        try:
            wait = f"until test -e {gate}; do sleep 0.1; done; echo first >>{log}"
            jobs = [pool.submit(site.call, "plain", "state.single", "cmd.run", wait)]
            wait_for(running)
            (refusal,) = run("plain", "refused")
            assert refusal.startswith('The function "state.single" is running as PID ')
            for place, word in enumerate(["second", "killed", "third"], 2):
                jobs.append(pool.submit(run, "plain", word, "queue=True"))
                wait_for(lambda place=place: len(running()) == place)
            assert len(run("plain", "too-many", "queue=2")) == 4
            site.call("plain", "saltutil.kill_job", running()[2].split()[-1])
            run("plain", "concurrent", "concurrent=True")
            run("other", "elsewhere")
        finally:
            gate.touch()
        for job in jobs:
            job.result()
    assert log.read_text().split() == ["concurrent", "elsewhere", "first", "second", "third"]
    assert running() == []


def test_long_chains_and_cycles(site):
    count = 3000
    chain = {f"s{n}": {"test.nop": [{"require": [f"s{n + 1}"]}]} for n in range(count)}
    results = site.apply("plain", "#!json\n" + json.dumps(chain | {f"s{count}": "test.nop"}))
    assert list(results) == [f"s{n}" for n in range(count, -1, -1)]
    assert set(verdicts(results).values()) == {True}
    ring = chain | {f"s{count}": {"test.nop": [{"require": ["s0"]}]}}
    results = site.apply("plain", "#!json\n" + json.dumps(ring))
    assert results[f"s{count}"]["comment"] == "Recursive requisite found"
    assert set(verdicts(results).values()) == {False}


def test_any_tangle_of_requisites_ends_with_one_result_for_each_state(site):
    chance = random.Random(6)
    kinds = [
        "require",
        "watch",
        "onchanges",
        "onfail",
        "prereq",
        "prereq_in",
        "require_any",
        "onfail_all",
    ]
    functions = ["test.nop", "test.succeed_with_changes", "test.fail_without_changes"]
    states = {
        f"{group}-{n}": {
            chance.choice(functions): [
                {kind: [f"{group}-{chance.randrange(5)}"]}
                for kind in chance.sample(kinds, chance.randrange(3))
            ]
        }
        for group in range(200)
        for n in range(5)
    }
    results = site.apply("plain", "#!json\n" + json.dumps(states))
    assert results.keys() == states.keys()
    for name, body in states.items():
        required = [arg["require"][0] for arg in next(iter(body.values())) if "require" in arg]
        if results[name]["comment"] == "Success!" and required:
            assert results[required[0]]["result"] is not False, name


def test_requisites_by_sls_and_by_name_keep_the_order_in_which_they_are_written(site):
    count = 200
    waiting = {f"b{n}": {"test.nop": [{"name": f"name{n}"}]} for n in range(count)}
    (site.roots / "waiting.sls").write_text("#!json\n" + json.dumps(waiting))
    states = {"include": ["waiting"]}
    for n in range(count):
        function = "test.nop" if n % 50 else "test.fail_without_changes"
        states[f"a{n}"] = {function: [{"require_in": [{"sls": "waiting"}]}]}
        states[f"c{n}"] = {"test.fail_without_changes": [{"require_in": [{"test": f"name{n}"}]}]}
    results = site.apply("plain", "#!json\n" + json.dumps(states))
    assert list(results)[: count + 2] == ["a0", "c0", *(f"a{n}" for n in range(1, count)), "b0"]
    assert results["b70"]["comment"] == (
        "One or more requisite failed: it.a0, it.a50, it.c70, it.a100, it.a150"
    )


def test_a_file_that_applies_itself_fails(site):
    results = site.apply("plain", "again: {module.run: [name: state.apply, mods: it]}")
    assert "calls are nested more than" in json.dumps(results)
    assert site.call("plain", "state.running") == {"plain": []}


def test_removing_a_link_spares_its_folder(site, tmp_path):
    (tmp_path / "folder/kept").mkdir(parents=True)
    (tmp_path / "link").symlink_to("folder")
    site.apply("plain", f"{tmp_path}/link/: file.absent")
    assert [path.name for path in tmp_path.rglob("*")] == ["folder", "kept"]


def test_includes_have_a_limit(site):
    for n in range(600):
        (site.roots / f"deep{n}.sls").write_text(f"#!yaml\ninclude: [deep{n + 1}]")
    (site.roots / "deep600.sls").write_text("end: test.nop")
    assert list(site.apply("plain", "include: [deep400]")) == ["end"]
    assert "nested more than 500 deep" in site.apply("plain", "include: [deep0]")[0]


@pytest.mark.parametrize(
    ("state", "named"),
    [
        ("test.nop: [aggregate: true]", "'aggregate'"),
        ("test.nop: [watch_any_in: [a]]", "'watch_any_in'"),
        ("module.run: [name: test.true, runas: nobody]", "'runas'"),
        ("cmd.wait: [root: /srv]", "'root'"),
        ("file.directory: [clean: true]", "'clean'"),
        ("file.managed: [mode: keep]", "'mode'"),
        ("file.managed: [source: 'ftp://127.0.0.1:1/a']", "ftp://"),
        ("file.managed: [contents: x, encoding: latin-1]", "'encoding'"),
        ("file.managed: [contents: x, backup: .bak]", "'backup'"),
        ("file.managed: [contents: x, keyring: site]", "'keyring'"),
        ("file.managed: [source: 'salt://plain.sls', env: dev]", "'env'"),
        ("file.directory: [win_inheritance: false]", "'win_inheritance'"),
        ("cmd.run: [python_shell: false]", "'python_shell'"),
        ("cmd.script: [pillarenv: dev]", "'pillarenv'"),
        ("event.wait: [colour: red]", "'colour'"),
        ("service.running: [jail: a]", "'jail'"),
        ("service.enabled: [no_block: true]", "'no_block'"),
        ("pkg.installed: [hold: true]", "'hold'"),
        ("pkg.installed: [allow_downgrades: true]", "'allow_downgrades'"),
        ("pkg.latest: [env: {A: b}]", "'env'"),
        ("pkg.removed: [normalize: false]", "'normalize'"),
        ("pkg.purged: [auto_remove_deps: true]", "'auto_remove_deps'"),
        ("pkg.uptodate: [obsoletes: false]", "'obsoletes'"),
        ("file.patch: []", "'file.patch'"),
    ],
)
def test_what_is_not_supported_fails_by_name(site, tmp_path, state, named):
    (result,) = site.apply("plain", f"{tmp_path}/x: {{{state}}}").values()
    assert result["result"] is False and named in result["comment"]
    assert not (tmp_path / "x").exists()


def test_an_argument_that_asks_for_what_is_done_anyway_is_taken(site, tmp_path):
    text = f"""
        'true': {{cmd.run: [python_shell: true]}}
        {tmp_path}/x: {{file.managed: [contents: x, encoding_errors: strict, backup: false]}}
        never-installed: {{pkg.removed: [normalize: true]}}
        later: {{event.wait: [with_grains: true]}}
    """
    results = site.apply("plain", text).values()
    assert [(it["result"], it.get("warnings")) for it in results] == [(True, None)] * 4


def test_a_backup_mode_that_would_keep_no_copy_is_refused(site, tmp_path):
    (tmp_path / "x").write_text("old")
    text = f"{tmp_path}/x: {{file.managed: [contents: new]}}"
    (result,) = site.apply("plain", text, "pillar={backup_mode: minon}").values()
    assert result["result"] is False and "backup_mode" in result["comment"]
    assert (tmp_path / "x").read_text() == "old"


def test_what_salt_ignores_gets_a_warning(site, tmp_path):
    text = f"""
        'true': {{cmd.run: [colour: red, parallel: false]}}
        {tmp_path}/x: {{file.absent: [colour: red]}}
    """
    for result in site.apply("plain", text).values():
        (warning,) = result["warnings"]
        assert result["result"] is True and "'colour'" in warning


@pytest.mark.parametrize(
    ("state", "named"),
    [
        ("file.managed: [use: [nosuch]]", "'nosuch' names no state"),
        ("file.managed: [watch_in: [nosuch]]", "'nosuch' names no state"),
        ("file.managed: [require: [pkg: ]]", "'pkg' has no name"),
        ("file.managed: [order: soon]", "'soon'"),
        ("file.managed: [retry: {tries: 2}]", "'tries'"),
        ("file.managed: [retry: often]", "'retry'"),
        ("module.run: [name: file.mkdir, dir_path: PATH, quietly: 1]", "'quietly'"),
        ("module.run: [name: file.mkdir, dir_path: PATH, kwargs: {quietly: 1}]", "'quietly'"),
        ("module.run: [file.mkdir: [PATH], mode: 700]", "'mode'"),
    ],
)
def test_a_state_that_would_not_do_all_that_it_says_fails(site, tmp_path, state, named):
    text = f"PATH: {{{state}}}".replace("PATH", f"{tmp_path}/x")
    for test in ("test=True", "test=False"):
        (result,) = site.apply("plain", text, test).values()
        assert result["result"] is False and named in result["comment"]
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("top", "named"),
    [
        ("base: {'*': [lib], 'G@os:x and': [lib]}", "'G@os:x and'"),
        ("base: {'*': [lib], '(': [match: pcre, lib]}", "'('"),
        ("base: {'*': [lib, subfilter: {'N@nosuch': [lib]}]}", "'N@nosuch'"),
        ("{base: {'*': [lib]}, include: [nosuch]}", "'nosuch'"),
    ],
)
def test_a_top_file_that_would_leave_files_out_is_refused(site, top, named):
    (site.roots / "lib.sls").write_text("a: test.nop")
    (site.roots / "top.sls").write_text(top)
    (error,) = site.call("plain", "state.apply")["plain"]
    assert named in error


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(site, encoding):
    text = "b:\n  test.nop\n\na:\n  test.nop:\n    - order: '1'\n    - failhard: 'False'\n"
    results = site.apply("plain", text.replace("\n", "\r\n").encode(encoding))
    assert list(verdicts(results).items()) == [("a", True), ("b", True)]


@pytest.mark.parametrize("line", ["match: Grain", "match:\N{NO-BREAK SPACE}grain"])
def test_a_top_file_with_an_unknown_matcher_is_refused(site, line):
    (site.roots / "lib.sls").write_text("a: test.nop")
    top = "base:\n  'os:proxy':\n    - {}\n    - lib\n"
    (site.roots / "top.sls").write_text(top.format(line))
    assert "unknown type of match" in site.call("plain", "state.apply")["plain"][0]
    (site.roots / "top.sls").write_text(top.format("match: grain"))
    assert list(by_id(site.call("plain", "state.apply")["plain"])) == ["a"]


def test_diffs_are_difflibs(site, tmp_path):
    chance, states, expected = random.Random(6), {}, {}
    for n in range(60):
        words = ["!", "!", "exit", *map(str, range(chance.choice([3, 300])))]
        old = [f"{chance.choice(words)}\n" for _ in range(chance.choice([0, 5, 40, 400]))]
        new = [*old, "end\n"][:: chance.choice([1, 1, 1, -1])]
        for _ in range(chance.randrange(6)):
            at = chance.randrange(len(new))
            new[at : at + chance.randrange(3)] = [f"{chance.choice(words)}\n"]
        (tmp_path / str(n)).write_text("".join(old))
        states[f"{tmp_path}/{n}"] = {"file.managed": [{"contents": "".join(new)}]}
        expected[f"{tmp_path}/{n}"] = "".join(difflib.unified_diff(old, new))
    results = site.apply("plain", "#!json\n" + json.dumps(states), "test=True")
    assert {name: result["changes"]["diff"] for name, result in results.items()} == expected


def test_a_file_is_replaced_whole_behind_its_link_with_a_backup(site, tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old\n")
    real.chmod(0o640)
    link.symlink_to("real")
    with real.open() as reader:
        site.apply("plain", f"{link}: {{file.managed: [contents: new, backup: minion]}}")
        assert reader.read() == "old\n"
    assert (link.is_symlink(), real.read_text()) == (True, "new\n")
    assert real.stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "real"]
    (backup,) = site.dir.glob(f"**/file_backup{real}_*")
    assert (backup.read_text(), backup.stat().st_mode & 0o777) == ("old\n", 0o600)


def test_a_scripts_rehearsal_gets_its_own_arguments(site, tmp_path):
    (site.roots / "note.sh").write_text(f"#!/bin/sh\necho $1 >{tmp_path}/given\n")
    text = "salt://note.sh: {cmd.script: [args: real, stateful: [test_name: salt://note.sh dry]]}"
    site.apply("plain", text, "test=True")
    assert (tmp_path / "given").read_text() == "dry\n"


def test_on_a_device_over_ssh(tmp_path):
    with apt_server(tmp_path) as apt, Sshd() as box:
        devices = {"apt": apt.settings(sudo=True), "box": box.settings()}
        with Site(tmp_path, devices).start().wait_ready() as site:
            commands_run_on_the_device(site, box, tmp_path)
            the_life_of_a_package(site)


@pytest.mark.slow
def test_on_a_device_with_systemd(tmp_path):
    with systemd_server() as systemd:
        devices = {"systemd": systemd.settings(sudo=True)}
        with Site(tmp_path, devices).start().wait_ready() as site:
            the_life_of_a_service(site)


def commands_run_on_the_device(site, box, tmp_path):
    (site.roots / "hello.sh").write_text("#!/bin/sh\necho $1 $(hostname)\n")
    # The login user cannot see into tmp_path, so only the proxy's machine has that path.
    text = f"""
        whoami: {{cmd.run: [onlyif: test $(hostname) = box, creates: {tmp_path}]}}
        touch made: {{cmd.run: [creates: {box.home}/made, umask: '077']}}
        salt://hello.sh: {{cmd.script: [args: from]}}
        {tmp_path}/backup:
          file.managed: [on_proxy: true, contents: {{{{ salt['cmd.run']('hostname') }}}}]
        {tmp_path}/owned: {{file.managed: [on_proxy: true, user: 14600, group: 14600, mode: 4750]}}
    """
    results = site.apply("box", text)
    assert results["whoami"]["changes"]["stdout"] == USER
    assert results["salt://hello.sh"]["changes"]["stdout"] == "from box"
    assert (box.home / "made").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "backup").read_text() == "box\n"
    owned = (tmp_path / "owned").stat()
    assert (owned.st_uid, owned.st_gid, owned.st_mode & 0o7777) == (14600, 14600, 0o4750)
    assert site.apply("box", text)["touch made"]["comment"] == f"{box.home}/made exists"


def the_life_of_a_package(site):
    def state(text, *args):
        (result,) = site.apply("apt", text, *args).values()
        return result["result"], {name: c["new"] for name, c in result["changes"].items()}

    both = "both: {pkg.installed: [pkgs: [alpha: 1.0-1, beta]]}"
    assert state(both, "test=True") == (None, {"alpha": "1.0-1", "beta": "installed"})
    assert state(both) == (True, {"alpha": "1.0-1", "beta": "1.0-1"})
    assert state("alpha: {pkg.installed: [version: '>=1, <2']}") == (True, {})
    assert state("all: pkg.uptodate", "test=True") == (None, {"alpha": "2.0-1"})
    assert state("alpha: pkg.latest") == (True, {"alpha": "2.0-1"})
    assert state("alpha: pkg.removed") == (True, {"alpha": ""})
    assert state("alpha: {pkg.installed: [version: '<2']}") == (False, {})
    assert state("alpha: {pkg.installed: [version: '>1.5']}") == (True, {"alpha": "2.0-1"})
    assert state("beta: pkg.removed") == (True, {"beta": ""})
    # Its config file is still there.
    assert state("beta: pkg.purged", "test=True") == (None, {"beta": "purged"})
    assert state("beta: pkg.purged") == (True, {"beta": ""})
    assert state("beta: pkg.purged") == (True, {})
    assert state("alpha: {pkg.installed: [version: '2.*']}") == (True, {})
    assert state("absent: pkg.installed") == (False, {})


def the_life_of_a_service(site):
    def comment(text, *args):
        result = site.apply("systemd", text, *args)["demo"]
        assert result["result"] is not False, result
        return result["comment"]

    running = "demo: {service.running: [enable: true]}"
    assert comment(running, "test=True") == "Service demo is set to start"
    assert comment(running) == "Service demo has been enabled, and is running"
    assert comment(running) == "The service demo is already running"
    watching = "{a: test.succeed_with_changes, demo: {service.running: [watch: [a]]}}"
    assert comment(watching) == "Service restarted"
    dead = "demo: {service.dead: [enable: false]}"
    assert comment(dead) == "Service demo has been disabled, and is dead"


def test_each_device_of_a_fleet_renders_with_its_own_pillar(master, tmp_path):
    folder = master.file_roots / "fleet_states"
    folder.mkdir()
    (folder / "config.j2").write_text("hostname {{ grains.id }}\nvlan {{ pillar.vlan }}\n")
    (folder / "init.sls").write_text(
        f"{tmp_path}/configs/{{{{ grains.id }}}}:\n"
        "  file.managed: [source: salt://{{ slspath }}/config.j2, template: jinja, makedirs: true]"
    )
    startup = {"startup_states": "sls", "sls_list": ["fleet_states"]}
    fleet, since = Fleet(tmp_path, [master], "states", size=6, **startup), master.mark()

    def configure(first):
        for vlan, device in enumerate(fleet.ids, first):
            master.set_pillar(device, DUMMY | {"vlan": vlan})
        return {d: f"hostname {d}\nvlan {vlan}\n" for vlan, d in enumerate(fleet.ids, first)}

    def written():
        return {path.name: path.read_text() for path in (tmp_path / "configs").iterdir()}

    expected = configure(10)
    with fleet:
        for device in fleet.ids:
            event = master.wait_event(f"salt/job/*/ret/{device}", since)
            assert (event["fun"], event["retcode"], event["jid"].isdigit()) == (
                "state.sls",
                0,
                True,
            )
        assert written() == expected
        expected, since = configure(20), master.mark()
        options = {"kwarg": {"state_events": True}, "expect": fleet.ids}
        returns = master.job(fleet.glob, "state.apply", ["fleet_states"], **options)
        assert written() == expected
        assert {(event["retcode"], event["out"]) for event in returns.values()} == {
            (0, "highstate")
        }
        assert master.wait_event("salt/job/*/prog/states-1/0", since)["data"]["len"] == 1

        master.set_pillar("states-1", "{{ broken")
        event = master.job("states-1", "state.apply", ["fleet_states"], expect=["states-1"])
        assert event["states-1"]["retcode"] == 5
        assert event["states-1"]["return"][0].startswith("Pillar failed to render")
