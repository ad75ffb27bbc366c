"""A site's own Python modules follow Salt's conventions."""

import json
import subprocess

import pytest
from harness.acme import code, refused, running
from harness.salt import program
from harness.util import ROOT, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2400)]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running(tmp_path_factory.mktemp("python")) as lab:
        yield lab


def test_each_device_has_a_driver_of_its_own(lab):
    assert lab.call("a*", "test.ping") == {"a1": True, "a2": True}
    assert [lab.ok(id, "box.count") for id in ("a1", "a1", "a2")] == [1, 2, 1]


def test_shared_objects_are_immortal_and_a_modules_own_are_freed(lab):
    shared = "json, json.dumps, json.dumps.__code__, json.dumps.__doc__, json.JSONEncoder"
    assert code(lab, f"import json, sys; [sys._is_immortal(it) for it in ({shared})]") == [True] * 5
    assert code(lab, "import weakref; weakref.ref(set())() is None") is True


def test_virtual_decides_for_each_device(lab):
    assert lab.ok("a1", "sys.list_functions", "box") == ["box.count", "box.list"]
    assert lab.ok("a1", "sys.doc", "box.list") == {"box.list": "List the boxes."}
    assert lab.ok("d1", "sys.list_functions", "box") == []
    assert lab.fails("d1", "box.list") == "'box' __virtual__ returned False: it is no Acme"
    assert lab.fails("a1", "box.absent") == "'box.absent' is not available."
    template = "has: {{ 'box.list' in salt }}"
    for id, expected in [("a2", True), ("tls", False)]:
        assert lab.ok(id, "slsutil.renderer", string=template) == {"has": expected}


def test_grains(lab):
    expected = {"vendor": "Acme", "rack": "r1", "role": ""}
    wait_for(lambda: lab.ok("a1", "grains.item", *expected) == expected)
    assert "salt://_grains/acme.py, line 5: ZeroDivisionError" in lab.log()
    assert lab.ok("d1", "grains.get", "rack") == ""


def test_states(lab):
    changed = lab.state("a1", "acme.counted", {"step": 2})
    assert (changed["changes"], changed["comment"]) == ({"by": 2, "boxes": ["Acme", 1]}, "base")
    assert lab.state("a1", "acme.counted", {}, test=True)["result"] is None
    assert lab.state("a1", "acme.nested", {})["comment"] == "Success!"
    comment = lab.state("a1", "acme.broken", {})["comment"]
    assert comment.startswith("An exception occurred in this state: Traceback")
    assert comment.endswith("KeyError: 'one'\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "__opts__['id'], __pillar__['proxy']['proxytype'], __grains__['id']",
            ["a1", "acme", "a1"],
        ),
        ("__salt__['grains.get']('vendor'), __salt__['test.ping']()", ["Acme", True]),
        (
            "'test.ping' in __salt__, 'no.such' in __salt__, 'box.list' in __salt__",
            [True, False, True],
        ),
        ("'acme.count' in __proxy__, 'junos.count' in __proxy__", [True, False]),
        ("util('acme_kit.double', 4), util('data.is_true', 'True')", [8, True]),
        ("'syslog.returner' in __ret__, 'no.returner' in __ret__", [True, False]),
        ("import copy, json; json.loads(json.dumps(copy.deepcopy(__grains__)))['id']", "a1"),
        ("import lib; lib.X", 7),
        ("open('/out/note').read()", "kept"),
        (
            "{1: {2}, 'big': 1 << 70, 'n': [-1, 2**63, 0.5]}",
            {"1": [2], "big": str(1 << 70), "n": [-1, 2**63, 0.5]},
        ),
        (
            "import datetime as d; d.datetime.strptime('2024', '%Y').year, 'é'.encode('cp437')[0]",
            [2024, 130],
        ),
        ("import time; began = time.time(); time.sleep(0.2); time.time() - began > 0.19", True),
        (
            "__proxy__['acme.session']().get(__opts__['proxy']['url'] + '/whoami').text",
            "session=1",
        ),
    ],
)
def test_what_a_module_can_do(lab, text, expected):
    assert code(lab, text) == expected


def test_every_listed_module_imports(lab):
    lines = (ROOT / "plugins/python/modules.txt").read_text().splitlines()
    names = [line for line in lines if line and not line.startswith("#")]
    assert code(lab, f"import importlib; len([importlib.import_module(n) for n in {names}])") > 150


def test_arguments_keep_their_python_meaning(lab):
    assert lab.ok("a1", "run.shapes", "1") == [1, "tuple", [], "c"]
    assert lab.ok("a1", "run.shapes", "1", "[3]", "4", c=5) == [1, "list", [4], 5]
    assert "missing 1 required positional argument: 'a'" in lab.fails("a1", "run.shapes")
    assert [lab.ok("a1", "run.push", "x", test=it) for it in (True, False)] == ["held", "pushed"]


def test_a_modules_own_dry_run_reaches_what_it_calls(lab):
    ask = "__proxy__['acme.is_dry']()"
    assert [code(lab, f"__opts__['test'] = True; {ask}"), code(lab, ask)] == [True, False]


def test_a_devices_cmd_module_is_not_completed_from_this_machine(lab):
    assert lab.ok("a2", "cmd.run", "true") == "on the device"
    assert lab.fails("a2", "cmd.run_all", "true") == "'cmd.run_all' is not available."
    assert "cmd_on_proxy" in lab.fails("a1", "cmd.run", "echo here")


def test_a_driver_that_lacks_its_library_leaves_the_bundled_one_in_place(lab):
    assert "_proxy/patched.py: __virtual__ returned False: its library is missing" in lab.log()
    assert lab.ok("d1", "test.ping") is True


def test_context_lasts_and_sets_the_retcode(lab):
    assert code(lab, "import threading; __context__.update(n={1}, lock=threading.Lock()); 1") == 1
    assert code(lab, "dict(__context__)") == {"n": [1]}
    assert code(lab, "dict(__context__)", "a2") == {}
    lab.ok("a1", "saltutil.refresh_modules")
    assert code(lab, "dict(__context__)") == {}
    assert refused(lab, "__context__['retcode'] = 3; 'returned'") == "returned"


def test_instances_do_not_share_their_random_numbers(lab):
    text = "import random, uuid; [random.random(), str(uuid.uuid4())]"
    first, second = code(lab, text), code(lab, text)
    assert first[0] != second[0] and first[1] != second[1]


def test_exceptions(lab):
    assert lab.fails("a1", "run.throw", "CommandExecutionError") == "ERROR: it broke"
    assert (
        lab.fails("a1", "run.throw", "SaltInvocationError")
        == "ERROR executing 'run.throw': it broke"
    )
    lines = lab.fails("a1", "run.throw", "other").splitlines()
    assert lines[:3] == [
        "The minion function caused an exception: Traceback (most recent call last):",
        '  File "salt://_modules/run.py", line 20, in throw',
        '    raise getattr(salt.exceptions, name, ValueError)("it broke")',
    ]
    assert lines[-1] == "ValueError: it broke"
    assert lab.ok("a1", "run.caught", "key") == ["IndexError", "boom\n  ^\nError: bad"]
    assert lab.ok("a1", "run.caught", "net") == ["ConnectionError", "boom\n  ^\nError: bad"]
    assert "RecursionError" in refused(lab, "f = lambda: f(); f()")
    assert "SystemExit" in refused(lab, "import sys; sys.exit(1)")


HELPERS = """
import salt.exceptions, salt.utils.args as a, salt.utils.configcomparer as c, salt.utils.data as d
import salt.utils.dictupdate as u, salt.utils.json as j, salt.utils.stringutils as s
import salt.utils.xmlutil as x, salt.utils.yaml as y, xml.etree.ElementTree as ET
tree = ET.fromstring('<a k="1"><b>1</b><b>2</b><c z="2">t</c><d><e/></d><f y="3"/></a>')
nested, changes = {"a": [{"b": {1: "x"}}, "y"], "s": "text"}, {}
found = [
    a.clean_kwargs(a=1, __pub_x=2), a.invalid_kwargs({"a": 1}, False), a.split_input("a, b"),
    [a.yamlify_arg(it) for it in ("1", "1.5", "a: b", "[1]", "None", "True", "010", "a b", "1_0")],
    list(a.get_function_argspec(lambda p, q=1, *r, **k: 0)), a.test_mode(Test="true"),
    c.compare_and_update_config({"a": [1, {"b": 2}], "c": {}}, {"a": [1, {"b": 3}, 4]}, changes),
    changes, d.compare_dicts({"a": 1, "b": 2}, {"b": 3, "c": 4}), d.compare_lists([1, 2], [2, 3]),
    d.decode({b"a": [b"b", (1, b"c")]}), repr(d.encode({"a": ["é", 1]})), d.exactly_one([0, 1]),
    [d.traverse_dict_and_list(nested, it, "-") for it in ("a:b:1", "a:1", "a:9", "s:0", "q")],
    [d.is_true(it) for it in ("1", "0", "TRUE", "yes", 2, -1, 0.5, [], None)],
    d.repack_dictlist([{"a": 1}, "b"]), d.flatten([1, [2, [None]]]), d.traverse_dict(nested, "s"),
    [u.merge({"a": {"b": [1]}, "c": 1}, {"a": {"b": [2], "d": 3}}, it, merge_lists=True)
     for it in ("smart", "list", "overwrite", "none")],
    u.append_dict_key_value({}, "a:b", 1), u.set_dict_key_value({"a": 1}, "a:b", 2),
    j.dumps({"é": 1}), j.find_json('x [ {"a": 1} y'), s.to_str(b"\\xe9", ("utf-8", "latin-1")),
    s.to_num("1.5"), s.dequote("'a'"), s.expr_match("ab", "a."), s.get_diff(["a\\n"], ["b\\n"]),
    s.camel_to_snake_case("getHTTPCode"), s.snake_to_camel_case("a_bc"), x.to_dict(tree),
    x.to_dict(tree, True), y.safe_load("a: 010\\nb: 2024-01-02\\nc: yes"),
    y.safe_dump({"b": [1], "a": "é"}),
    str(salt.exceptions.CommandExecutionError("No", info={"b": [1], "a": {"c": "d"}})),
]
"""


def test_the_stand_ins_give_what_salts_own_helpers_give(lab):
    script = HELPERS + "import json; print(json.dumps(found))"
    done = subprocess.run(
        [program("3007.16", "python"), "-c", script], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert code(lab, HELPERS + "; found") == json.loads(done.stdout)
