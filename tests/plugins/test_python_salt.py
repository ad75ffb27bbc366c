"""Salt's own proxy modules, unedited, beside a stock salt-proxy that runs the same files.

The servers are small imitations. Each proxy has its own, and must send it the same requests.
"""

import base64
import json
import re
import shutil
from contextlib import ExitStack
from urllib.parse import parse_qs

import pytest
from harness.differential import Case, exact
from harness.host import Host
from harness.python import certificate, install, serving
from harness.salt import REFERENCE, Master, StockProxy
from harness.util import CACHE

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2400)]

LOGIN = {"username": "admin", "password": "s3cr3t-pw"}
BASIC = "Basic " + base64.b64encode(b"admin:s3cr3t-pw").decode()
MISSING = 404, {}, {"message": "no such thing"}


def rest_sample(method, path, headers, body):
    fixed = {
        "/ping": {"ret": True},
        "/info": {"os": "RestExampleOS", "housecat": "Are you kidding?"},
        "/service/list": {"apache": "running", "samba": "stopped"},
        "/service/status/apache": {"comment": "running", "ret": True},
        "/service/status/samba": {"comment": "stopped", "ret": True},
        "/package/list": {"coreutils": "1.05"},
        "/fix_outage": "fixed",
    }
    return MISSING if "absent" in path else fixed.get(path, {"comment": path, "ret": True})


def philips_hue(method, path, headers, body):
    if method == "PUT":
        refusal = {"error": {"description": "no such lamp", "type": 3}}
        return [refusal if "/9" in path else {"success": json.loads(body)}]
    return {
        str(n): {"name": f"Lämp {n}", "state": {"on": n == 1, "reachable": True}} for n in (1, 2)
    }


def marathon(method, path, headers, body):
    fixed = {
        "/ping": "pong\n",
        "/v2/info": {"version": "1.8"},
        "/v2/apps": {"apps": [{"id": "/web"}]},
    }
    if method != "GET":
        return {"deploymentId": "d1", "version": "v2"}
    return fixed.get(path) or ({"app": {"id": "/web", "mem": 64}} if "web" in path else MISSING)


def chronos(method, path, headers, body):
    return [{"name": "nightly", "command": "true"}] if method == "GET" else ""


def restconf(method, path, headers, body):
    kind = {"Content-Type": "application/yang-data+json"}
    if headers["Authorization"] != BASIC:
        return 401, {}, "who?"
    if "absent" in path:
        return MISSING
    if "yang-library-version" in path:
        return 200, kind, {"ietf-restconf:yang-library-version": "2016-06-21"}
    return (200, kind, {"native": {"hostname": "r1"}}) if method == "GET" else (204, {}, "")


def panos(method, path, headers, body):
    query = {key: value for key, (value,) in parse_qs(body).items()}
    if query.get("key") != "LUFRPT14MW5x" or "anti-virus" in body:
        return 403, {}, "no"
    if "<info>" in query.get("cmd", ""):
        result = "<system><hostname>fw1</hostname><sw-version>9.1.0</sw-version></system>"
    elif query.get("action") == "get":
        result = '<a dirtyId="2" admin="x"><entry name="1"><ip>p</ip></entry><entry name="2"/></a>'
    else:
        result = "done"
    return f'<response status="success" code="20"><result>{result}</result></response>'


def cimc(method, path, headers, body):
    if body.startswith("<aaaLogin"):
        return (
            '<aaaLogin outCookie="c00"/>' if "s3cr3t-pw" in body else '<aaaLogin errorCode="551"/>'
        )
    asked = re.search(r'classId="(\w+)"', body)
    item = f'<{asked[1]} dn="sys/1" hostname="bmc1"/>' if asked else '<mgmtIf status="modified"/>'
    return f"<reply><outConfigs>{item}</outConfigs></reply>"


# For each proxytype: its server, whether that is HTTPS, its settings, its modules and the jobs.
TYPES = {
    "rest_sample": (
        rest_sample,
        False,
        lambda at: {"url": f"http://{at}"},
        "modules/rest_sample_utils modules/rest_service modules/rest_pkg grains/rest_sample",
        """grains.item os kernel housecat location proxy_functions
        service.list
        service.start samba
        service.stop apache
        service.restart apache
        service.status apache
        service.status '*a*'
        service.start absent
        service.start
        pkg.list_pkgs
        pkg.install vim version='"9.1"'
        pkg.remove vim
        pkg.version coreutils
        rest_sample_utils.fix_outage
        rest_sample_utils.get_test_string
        sys.doc rest_sample_utils
        sys.argspec service.status
        sys.list_functions service
        state.single service.running name=apache""",
    ),
    "philips_hue": (
        philips_hue,
        False,
        lambda at: {"host": at, "user": "newdeveloper"},
        "modules/philips_hue grains/philips_hue",
        """grains.item vendor product os
        sys.list_functions hue
        hue.lights
        hue.lights id=1
        hue.status
        hue.switch id=2 on=True
        hue.blink
        hue.ping
        hue.color color=red id=1
        hue.brightness value=100
        hue.brightness
        hue.rename id=9 title=Hall""",
    ),
    "marathon": (
        marathon,
        False,
        lambda at: {"base_url": f"http://{at}"},
        "modules/marathon states/marathon_app grains/marathon",
        """grains.item os marathon
        marathon.apps
        marathon.has_app web
        marathon.app web
        marathon.app absent
        marathon.info
        marathon.update_app web '{"mem": 128}'
        marathon.restart_app web restart=True
        marathon.rm_app web
        state.single marathon_app.config name=web config='{"mem": 256}'
        state.single marathon_app.absent name=web test=True""",
    ),
    "chronos": (
        chronos,
        False,
        lambda at: {"base_url": f"http://{at}"},
        "modules/chronos states/chronos_job grains/chronos",
        """grains.item os
        chronos.jobs
        chronos.has_job nightly
        chronos.job nightly
        chronos.job absent
        chronos.update_job weekly '{"command": "date"}'
        chronos.rm_job nightly
        state.single chronos_job.config name=nightly config='{"command": "id"}'""",
    ),
    "restconf": (
        restconf,
        True,
        lambda at: {"hostname": at, "verify": False} | LOGIN,
        "modules/restconf states/restconf",
        """restconf.info
        restconf.get_data restconf/data/native
        restconf.get_data restconf/data/absent
        restconf.set_data restconf/data/native PATCH '{"hostname": "r2"}'
        restconf.path_check restconf/data/absent restconf/data/native
        panos.get_hostname
        state.apply native test=True
        state.apply native""",
    ),
    "panos": (
        panos,
        True,
        lambda at: {"host": at, "apikey": "LUFRPT14MW5x", "verify_ssl": False},
        "modules/panos states/panos grains/panos",
        """grains.item hostname sw-version panos
        sys.list_functions panos
        sys.doc panos.get_hostname
        panos.get_system_info
        panos.get_hostname
        panos.set_hostname fw2
        panos.set_hostname
        panos.add_config_lock
        panos.check_antivirus
        panos.commit
        state.single panos.add_config_lock name=lock""",
    ),
    "cimc": (
        cimc,
        True,
        lambda at: {"host": at, "verify_ssl": False} | LOGIN,
        "modules/cimc states/cimc grains/cimc",
        """grains.item cimc
        cimc.get_system_info
        cimc.get_bios_settings
        cimc.get_hostname
        cimc.set_hostname bmc2
        cimc.create_user uid=3
        cimc.reboot
        state.single cimc.hostname name=h hostname=bmc1""",
    ),
}


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    """One host for all seven. Gives the master, and a function that starts a type's server."""
    root = tmp_path_factory.mktemp("python-salt")
    pem, servers = certificate(root), {}
    (salt,) = (CACHE / f"salt-{REFERENCE}").glob("lib/python*/site-packages/salt")
    with ExitStack() as stack:
        master = stack.enter_context(Master(root / "master"))
        grants = {
            name: {"secrets": ["password", "apikey"]} for name in ("restconf", "panos", "cimc")
        }
        wanted = "[path: restconf/data/native, method: PUT, config: {native: {hostname: r2}}]"
        (master.file_roots / "native.sls").write_text(f"n:\n  restconf.config_manage: {wanted}\n")
        host = Host(
            root / "ours", "--proxyid", "all", master=master, config={"plugin_grants": grants}
        )
        install(host.config_dir / "plugins")
        for name, (answer, secure, settings, files, _) in TYPES.items():
            for file in [f"proxy/{name}", *files.split()]:
                copy = host.config_dir / f"plugins/_{file}.py"
                copy.parent.mkdir(exist_ok=True)
                shutil.copy(salt / f"{file}.py", copy)
            for id in (f"stock-{name}", f"ours-{name}"):
                servers[id] = stack.enter_context(serving(answer, pem if secure else None))
                master.set_pillar(
                    id, {"proxy": {"proxytype": name} | settings(servers[id].address)}
                )
        ids = [f"ours-{name}" for name in TYPES]
        master.set_pillar("all", {"proxy": {"proxytype": "deltaproxy", "ids": ids}})
        stack.enter_context(host).wait_ready(*ids, timeout=900)
        for id in ids:
            master.wait_event(f"salt/minion/{id}/start")
        # Two of these types also have a bundled driver.
        assert {host.status()[id]["version"] for id in ids} == {"python"}
        yield master, servers


def comparable(event):
    returned = event["return"]
    if isinstance(returned, str):
        # A traceback's frames are each host's own. The exception at its end must be the same.
        returned = re.sub(r"(?s)Traceback \(most recent call last\):.*\n  [^\n]*\n", "", returned)
        returned = re.sub(r"(?s)^(Passed invalid arguments to [^\n]*).*", r"\1", returned)
    elif event["fun"].startswith("state."):
        for result in returned.values():
            del result["start_time"], result["duration"]
    return exact([returned, event["retcode"]])


def requests_in(server):
    """What has arrived since the last time."""
    seen, server.seen[:] = list(server.seen), []
    kept = ("Authorization", "Content-Type")
    return [
        (method, path, body, [headers[it] for it in kept]) for method, path, headers, body in seen
    ]


def outcomes(master, servers, ids, case):
    """For each id, the return and the requests that its server got."""
    [requests_in(servers[id]) for id in ids]
    events = master.job(ids, case.fun, case.arg, case.kwarg, "list", ids, timeout=180)
    # Each host probes the device in its own time.
    return [
        (comparable(events[id]), [it for it in requests_in(servers[id]) if it[1] != "/ping"])
        for id in ids
    ]


@pytest.mark.parametrize("name", TYPES)
def test_it_answers_as_under_salt_proxy(name, ours, tmp_path):
    master, servers = ours
    ids = [f"stock-{name}", f"ours-{name}"]
    options = {"mine_enabled": False, "proxy_keep_alive": False}
    stock, here = {}, {}
    with StockProxy(tmp_path, master, ids[0], **options):
        for line in ["test.ping", *map(str.strip, TYPES[name][-1].splitlines())]:
            case = Case.read(line)
            stock[line], here[line] = outcomes(master, servers, ids, case)
            # For a while after its start Salt reloads grains, and those requests get mixed in.
            # Only Salt is asked again: proxyhost's first answer is the one that counts.
            for _ in range(2):
                if len(stock[line][1]) > len(here[line][1]):
                    (stock[line],) = outcomes(master, servers, ids[:1], case)
    assert stock["test.ping"][0] == exact([True, 0])
    assert here == stock
