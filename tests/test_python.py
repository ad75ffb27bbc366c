"""A site's own Python modules: Salt's conventions, the sandbox, and how they arrive and change."""

import gzip
import json
import subprocess
import textwrap

import pytest
from harness.guests import bundled
from harness.host import Host, proxyhost
from harness.python import PythonLab, certificate, install, serving, write
from harness.salt import Master, program
from harness.util import ROOT, require, wait_for

pytestmark = pytest.mark.timeout(2400)

PASSWORD = "hunter2-hunter2"
DUMMY = {"proxytype": "dummy"}
DRIVER = """
    import requests
    import salt.exceptions
    from acme_kit import VERSION

    __proxyenabled__ = ["acme"]
    DETAILS = {"calls": 0}

    def init(opts):
        DETAILS["url"] = opts["proxy"]["url"]
        DETAILS["session"] = session = requests.Session()
        session.post(DETAILS["url"] + "/login", json=[opts["proxy"]["password"]]).raise_for_status()

    def initialized():
        return True

    def ping():
        return DETAILS["session"].get(DETAILS["url"] + "/whoami").text == "session=1"

    def grains():
        return {"vendor": "Acme"}

    def shutdown(opts):
        DETAILS["session"].post(DETAILS["url"] + "/logout")

    def count():
        DETAILS["calls"] += 1
        return DETAILS["calls"]

    def version():
        return VERSION

    def session():
        return DETAILS["session"]

    def is_dry():
        return __opts__["test"]

    def fail(kind):
        raise {"key": IndexError, "net": requests.ConnectionError}[kind]("boom\\n  ^\\nError: bad")
"""
FILES = {
    "_proxy/acme.py": DRIVER,
    "_utils/acme_kit.py": "VERSION = 1\ndef double(n):\n    return n * 2\n",
    "_modules/acme.py": '''
        __virtualname__ = "box"
        __func_alias__ = {"list_": "list"}

        def __virtual__():
            if __opts__["proxy"]["proxytype"] == "acme":
                return __virtualname__
            return False, "it is no Acme"

        def list_():
            """List the boxes."""
            return [__grains__["vendor"], __proxy__["acme.version"]()]

        def count():
            return __proxy__["acme.count"]()
    ''',
    "_states/acme.py": """
        def counted(name, step=1):
            ret = {"name": name, "result": None, "changes": {}, "comment": __env__}
            if not __opts__["test"]:
                ret.update(result=True, changes={"by": step, "boxes": __salt__["box.list"]()})
            return ret

        def nested(name):
            return __states__["test.succeed_without_changes"](name)

        def broken(name):
            return {}[name]
    """,
    "_grains/acme.py": """
        __proxyenabled__ = ["acme"]

        def broken():
            return 1 / 0

        def rack(proxy=None):
            return {"rack": f"r{proxy['acme.version']()}"}
    """,
    "_grains/for_minions.py": "def role():\n    return {'role': 'minion'}\n",
    "_modules/run.py": """
        def code(text):
            names = dict(globals())
            *steps, last = text.split("; ")
            exec("\\n".join(steps), names)
            return eval(last, names)

        def shapes(a, b=(1, 2), *rest, c="c"):
            return [a, type(b).__name__, rest, c]

        def caught(kind):
            import requests
            try:
                __proxy__["acme.fail"](kind)
            except (IndexError, requests.RequestException) as error:
                return [type(error).__name__, error.args[0]]

        def throw(name):
            import salt.exceptions
            raise getattr(salt.exceptions, name, ValueError)("it broke")

        def util(name, *args):
            return __utils__[name](*args)

        import functools

        def _guard(function):
            @functools.wraps(function)
            def guarded(*args, **kwargs):
                return "held" if kwargs.get("test") else function(*args, **kwargs)
            return guarded

        @_guard
        def push(config, test=False):
            return "pushed"
    """,
    "_modules/shell.py": """
        def __virtual__():
            return __opts__["id"] == "a2" and "cmd"

        def run(command):
            return "on the device"
    """,
    "_proxy/patched.py": """
        __proxyenabled__ = ["dummy"]
        __virtualname__ = "dummy"
        init = shutdown = print

        def __virtual__():
            return False, "its library is missing"
    """,
}


def appliance(method, path, headers, body):
    return {
        "/login": (200 if PASSWORD in body else 401, {"Set-Cookie": "session=1"}, ""),
        "/whoami": headers["Cookie"] or "nobody",
        "/old": (302, {"Location": "/echo"}, ""),
        "/zipped": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"unzipped")),
        "/absent": (404, {}, "nothing"),
    }.get(path) or (
        (302, {"Location": path[4:]}, "")
        if path.startswith("/to/")
        else [method, path, headers["Authorization"], body]
    )


def acme(server):
    return {"proxytype": "acme", "url": f"http://{server.address}", "password": PASSWORD}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    root = tmp_path_factory.mktemp("python")
    with (
        serving(appliance) as device,
        serving(appliance) as granted,
        serving(appliance) as forbidden,
        serving(appliance, certificate(root)) as secure,
    ):
        tls = DUMMY | {"host": secure.address}
        devices = {"a1": acme(device), "a2": acme(device), "d1": DUMMY, "tls": tls}
        devices["a2"]["auth"] = {"pin_token": "p1", "token": "t1"}
        devices["lax"] = tls | {"verify": False}
        devices["strict"] = tls | {"verify": True}
        write(root / "site", {"lib/__init__.py": "from .part import X", "lib/part.py": "X = 7"})
        write(root, {"site/fast.cpython-311-x86_64-linux-gnu.so": "", "out/note": "kept"})
        run = {"folders": {"out": str(root / "out")}, "limits": {"cpu_seconds": 60}}
        run |= {"calls": ["__object__"], "secrets": ["auth:pin_token"]}
        run["endpoints"] = {"tickets": {"url": f"http://{granted.address}/", "token": "tick3t"}}
        grants = {"acme": {"secrets": ["password"], "calls": ["test.*"]}, "run": run}
        config = {"plugin_grants": grants, "python_path": str(root / "site")}
        with PythonLab(root, devices, FILES, **config) as lab:
            lab.device, lab.granted, lab.forbidden, lab.secure = device, granted, forbidden, secure
            yield lab.wait_ready(timeout=900)


def code(lab, text, device="a1"):
    return lab.ok(device, "run.code", text=text)


def refused(lab, text, device="a1"):
    return lab.fails(device, "run.code", text=text)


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


def test_a_granted_secret_is_where_modules_look_for_it(lab):
    for place in ("__opts__['proxy']['auth'].get('{}')", "__salt__['pillar.get']('proxy:auth:{}')"):
        assert code(lab, place.format("pin_token"), "a2") == "p1"
        assert "add auth:token to plugin_grants" in refused(lab, place.format("token"), "a2")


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


def test_logging_reaches_the_log_without_credentials(lab):
    code(
        lab,
        f"import logging; logging.getLogger('x').warning('seen %s', '{PASSWORD}'); print('out'); 1",
    )
    assert "seen <redacted>" in lab.log() and PASSWORD not in lab.log()


CLIENTS = {
    "requests": "import requests; requests.get(URL, verify=VERIFY).text",
    "query": "import salt.utils.http as h; h.query(URL, verify_ssl=VERIFY)['body']",
    "urllib": "import ssl, urllib.request as u; "
    "c = None if VERIFY else ssl._create_unverified_context(); "
    "u.urlopen(URL, context=c).read().decode()",
}


@pytest.mark.parametrize("client", CLIENTS)
def test_http_reaches_the_device_and_what_is_granted(lab, client):
    def get(url, verify=True):
        return f"URL, VERIFY = {url!r}, {verify}; {CLIENTS[client]}"

    own, other = f"http://{lab.device.address}", f"http://{lab.forbidden.address}"
    assert json.loads(code(lab, get(f"{own}/old"))) == ["GET", "/echo", None, ""]
    assert json.loads(code(lab, get(f"http://{lab.granted.address}/a?b=1")))[1:3] == [
        "/a?b=1",
        "Bearer tick3t",
    ]
    for text, device in [(get(other), "a1"), (get(f"{own}/to/{other}/"), "a1"), (get(own), "d1")]:
        assert "which is not its device; set plugin_grants:run:endpoints" in refused(
            lab, text, device
        )
    assert lab.forbidden.seen == []

    secure = f"https://{lab.secure.address}/whoami"
    assert code(lab, get(secure, verify=False), "tls") == "nobody"
    lab.secure.seen.clear()
    refused(lab, get(secure), "tls")
    refused(lab, get(secure, verify=False), "strict")
    assert lab.secure.seen == []


def test_a_certificate_file_that_a_module_names_is_not_ignored(lab):
    start = f"import requests, ssl, urllib.request as u; URL = 'https://{lab.secure.address}/'; "
    lab.secure.seen.clear()
    for text, setting in [
        ("requests.get(URL, verify='/ca.pem')", "ca_bundle"),
        ("u.urlopen(URL, context=ssl.create_default_context(cafile='/ca.pem'))", "ca_bundle"),
        ("requests.get(URL, verify=False, cert='/me.pem')", "client_cert"),
    ]:
        assert f"set {setting} to that file" in refused(lab, start + text, "tls")
    assert lab.secure.seen == []
    assert code(lab, start + "requests.get(URL, verify='/ca.pem').status_code", "lax") == 200


def test_bodies_and_statuses(lab):
    start = f"import requests, urllib.request as u; URL = 'http://{lab.device.address}'; "
    posted = code(lab, start + "requests.post(URL + '/p', data={'a': 'é'}, auth=('u', 'p')).json()")
    assert posted == ["POST", "/p", "Basic dTpw", "a=%C3%A9"]
    assert (
        json.loads(code(lab, start + "u.urlopen(URL, iter([b'a', b'b'])).read().decode()"))[3]
        == "ab"
    )
    assert code(lab, start + "requests.get(URL + '/zipped').text") == "unzipped"
    assert code(lab, start + "requests.get(URL + '/old', allow_redirects=False).status_code") == 302
    assert "HTTP Error 404: Not Found" in refused(lab, start + "u.urlopen(URL + '/absent')")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("__opts__['proxy'].get('password')", "add password to plugin_grants:run:secrets"),
        ("__pillar__['proxy']['password']", "add password to plugin_grants:run:secrets"),
        ("__salt__['cmd.run']('true')", "add cmd.run to plugin_grants:run:calls"),
        ("__proxy__['acme.session']().get.__globals__", "private to the driver"),
        ("import socket; socket.socket()", "opens sockets"),
        ("import threading; threading.Thread().start()", "starts threads"),
        ("import subprocess; 1", "subprocess starts processes"),
        ("import fast; 1", "fast is a C extension"),
        ("open('/out/new', 'w')", "PermissionError"),
        ("bytearray(100 << 20)", "needs more than 64 MiB of memory"),
        ("object()", "is not data"),
    ],
)
def test_what_the_sandbox_refuses(lab, text, why):
    assert why in refused(lab, text)
    assert PASSWORD not in str(code(lab, "dict(__opts__), dict(__pillar__)"))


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
            wait_for(lambda: master.job("py1", "test.true", timeout=5, check=False), 60)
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
            lab.wait_ready("d1", timeout=900)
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
        lab.wait_ready(timeout=900)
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
