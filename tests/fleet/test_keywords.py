"""A misspelt keyword is refused by a function that takes any, and data keeps its names."""

import pytest
import yaml
from harness.lab import Lab
from harness.sshd import Sshd
from harness.toy import Toy

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Sshd() as sshd, Toy(lambda _: "toy#") as toy:
        ios = toy.settings("cisco_ios", proxytype="napalm", driver="ios")
        devices = {"proxy": {"proxytype": "dummy"}, "unix": sshd.settings(), "router": ios}
        config = {"cmd_on_proxy": True, "file_states_on_proxy": True}
        with Lab(tmp_path_factory.mktemp("keywords"), devices, **config) as lab:
            yield lab.wait_ready(*devices)


@pytest.mark.parametrize("device", ["proxy", "unix"])
def test_a_command_does_not_run_without_its_keyword(lab, device):
    for key, meant in {
        "run_as": "runas",
        "user": "runas",
        "timout": "timeout",
        "CWD": "cwd",
    }.items():
        said = lab.fails(device, "cmd.run", "echo $((6*7))", **{key: "nobody"})
        assert f"'{key}' is not an argument of cmd.run; did you mean '{meant}'?" in said
    assert "would not obey it" in lab.fails(device, "cmd.run", "echo 42", unless="true")
    assert lab.ok(device, "cmd.run", "echo $((6*7))", timeout=60, use_vt=False, why="x") == "42"


@pytest.mark.parametrize(
    ("device", "call", "expected"),
    [
        ("proxy", "grains.item id sanitise=True", "did you mean 'sanitize'"),
        ("proxy", "mine.send test.ping allow_tgts=a", "did you mean 'allow_tgt'"),
        ("proxy", "schedule.add j function=test.ping hours=1 untill=5pm", "did you mean 'until'"),
        ("proxy", "schedule.add j function=test.echo hours=1 args=[a]", "did you mean 'job_args'"),
        ("proxy", "state.apply none pilar={}", "did you mean 'pillar'"),
        ("unix", "pkg.remove no-such-package root=/nowhere", "would not obey it"),
        ("router", "net.config sanitize=True", "did you mean 'sanitized'"),
        ("router", "net.arp interfce=Gi0", "did you mean 'interface'"),
        ("router", "net.cli show host=127.0.0.1 force_reconnect=True", "'host' is not an argument"),
        ("router", "net.cli show port=1 force_reconnect=True", "'port' is not an argument"),
        ("router", "net.load_template template_source=x contex={}", "did you mean 'context'"),
    ],
)
def test_other_functions_refuse_too(lab, device, call, expected):
    assert expected in lab.fails(device, *call.split())


@pytest.mark.parametrize(
    ("state", "meant"),
    [
        ({"cmd.run": [{"name": "true"}, {"run_as": "nobody"}]}, "runas"),
        ({"cmd.run": [{"name": "true"}, {"onlyIf": "false"}]}, "onlyif"),
        ({"test.nop": [{"requires": [{"file": "first"}]}]}, "require"),
        ({"event.send": [{"unles": "true"}]}, "unless"),
        ({"module.run": [{"name": "test.true"}, {"only_if": "false"}]}, "onlyif"),
        ({"module.run": [{"cmd.run": ["true", {"timout": 1}]}]}, "timeout"),
        ({"file.managed": [{"name": "/nowhere/x"}, {"Mode": "0600"}]}, "mode"),
    ],
)
def test_no_state_of_the_run_starts(lab, tmp_path, state, meant):
    first = {"file.managed": [{"name": str(tmp_path / "made")}, {"contents": "x"}]}
    (lab.files / "run.sls").write_text(yaml.safe_dump({"first": first, "second": state}))
    assert f"did you mean '{meant}'?" in lab.fails("proxy", "state.apply", "run")
    assert not (tmp_path / "made").exists()


def test_data_may_have_any_name(lab, tmp_path):
    data = {"run_as": "a", "timout": 1, "users": ["b"], "required": True}
    assert lab.ok("proxy", "test.arg_clean", **data)["kwargs"] == data
    assert lab.ok("proxy", "event.send", "tag", with_grain=1, **data)
    assert lab.state("proxy", "event.send", {"created": "today", "required": True})["result"]
    (lab.files / "users.j2").write_text("{{ users[0] }} {{ required }}")
    managed = {"name": str(tmp_path / "out"), "source": "salt://users.j2", "template": "jinja"}
    assert lab.state("proxy", "file.managed", managed | {"users": ["b"], "required": 1})["result"]
    assert (tmp_path / "out").read_text().strip() == "b 1"


def test_a_template_is_not_loaded_here_if_salt_would_load_it_elsewhere(lab):
    # An error shows that the template was reached, and keeps the toy from being configured.
    (lab.files / "plain.j2").write_text("{{ reached }}")
    (lab.files / "host.j2").write_text("{{ host }} {{ reached }}")
    for template, keywords, expected in [
        ("plain", {"host": "127.0.0.2", "force_reconnect": True}, "'host' is not an argument"),
        ("plain", {"username": "other"}, "'username' is not an argument"),
        ("host", {"host": "127.0.0.2", "force_reconnect": True}, "'force_reconnect' is not an"),
        ("host", {"host": "127.0.0.2", "force_reconnect": False}, "reached"),
        ("plain", {"hosts": ["a"], "port": 1, "context": {"host": "a"}}, "reached"),
    ]:
        keywords["template_name"] = f"salt://{template}.j2"
        state = {"one": {"netconfig.managed": [{key: value} for key, value in keywords.items()]}}
        (lab.files / "load.sls").write_text(yaml.safe_dump(state))
        assert expected in lab.fails("router", "net.load_template", **keywords)
        assert expected in lab.fails("router", "state.apply", "load")


def test_a_script_keeps_only_the_variables_that_it_uses(lab):
    (lab.files / "hello.sh").write_text("#!/bin/sh\necho {{ user }}\n")
    script = ["proxy", "cmd.script", "salt://hello.sh", "template=jinja", "user=bob"]
    assert lab.ok(*script)["stdout"] == "bob"
    assert "did you mean 'runas'" in lab.fails(*script, run_as="nobody")


@pytest.mark.parametrize("before", [None, "an older template"])
def test_a_template_that_the_run_writes_is_judged_in_its_turn(lab, tmp_path, before):
    template, out = tmp_path / "made.j2", tmp_path / "out"

    def run(**variables):
        template.unlink(missing_ok=True)
        if before:
            template.write_text(before)
        second = {"name": str(out), "source": str(template), "template": "jinja"} | variables
        states = {
            "first": {"file.managed": [{"name": str(template)}, {"contents": "{{ retries }}"}]},
            "second": {"file.managed": [{key: value} for key, value in second.items()]},
        }
        (lab.files / "run.sls").write_text("#!yaml\n" + yaml.safe_dump(states))
        return str(lab.job("proxy", "state.apply", "run")[1])

    assert "did you mean 'test'?" in run(retries=3, tset=True)
    assert not template.exists() or template.read_text() == before
    said = run(retries=3, onlyIf="false")
    assert "did you mean 'onlyif'?" in said and "under 'context'" in said
    assert not out.exists()
    run(retries=3)
    assert out.read_text().strip() == "3"
