"""The napalm functions that edit, search and check a config, and `napalm.call`, on simulators."""

import difflib
import json
import stat
import time
from pathlib import Path

import pytest
from harness import serviced
from harness.lab import Lab
from harness.vendors import vendors

START = """\
hostname sw
banner motd ^C
interface Fake
^C
interface Ethernet1
 description one
 shutdown
interface Ethernet2
 description two
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with vendors(eos=serviced.Eos()) as (devices, inventory):
        inventory = {driver: inventory[driver] for driver in ("ios", "eos")}
        pillar = tmp_path_factory.mktemp("pillar")
        roots = {"base": [str(pillar)]}
        with Lab(tmp_path_factory.mktemp("text"), inventory, pillar_roots=roots) as lab:
            lab.devices, lab.pillar_top = devices, pillar / "top.sls"
            yield lab.wait_ready(timeout=300)


@pytest.fixture
def device(lab):
    return lab.devices["ios"].reset(START)


def test_a_pattern_is_replaced_only_for_real(lab, device):
    words = ["ios", "net.replace_pattern", r"description (\w+)", r"description to \1"]
    assert "+ description to two" in lab.ok(*words, test=True)["diff"]
    assert lab.ok(*words, search_only=True)["already_configured"] and device.config.text() == START
    assert "Invalid re flag" in lab.fails(*words, flags=["LOUD"])
    assert lab.ok(*words, count=1, show_changes=False)["diff"] == "<show_changes=False>"
    assert device.config.settings()["interface Ethernet1"].keys() == {
        "description to one",
        "shutdown",
    }
    assert "description two" in device.config.text()


def test_a_line_is_appended_once(lab, device):
    arguments = {
        "pattern": "^ntp peer .*",
        "repl": "ntp server 192.0.2.1",
        "append_if_not_found": True,
    }
    assert (
        lab.state("ios", "netconfig.replace_pattern", arguments | {"test": True})["result"] is None
    )
    changes = [
        lab.state("ios", "netconfig.replace_pattern", arguments)["changes"] for _ in range(2)
    ]
    assert changes == [{"diff": "+ntp server 192.0.2.1"}, {}]


def test_a_blocks_content_is_not_run_into_its_marker(lab, device):
    block = ["ios", "net.blockreplace", "interface Ethernet1"]
    assert "Unterminated" in lab.fails(*block, "nowhere") and device.config.text() == START
    assert "Markers were not found" in lab.fails("ios", "net.blockreplace", "nowhere", "!")
    lab.ok(*block, "interface Ethernet2", content=" shutdown")
    assert device.config.text() == START.replace(" description one\n", "")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_patch_is_applied_whole_or_not_at_all(lab, device, newline):
    old = lab.ok("ios", "net.config", "running")["out"]["running"].splitlines()
    new = [line.replace("two", "2") for line in old]
    patch = newline.join(difflib.unified_diff(old, new, "a", "b", lineterm=""))
    (lab.files / "two.diff").write_bytes(f"\ufeff{patch}".encode())
    words = ["ios", "net.patch", "salt://two.diff"]
    assert "+ description 2" in lab.ok(*words)["diff"]
    assert lab.ok(*words)["already_configured"]
    assert "--fuzz=3" in lab.fails(*words, options="--fuzz=3")
    assert "+ description two" in lab.ok(*words, options="-p1 -R")["diff"]
    device.by_hand("interface Ethernet2", "description other")
    assert "does not fit" in lab.fails(*words)
    (lab.files / "two.diff").write_text("hostname other\n")
    assert "not a unified diff" in lab.fails(*words)


def test_files_with_a_config_are_private(lab, device, tmp_path):
    temporary = Path(lab.ok("ios", "net.save_config")["out"])
    named, edited = tmp_path / "named", tmp_path / "edited"
    lab.ok("ios", "net.save_config", path=str(named))
    assert "no candidate config" in lab.fails("ios", "net.save_config", "candidate", named)
    lab.state(
        "ios", "netconfig.replace_pattern", {"pattern": "two", "repl": "2", "path": str(edited)}
    )
    assert (
        START
        in named.read_text()
        == temporary.read_text()
        == edited.read_text().replace(" 2\n", " two\n")
    )
    assert {stat.S_IMODE(file.stat().st_mode) for file in (temporary, named, edited)} == {0o600}
    temporary.unlink()


def test_a_config_is_searched_merged_and_compared(lab, device):
    assert lab.ok("ios", "napalm.config_lines_w_child", "^banner|^int", "Fake|shut") == [
        "banner motd ^C",
        "interface Ethernet1",
    ]
    assert lab.ok("ios", "napalm.config_lines_wo_child", "Ethernet", "shut") == [
        "interface Ethernet2"
    ]
    assert (
        lab.ok("ios", "napalm.config_tree", with_tags=True)["interface Ethernet2"]["#text"]
        == "description two"
    )
    merged = lab.ok(
        "ios", "napalm.config_merge_diff", merge_config="interface Ethernet2\n mtu 9000"
    )
    assert "  description two\n+ mtu 9000\n" in merged
    (lab.files / "other.conf").write_text(f"version 15.2\n{START.replace('two', '2')}end\n")
    assert lab.ok("ios", "napalm.config_diff_tree", candidate_path="salt://other.conf") == {
        "old": {"interface Ethernet2": {"description two": {}}},
        "new": {"interface Ethernet2": {"description 2": {}}},
    }
    assert device.typed == []


def test_call_stages_commits_and_confirms(lab, device):
    def call(method, *args, **kwargs):
        return lab.ok("ios", "napalm.call", method, *args, **kwargs)["out"]

    call("load_merge_candidate", config="ntp server 192.0.2.1")
    assert (call("compare_config"), lab.ok("ios", "net.config_changed")) == (
        "+ntp server 192.0.2.1",
        [True, ""],
    )
    assert "net.compare_config" in lab.fails("ios", "napalm.config_diff_text")
    assert "argument 'test'" in lab.fails("ios", "napalm.call", "commit_config", test=True)
    for function in ("net.config_control", "net.rollback"):
        assert "has no dry run" in lab.fails("ios", function, test=True)
    assert "takes no argument" in lab.fails("ios", "net.commit", "True") and device.typed == []
    call("commit_config", revert_in=3600)
    assert (call("has_pending_commit"), device.saves) == (True, 0)
    call("confirm_commit")
    assert (call("has_pending_commit"), device.saves) == (False, 1)
    call("rollback")
    assert device.config.text() == START


def test_call_checks_its_arguments_and_reconnect_logs_in_again(lab, device):
    assert "no method 'get_fact'" in lab.fails("ios", "napalm.call", "get_fact")
    assert "at most 1" in lab.fails("ios", "napalm.call", "get_arp_table", "a", "b")
    assert "multiple values" in lab.fails("ios", "napalm.call", "get_arp_table", "a", vrf="b")
    assert lab.ok("ios", "napalm.reconnect")["comment"] == "Already alive."
    assert "terminal length 0" not in device.commands
    assert lab.ok("ios", "napalm.reconnect", force=True)["comment"] == "Connection restarted!"
    assert "terminal length 0" in device.commands


def test_each_kind_of_rule(lab):
    rules = {
        True: [1500.0, "^15", "==1500", "!=1", ">=1500", ">-1", "1500<->9000", "10%1400"],
        False: ["^5", "!=1500", "<1500", "1<->2", "1%1400", {"a": 1}, {"list": []}, [1500], None],
    }
    checks = [
        {"get_interfaces": {"Ethernet1": {"mtu": rule}}} for some in rules.values() for rule in some
    ]
    checks += [{"get_facts": {"interface_list": rule}} for rule in ([], ["net1$"])]
    checks += [
        {"get_facts": {"hostname": ">1"}},
        {"cli": {"_kwargs": {"commands": ["show clock"]}, "show clock": "UTC"}},
    ]
    report = lab.ok("eos", "napalm.call", "compliance_report", validation_source=checks)["out"]
    assert (report.pop("complies"), report.pop("skipped")) == (False, [])
    expected = [verdict for verdict, some in rules.items() for _ in some] + [
        False,
        True,
        False,
        True,
    ]
    assert [finding["complies"] for finding in report.values()] == expected


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        ({"get_facts": {"uptime": "<soon"}}, "get_facts: uptime: '<soon' does not compare"),
        ({"get_facts": {"_mode": "stirct"}}, "mode 'stirct' not recognized"),
        ({"get_fatcs": {}}, "no method 'get_fatcs'"),
        ({"rollback": {}}, "only getters"),
        ({"cli": {"_kwargs": {"commands": ["reload"]}}}, "only getters"),
    ],
)
def test_a_wrong_rule_fails_the_report(lab, check, reason):
    assert reason in lab.fails("eos", "napalm.call", "compliance_report", validation_source=[check])


def test_rules_are_rendered_from_a_local_file(lab, tmp_path):
    (tmp_path / "rules.yml").write_text(
        "- get_facts: {vendor: {{ grains.vendor }}, model: {{ wanted }} }"
    )
    report = lab.ok("eos", "napalm.compliance_report", tmp_path / "rules.yml", wanted="7050")["out"]
    assert {key: it["complies"] for key, it in report["get_facts"]["present"].items()} == {
        "vendor": True,
        "model": False,
    }


def test_a_template_uses_the_formula_helpers(lab):
    model = {
        "ports": {
            "Et1": {"config": {"mtu": 9000}, "note": "x"},
            "Lo0": {"config": {}},
            7: {"config": {}},
        }
    }
    usual = {
        "ports": {
            "[D-F]t?": {"config": {"mtu": 1, "hold_time": 2}},
            "[!EL]*": {"config": {"mtu": 3}},
        }
    }
    template = f"""
        {{%- set model = salt.napalm_formula.defaults({model}, {usual}) %}}
        {{%- do salt.napalm_formula.setval('ports:Lo0:config:mtu', 4, model) %}}
        {{%- for name in ['Et1', 'Lo0', 7] %}}
        {{%- set it = model.ports[name].config %}}
        {{{{- salt.napalm_formula.render_fields(it, 'mtu', 'hold_time', separator=',') }}}};
        {{%- endfor %}}"""
    rendered = lab.ok("eos", "slsutil.render_template", json.dumps(template))
    assert rendered == "mtu 9000,hold-time 2;mtu 4;mtu 3;"


@pytest.mark.slow
def test_a_longer_read_timeout_takes_the_place_of_the_timeout(tmp_path):
    with vendors() as (devices, inventory):
        settings = inventory["ios"] | {"timeout": 10, "conn_timeout": 60}
        settings["optional_args"]["read_timeout_override"] = 120
        devices["ios"].hooks["show slow"] = lambda: time.sleep(12) or "at last"
        with Lab(tmp_path, {"ios": settings}) as lab:
            assert lab.wait_ready().ok("ios", "net.cli", "show slow")["out"] == {
                "show slow": "at last"
            }


def test_a_broken_pillar_stops_a_load_but_no_getter(lab, device):
    load = ["ios", "napalm.call", "load_merge_candidate"]
    lab.pillar_top.write_text("base: {'*': [missing]}")
    try:
        lab.job("ios", "saltutil.refresh_pillar", wait=True)
        assert "needs a whole pillar" in lab.fails(*load, config="ntp server 192.0.2.1")
        assert lab.ok("ios", "napalm.call", "get_config", "running")["result"]
    finally:
        lab.pillar_top.unlink()
    lab.ok(*load, config="ntp server 192.0.2.1")
    lab.ok("ios", "napalm.call", "discard_config")
