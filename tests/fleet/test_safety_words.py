"""A safety word that is misspelt, misplaced or not understood never leads to a write."""

import json
import socket

import pytest
import yaml
from harness.lab import Lab
from harness.python import PythonLab, write
from harness.util import wait_for

pytestmark = pytest.mark.timeout(2400)

SLIPS = {
    "Test=True": "test",
    "tset=True": "test",
    "tets=True": "test",
    "text=True": "test",
    "dry_run=True": "test",
    "dry-run=True": "test",
    "noop=True": "test",
    "check_mode=True": "test",
    "revert=5": "revert_in",
    "revert-in=5": "revert_in",
    "confirm=5": "revert_in",
    "comit=False": "commit",
    "commitin=5m": "commit_in",
}
UNCLEAR = ["test=ture", "test=Flase", 'test="False"', "test=", "test=2", "commit=Flase", "commit=5"]
MISPLACED = ["test = True", "test =True", "test:True", "test: True", "--test", "--dry-run", "test"]

# The functions that take `test=True` and go on. Any other must refuse it.
ONLY_READ = {"config", "defaults", "log", "match", "pillar", "slsutil", "sys", "test", "snmp"}
ONLY_READ |= {"grains.item", "beacons.list", "beacons.list_available"}
ONLY_READ |= {"schedule.build_schedule_item", "schedule.show_next_fire_time"}
REHEARSE = {"state", "schedule", "beacons", "redfish.set_power", "redfish.set_boot"}
REHEARSE |= {"net.load_template", "http", "scp", "napalm.scp_get", "napalm.scp_put"}
REHEARSE |= {"napalm.netmiko_config", "napalm.netmiko_fun"}
DRIVERS = ["dummy", "ssh", "ssh_sample", "rest_sample", "redfish", "snmp"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A refusal comes before the device is reached, so the drivers get a closed port."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        settings = {"host": "127.0.0.1", "port": port, "url": f"http://127.0.0.1:{port}"}
        settings |= {"username": "nobody", "password": "unused-words"}
        devices = {name: {"proxytype": name} | settings for name in DRIVERS}
        devices["dummy"] = {"proxytype": "dummy"}
        devices["snmp"] = {"proxytype": "snmp", "host": "127.0.0.1", "port": port}
        devices["snmp"] |= {"community": "unused-words", "timeout": 0.2, "retries": 0}
        devices["netmiko"] = {"proxytype": "netmiko", "device_type": "cisco_ios"} | settings
        with Lab(tmp_path_factory.mktemp("words"), devices, cmd_on_proxy=True) as lab:
            yield lab.wait_ready("dummy")


def answers(lab, device, calls):
    """What each `(function, keywords)` returns or fails with, in one job."""
    template = """[{% for name, keywords in calls %}
        {{ salt['test.try'](name, True, **keywords) | string | json }},{% endfor %}]"""
    return lab.ok(device, "slsutil.renderer", string=template, calls=calls)


def is_in(name, names):
    return name in names or name.split(".")[0] in names


@pytest.mark.parametrize("driver", DRIVERS)
def test_every_function_obeys_or_refuses_a_dry_run(lab, driver):
    wait_for(lambda: lab.status()[driver]["state"] not in ("starting", "waiting"))
    functions = lab.ok(driver, "sys.list_functions")
    assert len(functions) > 200
    writers = [name for name in functions if not is_in(name, ONLY_READ)]
    for key in ("test", "tset", "dry_run"):
        names = [name for name in writers if key != "test" or not is_in(name, REHEARSE)]
        # These hand their other keywords to a template or a state, and have tests of their own.
        names = [it for it in names if it not in ("state.single", "net.load_template")]
        names = [it for it in names if key == "test" or it != "cp.get_template"]
        # As in Salt, these have a parameter of that name, and obey it.
        takes_dry_run = ("file.replace", "file.blockreplace")
        names = [it for it in names if key != "dry_run" or it not in takes_dry_run]
        said = answers(lab, driver, [[name, {key: True}] for name in names])
        refusals = (f"are not valid: {key}=True", f"refuses '{key}'", "did you mean 'test'?")
        assert {n: s for n, s in zip(names, said, strict=True) if not s.endswith(refusals)} == {}


def test_the_functions_that_accept_a_dry_run_change_nothing(lab):
    lab.ok("dummy", "schedule.add", "job", function="test.ping", hours=1, persist=False)
    beacon = [{"function": "test.ping"}, {"interval": 3600}]
    lab.ok("dummy", "beacons.add", "kept", json.dumps([*beacon, {"beacon_module": "watch"}]))

    def seen():
        files = {path for path in lab.config_dir.rglob("*") if path.is_file()}
        calls = [["schedule.list", {}], ["schedule.is_enabled", {}], ["beacons.list", {}]]
        return files, answers(lab, "dummy", calls)

    before, calls = seen(), []
    for module, existing, new in [("schedule", "job", "other"), ("beacons", "kept", "watch")]:
        for name, spec in lab.ok("dummy", "sys.argspec", module).items():
            given = {"name": new if name.endswith(".add") else existing, "beacon_data": beacon}
            given |= {"current_time": "2099-01-01T00:00:00", "new_time": "2099-01-02T00:00:00"}
            keywords = {key: given[key] for key in spec["args"] or () if key in given}
            if module == "schedule" and spec["kwargs"]:
                keywords |= {"function": "test.true", "hours": 2}
            calls.append([name, keywords | {"test": True}])
    for (name, _), said in zip(calls, answers(lab, "dummy", calls), strict=True):
        assert "would be" in said or "not valid: test" in said or is_in(name, ONLY_READ), name
    assert seen() == before


def test_a_command_does_not_run_with_a_word_that_it_would_not_obey(lab, tmp_path):
    touch = f"touch {tmp_path}/ran"
    for words in ["test=True", "test=yes", "commit=False", "revert_in=5", *UNCLEAR[:4]]:
        lab.fails("dummy", "cmd.run", touch, words)
    assert not (tmp_path / "ran").exists()
    lab.ok("dummy", "cmd.run", touch, test=False, text="honest", commit="9f3c2a1")
    assert (tmp_path / "ran").exists()


def test_a_slip_does_not_reach_netmiko(lab):
    push = ("netmiko", "netmiko.send_config", "salt://absent")
    for words, meant in SLIPS.items():
        assert f"did you mean '{meant}'?" in lab.fails(*push, words)
    for words in UNCLEAR:
        assert "must be true or false" in lab.fails(*push, words)
    assert "would be taken as data" in lab.fails(*push, "test")


def test_data_that_looks_like_a_safety_word_stays_data(lab, tmp_path):
    assert lab.ok("dummy", "test.arg_clean", "test:True", tset=1, test="x") == {
        "args": ["test:True"],
        "kwargs": {"tset": 1, "test": "x"},
    }
    assert lab.ok("dummy", "grains.setval", "test", "test:True") == {"test": "test:True"}
    lab.ok("dummy", "grains.delkey", "test")
    assert lab.ok("dummy", "event.send", "a/b", text="hi", commit=False, data={"test": True})
    write(lab.files, {"echo.sh": 'echo "$@"', "uses.j2": "{{ noop }}"})
    assert lab.ok("dummy", "cmd.script", "salt://echo.sh", "--", "--test")["stdout"] == "--test"
    out = tmp_path / "out"
    assert "'test'" in lab.fails("dummy", "cp.get_template", "salt://uses.j2", out, noop=1, tset=1)
    assert not out.exists()
    lab.ok("dummy", "cp.get_template", "salt://uses.j2", out, noop=1)
    assert out.read_text() == "1"


def apply(lab, states, *words, device="dummy"):
    (lab.files / "it.sls").write_text(yaml.safe_dump(states, sort_keys=False))
    return lab.job(device, "state.apply", "it", *words)


@pytest.mark.parametrize(
    ("state", "said"),
    [
        ({"cmd.run": [{"tset": True}]}, "did you mean 'test'?"),
        ({"cmd.run": [{"Test": True}]}, "did you mean 'test'?"),
        ({"cmd.run": [{"test": "Flase"}]}, "'test' must be true or false"),
        ({"cmd.run": [{"revert_in": 5}]}, "would not obey it"),
        ({"cmd.run": [{"names": [{"true": [{"noop": True}]}]}]}, "did you mean 'test'?"),
        ({"grains.present": [{"value": 1}, {"dry_run": True}]}, "did you mean 'test'?"),
        ({"pkg.installed": [{"check_mode": True}]}, "did you mean 'test'?"),
        ({"file.managed": [{"repalce": False}]}, "did you mean 'replace'?"),
        ({"file.managed": [{"replace": "Flase"}]}, "'replace' must be true or false"),
        (
            {"file.managed": [{"contents": "{{ 1 }}"}, {"template": "jinja"}, {"tets": True}]},
            "did you mean 'test'?",
        ),
        ({"module.run": [{"cmd.run": ["true", {"test": True}]}]}, "has no dry run"),
        ({"module.run": [{"cmd.run": ["true", "test=True"]}]}, "argument 2"),
        ({"module.run": [{"cmd.run": ["true"]}, {"dryrun": True}]}, "did you mean 'test'?"),
        ({"module.wait": [{"name": "mine.flush"}, {"tset": True}]}, "did you mean 'test'?"),
        ({"module.run": [{"name": "mine.flush"}, {"kwargs": {"test": True}}]}, "has no dry run"),
    ],
)
def test_a_slip_in_any_state_stops_the_run_before_its_first_state(lab, tmp_path, state, said):
    succeeded, returned = apply(lab, {f"touch {tmp_path}/first": "cmd.run", "second": state})
    assert not succeeded and len(returned) == 1, returned
    assert returned[0].startswith("State 'second' in SLS 'it': ") and said in returned[0]
    assert not (tmp_path / "first").exists()


def test_the_keywords_of_a_run(lab, tmp_path):
    touch = f"touch {tmp_path}/ran"
    for words in ["Test=True", "dry-run=True", "revert=5", *UNCLEAR[:4]]:
        said = f"did you mean '{SLIPS[words]}'?" if words in SLIPS else "must be true or false"
        assert said in apply(lab, {touch: "cmd.run"}, words)[1]
        assert said in lab.fails("dummy", "state.single", "cmd.run", touch, words)
    assert "'mock' must be true or false" in apply(lab, {touch: "cmd.run"}, "mock=ture")[1]
    assert "argument 3" in lab.fails("dummy", "state.single", "cmd.run", touch, "test", "=", "True")
    assert "would have been" in str(lab.ok("dummy", "state.single", "cmd.run", touch, test="yes"))
    assert not (tmp_path / "ran").exists()


def test_honest_arguments_of_states_are_not_refused(lab, tmp_path):
    write(lab.files, {"motd.j2": "{{ text }} {{ noop }}", "job.sh": "echo {{ dry_run }}"})
    rendered = [{"template": "jinja"}, {"text": True}, {"noop": 2}, {"dest": "192.0.2.1"}]
    succeeded, returned = apply(
        lab,
        {
            f"{tmp_path}/motd": {"file.managed": [{"source": "salt://motd.j2"}, *rendered]},
            "salt://job.sh": {"cmd.script": [{"template": "jinja"}, {"dry_run": "no"}]},
            "note": {"test.show_notification": [{"text": "yes"}, {"test": False}]},
            f"{tmp_path}/new": {"file.managed": [{"replace": "__slot__:salt:test.echo(no)"}]},
        },
    )
    assert succeeded, returned
    assert (tmp_path / "motd").read_text() == "True 2"


PYTHON = {
    "_proxy/recorder.py": """
        __proxyenabled__ = ["recorder"]
        init = shutdown = ping = lambda *_: True
        LOADS = []

        def load(text, test, commit, revert_in):
            LOADS.append({"text": repr(text), "test": test, "commit": commit,
                          "revert_in": revert_in})
            return {"result": text != "bad", "comment": "Heed this.", "diff": "+a",
                    "already_configured": text == "same"}

        def take():
            taken, LOADS[:] = LOADS[:], []
            return taken
    """,
    "_modules/recorded.py": """
        def __virtual__():
            return __opts__["id"] == "sw" and "net"

        def load_config(filename=None, text=None, test=False, commit=True, debug=False,
                        replace=False, commit_in=None, commit_at=None, revert_in=None,
                        revert_at=None, **kwargs):
            return __proxy__["recorder.load"](text, test, commit, revert_in)

        load_config.__template__ = {
            "into": "text", "file": "filename", "text": "text", "verbatim": True,
        }
    """,
    "_modules/site.py": """
        def loads():
            return __proxy__["recorder.take"]()

        def reads(**kwargs):
            return "held" if kwargs.get("test") else "wrote"

        def reads_opts(**kwargs):
            return "held" if __opts__["test"] else "wrote"

        def own_word(**kwargs):
            return "held" if kwargs.get("dry_run") else "wrote"

        def hands_on(**kwargs):
            return __salt__["net.load_config"](**({"text": "a"} | kwargs))

        def swallows(**kwargs):
            return "wrote"

        def reads_others(**kwargs):
            return ["wrote", kwargs.get("a"), "b" in kwargs and kwargs["b"]]

        def commits(commit=True):
            return "wrote" if commit else "held"

        def manages(test):
            return __states__["netconfig.managed"]("x", template_source="a", test=test)["result"]
    """,
    "_modules/older.py": """
        def __virtual__():
            return __opts__["id"] == "older" and "net"

        def load_config(text=None, **kwargs):
            return {"result": True, "comment": "its own: " + text}

        def config(source):
            return {"result": True, "comment": "", "out": {source: b"description Z\\xfcrich\\r\\n"}}
    """,
    "_modules/http.py": """
        def query(path, **kwargs):
            return kwargs
    """,
    "_modules/hashutil.py": """
        def digest(text):
            return "its own"
    """,
    "_states/site.py": """
        def done(name, **kwargs):
            return {"name": name, "result": True, "changes": {}, "comment": str(kwargs.get("noop"))}
    """,
    "direct.j2": "{% if false %}{{ revert }}{% endif %}a",
    "includes.j2": "{% include 'direct.j2' %}",
    "imports.j2": "{% from 'macros.j2' import line with context %}{{ line() }}",
    "macros.j2": "{% macro line() %}{{ 'a' if revert }}{% endmacro %}",
    "computes.j2": "{% include 'dir' ~ ('ect' | lower) ~ '.j2' %}",
    "shadows.j2": "{# revert #}{% for revert in ['a'] %}{{ revert }}{% endfor %}",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    devices = {"sw": {"proxytype": "recorder"}, "older": {"proxytype": "dummy"}}
    grants = {"site": {"calls": ["netconfig.managed", "net.*"]}}
    with PythonLab(tmp_path_factory.mktemp("site"), devices, PYTHON, plugin_grants=grants) as lab:
        yield lab.wait_ready()


def loads(site):
    """What the driver has been given since this was last asked."""
    return site.ok("sw", "site.loads")


@pytest.mark.slow
def test_a_module_with_the_name_of_a_built_in_keeps_its_functions_and_keywords(site):
    keywords = {"hedaers": "a", "param": "b", "user": "c"}
    assert site.ok("sw", "http.query", "/", **keywords).items() >= keywords.items()
    assert site.ok("sw", "hashutil.digest", "a") == "its own"
    assert site.ok("sw", "hashutil.base64_b64encode", "a") == "YQ=="


@pytest.mark.slow
@pytest.mark.parametrize("function", ["net.load_template", "net.load_config"])
def test_no_slip_reaches_the_driver(site, function):
    push = ("sw", function, "salt://shadows.j2")
    for words, meant in SLIPS.items():
        if words != "text=True" or function == "net.load_template":
            assert f"did you mean '{meant}'?" in site.fails(*push, words)
    for words in UNCLEAR:
        assert "must be true or false" in site.fails(*push, words)
    assert "'revert_in' has no value" in site.fails(*push, "revert_in=", "5")
    for words in MISPLACED:
        assert "would be taken as data" in site.fails(*push, "--", *words.split())
    assert loads(site) == []
    for words in ["test=yes", 'test="True"', "commit=no", 'commit="False"']:
        site.ok(*push, words)
    held = [(load["test"], load["commit"]) for load in loads(site)]
    assert held == [(True, True), (True, True), (False, False), (False, False)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["direct", "includes", "imports", "computes"])
def test_a_variable_that_the_template_uses_is_no_slip(site, name):
    url = f"salt://{name}.j2"
    site.ok("sw", "net.load_template", json.dumps(["salt://shadows.j2", url]), revert=5, dest="x")
    assert site.state("sw", "netconfig.managed", {"template_name": url, "revert": 5})["result"]
    assert [load["text"] for load in loads(site)] == [repr("a\na"), repr("a")]
    late = {"netconfig.managed": [{"template_name": url}, {"revert": 5}, {"tset": True}]}
    states = {"first": {"netconfig.managed": [{"template_source": "a"}]}, "late": late}
    assert "did you mean 'test'?" in apply(site, states, device="sw")[1][0]
    assert loads(site) == []


@pytest.mark.slow
def test_load_config_reads_what_load_template_reads(site, tmp_path):
    text, latin = "description Zürich {{ x }}\n", "description Zürich\r\n".encode("latin-1")
    windows = text.replace("\n", "\r\n").encode("utf-16")
    write(site.files, {"served.cfg": text})
    write(tmp_path, {"plain": text, "windows": windows, "latin": latin})
    for url in ["salt://served.cfg", f"file://{tmp_path}/plain", tmp_path / "windows"]:
        site.ok("sw", "net.load_config", url, revert_in="5m")
    site.ok("sw", "net.load_config", tmp_path / "latin")
    given = {"test": False, "commit": True, "revert_in": "5m"}
    assert loads(site) == [
        *[given | {"text": repr(text)}] * 3,
        given | {"text": repr(latin), "revert_in": None},
    ]

    assert "Unable to read from" in site.fails("sw", "net.load_config", tmp_path / "absent")
    assert "line 1 is not UTF-8" in site.fails("sw", "net.load_template", tmp_path / "latin")
    local = {"filename": f"{tmp_path}/plain", "text": None}
    assert "only name salt://" in site.fails("sw", "site.hands_on", **local)
    assert loads(site) == []


@pytest.mark.slow
def test_a_driver_with_its_own_load_config_or_with_none(site, lab):
    assert site.ok("older", "net.load_config", text="a")["comment"] == "its own: a"
    assert site.ok("older", "net.load_template", template_source="{{ 1 }}")["comment"] == (
        "its own: 1"
    )
    for function in ("net.load_config", "net.load_template"):
        assert f"'{function}' is not available." in lab.fails("dummy", function, "salt://a")


@pytest.mark.slow
def test_a_backup_keeps_bytes_that_are_not_utf8(site, tmp_path):
    saved = {"name": str(tmp_path / "backup"), "replace": True}
    assert site.state("older", "netconfig.saved", saved)["result"]
    assert (tmp_path / "backup").read_bytes() == b"description Z\xfcrich\r\n"


@pytest.mark.slow
def test_a_config_state_keeps_its_dry_flag_and_shows_the_drivers_comment(site):
    for text, own, run, result in [
        ("a", False, False, True),
        ("a", False, True, None),
        ("a", True, False, None),
        ("same", False, False, True),
        ("bad", False, False, False),
    ]:
        arguments = {"template_source": text, "test": own, "context": {"test": not run}}
        outcome = site.state("sw", "netconfig.managed", arguments, test=run)
        assert outcome["result"] is result and "Heed this." in outcome["comment"]
        assert [load["test"] for load in loads(site)] == [own or run]
    assert [site.ok("sw", "site.manages", it) for it in ("True", "False")] == [None, True]
    assert [load["test"] for load in loads(site)] == [True, False]


@pytest.mark.slow
def test_python_obeys_or_refuses(site):
    for name in ("reads", "reads_opts"):
        assert [site.ok("sw", f"site.{name}", test=it) for it in (True, False)] == ["held", "wrote"]
    for name in ("swallows", "reads_others"):
        assert "never reads 'test'" in site.fails("sw", f"site.{name}", test=True)
        assert "wrote" in site.ok("sw", f"site.{name}", test=False, text=True)
    site.ok("sw", "site.hands_on", test=True)
    assert [load["test"] for load in loads(site)] == [True]
    assert site.ok("sw", "site.own_word", dry_run=True) == "held"
    assert "did you mean 'test'?" in site.fails("sw", "site.reads", tset=True)
    assert "must be true or false" in site.fails("sw", "site.commits", "Flase")
    assert site.ok("sw", "site.commits", commit="False") == "held"
    assert site.state("sw", "site.done", {"noop": True})["comment"] == "True"
    assert "did you mean 'test'?" in site.fails("sw", "state.single", "site.done", "x", dryrun=True)
