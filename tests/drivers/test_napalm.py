"""The napalm proxy on real FRR, behind OpenSSH and Dropbear, under a real master."""

import contextlib
import glob
import os
import time

import pytest
from harness.frr import Frr
from harness.host import Host
from harness.process import Process
from harness.util import free_port, require, wait_for

BGP = """router bgp {local}
 bgp router-id 192.0.2.{number}
 no bgp ebgp-requires-policy
 neighbor 127.0.0.1 remote-as {remote}
 neighbor 127.0.0.1 port {port}
 neighbor 127.0.0.1 timers connect 1
"""
BAD = """hostname renamed
interface lo
 description why not?
route-map HALF permit 10
 set metric 5
router bgp 65001
 neighbor 192.0.2.9 remote-as 65009
 no bgp router-id
 bgp ebgp-requires-policy
 neighbor 192.0.2.9 frobnicate
ip prefix-list LATE seq 5 permit 10.9.0.0/16
"""
BOTH = pytest.mark.parametrize("id", ["np-openssh", "np-dropbear"])


def prefixes(name):
    return f"ip prefix-list {name} seq 5 permit 10.0.0.0/8"


def pillar_of(router, via="openssh", **more):
    """As Salt's documentation writes it."""
    login = router.settings(via)
    found = {"proxytype": "napalm", "driver": "frr", "host": "127.0.0.1"}
    found |= {"username": login["username"], "passwd": login["password"]}
    return found | {"optional_args": {"port": login["port"], "secret": "unused-4Tq"}} | more


@contextlib.contextmanager
def zebra(router):
    """In a network namespace of its own, so that it has no interface of this machine's."""
    groups, config = router.sshd.dir / "zebra-groups", router.dir / "zebra.conf"
    groups.write_text("lab:x:14600:\nfrrvty:x:14600:lab\n")
    loopback = "interface lo\n description home\n no shutdown\n ip address 192.0.2.1/32\n"
    config.write_text(f"hostname r1\n{loopback}")
    os.chown(config, 14600, 14600)
    accounts = [word for word in router.as_user if word.startswith(("LD_", "NSS_WRAPPER_PASSWD"))]
    command = ["unshare", "--net", "env", *accounts, f"NSS_WRAPPER_GROUP={groups}"]
    command += [require("/usr/lib/frr/zebra"), "-u", "lab", "-g", "lab", "-P", "0", "-f", config]
    command += ["--vty_socket", router.dir, "-z", router.dir / "zserv", "-i", router.dir / "z.pid"]
    process = Process(command, router.sshd.dir / "zebra.log")
    try:
        wait_for((router.dir / "zebra.vty").exists)
        yield
    finally:
        process.end()


@pytest.fixture(scope="module")
def router():
    ports = free_port(), free_port()
    own = BGP.format(local=65001, remote=65002, number=1, port=ports[1])
    other = BGP.format(local=65002, remote=65001, number=2, port=ports[0])
    with Frr("r1", own, ports[0]) as router, Frr("r2", other, ports[1]), zebra(router):
        yield router


@pytest.fixture(scope="module")
def host(router, master, tmp_path_factory):
    devices = {
        "np-openssh": pillar_of(router),
        "np-dropbear": pillar_of(router, "dropbear"),
        "np-dry": pillar_of(router, always_alive=False),
    }
    for id, proxy in devices.items():
        master.set_pillar(id, {"proxy": proxy, "site": "OSLO", "bgp": {"password": "peer-8Vb"}})
    master.set_pillar("np-control", {"proxy": {"proxytype": "deltaproxy", "ids": list(devices)}})
    config = {"metaproxy": "deltaproxy", "mine_functions": {"net.interfaces": []}}
    folder = tmp_path_factory.mktemp("napalm")
    host = Host(folder, "--proxyid", "np-control", master=master, config=config)
    (host.config_dir / "proxy.d/np-dry").mkdir(parents=True)
    (host.config_dir / "proxy.d/np-dry/dry.conf").write_text("test: true\n")
    with host:
        yield host.wait_ready(*devices, timeout=300)


@pytest.fixture
def salt(host, master):
    def call(fun, *args, id="np-openssh", **kwargs):
        return master.job(id, fun, args, kwargs, expect=[id])[id]["return"]

    return call


@pytest.fixture
def apply(salt, master, request):
    """Applies an SLS text, and gives the results by ID."""

    def run(sls, **kwargs):
        name = f"napalm{abs(hash((request.node.name, sls)))}"
        (master.file_roots / f"{name}.sls").write_text(sls)
        results = salt("state.apply", name, **kwargs)
        assert isinstance(results, dict), results
        return {result["__id__"]: result for result in results.values()}

    return run


def managed(text, *more):
    arguments = "".join(f"\n    - {line}" for line in (f"template_source: {text!a}", *more))
    return "push:\n  netconfig.managed:" + arguments.replace("'", '"') + "\n"


def deferred(host):
    # Unlike `Path.rglob`, this bears with a folder that the host removes meanwhile.
    return glob.glob(
        "**/.deferred/calls/*/*", root_dir=host.dir, recursive=True, include_hidden=True
    )


@BOTH
def test_grains_and_reads_have_salts_shapes(salt, id):
    grains = salt("grains.items", id=id)
    wanted = {"os": "frr", "vendor": "FRRouting", "hostname": "r1", "host": "127.0.0.1"}
    wanted |= {"username": "lab", "interfaces": ["lo"]}
    assert {key: grains[key] for key in wanted} == wanted
    assert set(grains["optional_args"]) == {"port", "config_lock", "keepalive"}
    assert salt("test.ping", id=id) is True
    assert salt("net.connected", id=id) == {"out": True}
    facts = salt("net.facts", id=id)
    assert (facts["result"], facts["comment"]) == (True, "")
    assert facts["out"]["os_version"] == grains["version"] and grains["version"][0].isdigit()
    assert salt("net.ipaddrs", id=id)["out"]["lo"]["ipv4"] == {"192.0.2.1": {"prefix_length": 32}}
    config = salt("net.config", id=id, source="running")["out"]
    assert "router bgp 65001" in config["running"] and config["candidate"] == ""
    out = salt("net.cli", "show version", "show nonsense", id=id)["out"]
    assert out["show version"].startswith("FRRouting") and "% Unknown" in out["show nonsense"]
    assert "get_arp_table is not implemented" in salt("net.arp", id=id)["comment"]


def test_bgp_neighbors_of_a_live_session(salt, router):
    wait_for(lambda: "Established" in router.vtysh("show bgp neighbors"), 60)
    (peer,) = salt("bgp.neighbors", neighbor="127.0.0.1")["out"]["global"][65002]
    wanted = {"up": True, "local_as": 65001, "router_id": "192.0.2.2", "holdtime": 180}
    assert peer.items() >= wanted.items() and peer["input_messages"] > 0 and len(peer) == 35
    assert salt("bgp.neighbors", neighbor="192.0.2.200")["out"] == {}


def test_cli_output_through_textfsm(salt, master):
    template = "Value Version (\\S+)\n\nStart\n  ^FRRouting ${Version} -> Record\n"
    (master.file_roots / "frr.textfsm").write_text(template)
    got = salt("net.cli", "show version", textfsm_parse=True, textfsm_template="salt://frr.textfsm")
    assert got["out"] == {"show version": [{"version": salt("grains.get", "version")}]}


@pytest.mark.parametrize("where", ["command line", "state", "config"])
def test_s15_a_dry_run_never_writes(apply, router, where):
    before = router.running()
    sls = managed(prefixes("DRY"), *["test: True"] * (where == "state"))
    options = {"command line": {"test": True}, "config": {"id": "np-dry"}}.get(where, {})
    push = apply(sls, **options)["push"]
    assert (push["result"], push["changes"]) == (None, {})
    diff = f"+{prefixes('DRY')}"
    assert push["comment"] == f"Configuration discarded.\n\nConfiguration diff:\n\n{diff}"
    assert router.running() == before


@BOTH
def test_s16_a_repeat_reports_no_change(apply, router, id):
    text = f"route-map {id} permit 10\n set metric 7\nexit\nno ip prefix-list ABSENT"
    after = "after:\n  test.succeed_with_changes:\n    - onchanges: [netconfig: push]\n"
    first = apply(managed(text) + after, id=id)
    assert first["push"]["changes"] == {"diff": f"+route-map {id} permit 10\n+ set metric 7"}
    assert first["push"]["comment"] == "Configuration changed!\n" and first["after"]["changes"]
    assert f"route-map {id}" in (router.dir / "bgpd.conf").read_text()
    for more in ([], ["commit: False"]):
        again = apply(managed(text, *more) + after, id=id)
        assert (again["push"]["result"], again["push"]["comment"]) == (True, "Already configured.")
        assert again["push"]["changes"] == again["after"]["changes"] == {}


def test_the_diff_is_what_the_device_did_and_rollback_undoes_it(salt, router):
    before = router.running()
    text = (
        "\ufeffrouter bgp 65001\r\n nei 192.0.2.7 remote 65007\r\n address-family ipv4 unicast\r\n"
    )
    text += "  network 198.51.100.0/24\r\n exit-address-family\r\nend\r\n"
    assert salt("net.load_config", text=text)["diff"].splitlines() == [
        " router bgp 65001",
        "+ neighbor 192.0.2.7 remote-as 65007",
        "+ address-family ipv4 unicast",
        "+  network 198.51.100.0/24",
    ]
    assert salt("net.load_config", text=text)["already_configured"] is True
    assert salt("net.rollback") == {"result": True, "comment": "", "out": None}
    assert router.running() == before
    assert salt("net.rollback")["result"] is False


@BOTH
def test_s18_a_failed_push_leaves_nothing_for_the_next(salt, router, host, id):
    before = router.running()
    failed = salt("net.load_config", id=id, text=BAD)
    assert failed["result"] is False and failed["comment"].endswith("The config is as it was.")
    assert router.running() == before and deferred(host) == []
    assert salt("net.load_config", id=id, text=prefixes(id))["diff"] == f"+{prefixes(id)}"


def test_s19_a_rejected_line_fails_the_state_and_salt(host, master, router):
    before = router.running()
    (master.file_roots / "napalm_bad.sls").write_text(managed(BAD))
    done = master.cli("salt", "np-openssh", "state.apply", "napalm_bad")
    assert done.returncode != 0 and "Result: False" in done.stdout
    assert "rejected 'neighbor 192.0.2.9 frobnicate': % Unknown command" in done.stdout
    assert router.running() == before


def test_s20_a_revert_holds_across_a_restart_unless_confirmed(salt, host, master, router):
    kept = salt("net.load_config", text=prefixes("KEPT"), revert_in="1m")
    assert f"salt np-openssh net.confirm_commit {kept['commit_id']}" in kept["comment"]
    assert salt("net.confirm_commit", kept["commit_id"])["result"] is True
    assert salt("net.confirm_commit", kept["commit_id"])["result"] is False
    cancelled = salt("net.load_config", text=prefixes("CANCELLED"), commit_in="1m")["commit_id"]
    assert salt("net.cancel_commit", cancelled)["comment"] == f"Commit #{cancelled} cancelled."
    assert deferred(host) == []

    salt("net.load_config", id="np-dropbear", text=prefixes("LATER"), commit_in="15s")
    text = "router bgp 65001\n neighbor 127.0.0.1 description temporary"
    doomed = salt("net.load_config", text=text, revert_in="15s")["commit_id"]
    due, since = time.monotonic() + 15, master.mark()
    host.kill()
    router.vtysh("configure", prefixes("BYHAND"))
    time.sleep(max(0, due - time.monotonic()))
    assert "temporary" in router.running() and "LATER" not in router.running()
    router.sshd.stop()
    try:
        host.start()
        wait_for(lambda: "LATER" in router.running(), 90, host.log)
        assert "temporary" in router.running()
    finally:
        router.sshd.start()
    event = master.wait_event(
        "salt/job/*/ret/np-openssh", since, 90, lambda event: event["fun"] == "net.run_deferred"
    )
    assert event["return"] == {"result": True, "comment": f"Commit #{doomed} was reverted."}
    running = router.running()
    assert "temporary" not in running and "CANCELLED" not in running
    assert prefixes("KEPT") in running and prefixes("BYHAND") in running and deferred(host) == []


def test_s21_an_inline_template_uses_pillar_keywords_and_the_device(salt):
    source = "ip prefix-list {{ pillar.site }}-{{ salt.net.facts().out.hostname }}"
    source += " seq 5 permit {{ net }}"
    got = salt("net.load_template", template_source=source, net="10.1.0.0/16", debug=True)
    line = "ip prefix-list OSLO-r1 seq 5 permit 10.1.0.0/16"
    assert got.pop("loaded_config").strip() == line
    assert got == {"result": True, "comment": "", "already_configured": False, "diff": f"+{line}"}


def test_a_template_sees_pillars_credentials_which_the_driver_does_not(apply, master, router):
    template = "router bgp 65001\n neighbor PEERS peer-group\n neighbor PEERS password "
    template += "{{ salt['pillar.get']('bgp:password', 'default') }}\n"
    (master.file_roots / "napalm_peers.jinja").write_text(template)
    sls = "push:\n  netconfig.managed:\n    - template_name: salt://napalm_peers.jinja\n"
    assert apply(sls)["push"]["changes"] and "neighbor PEERS password peer-8Vb" in router.running()


def test_s22_the_masters_mine_has_each_devices_interfaces(host, master):
    def mined():
        found = master.job("np-dry", "mine.get", ["np-*", "net.interfaces"], expect=["np-dry"])
        return found["np-dry"]["return"]

    wait_for(lambda: {"np-openssh", "np-dropbear", "np-dry"} <= set(mined()), 30, mined)
    loopback = {"is_up": True, "is_enabled": True, "description": "home", "mac_address": ""}
    loopback |= {"mtu": 65536, "speed": 0.0, "last_flapped": -1.0}
    assert mined()["np-dropbear"] == {"result": True, "comment": "", "out": {"lo": loopback}}


def test_loads_wait_for_commit_or_discard(salt, master, router):
    (master.file_roots / "napalm_list.jinja").write_text(prefixes("{{ name }}"))
    salt("net.discard_config")
    for name in ("ONE", "TWO"):
        salt("net.load_template", "salt://napalm_list.jinja", name=name, commit=False)
    assert salt("net.compare_config")["out"] == f"+{prefixes('ONE')}\n+{prefixes('TWO')}"
    assert "ONE" not in router.running()
    assert salt("net.commit")["result"] is True and prefixes("TWO") in router.running()
    salt("net.load_config", text=prefixes("THREE"), commit=False)
    salt("net.discard_config")
    assert salt("net.commit")["result"] is True and "THREE" not in router.running()


def test_a_long_prefix_list_is_previewed_within_the_sandboxs_limits(salt, master):
    # The master trims a return of more than 1 MiB, its arguments included.
    lines = [
        f"ip prefix-list LONG seq {n + 1} permit 10.{n >> 8}.{n & 255}.0/24" for n in range(18_000)
    ]
    (master.file_roots / "long.conf").write_text("\n".join(lines))
    got = salt("net.load_config", "salt://long.conf", test=True)
    assert got["diff"].splitlines() == [f"+{line}" for line in lines]


def test_a_saved_config_is_private_and_its_diff_has_no_secrets(apply, router, tmp_path):
    file = tmp_path / "backups/r1.conf"

    def save(*arguments):
        return apply(f"{file}: {{netconfig.saved: [{', '.join(arguments)}]}}")[str(file)]

    def modes():
        return [path.stat().st_mode & 0o777 for path in (file.parent, file)]

    assert save("makedirs: true")["result"] and modes() == [0o700, 0o600]
    assert save("mode: '0644'")["changes"] == {"mode": "0644"}
    assert save()["changes"] == {"mode": "0600"}
    peer = "neighbor 10.9.9.9"
    bgp = ("configure", "router bgp 65001", f"{peer} remote-as 65002", f"{peer} shutdown")
    try:
        router.vtysh(*bgp, f"{peer} password first-md5")
        diff = save()["changes"]["diff"]
        assert f"+ {peer} remote-as 65002" in diff and "first-md5" not in diff
        router.vtysh(*bgp, f"{peer} password second-md5")
        assert save()["changes"] == {"diff": "<only secrets changed>"}
        assert "second-md5" in file.read_text() and modes() == [0o700, 0o600]
        assert save("sanitized: true")["result"] and "second-md5" not in file.read_text()
    finally:
        router.vtysh("configure", "router bgp 65001", f"no {peer}")
    for argument in ("template: jinja", "on_proxy: false"):
        refused = save(argument)
        assert refused["result"] is False and argument.split(":")[0] in refused["comment"]


def test_a_saved_config_can_replace_the_running_one(apply, salt, router, tmp_path):
    before, file = router.running(), tmp_path / "backups/r1.conf"
    sls = f"{file}:\n  netconfig.saved:\n    - makedirs: True\n"
    assert apply(sls, test=True)[str(file)]["result"] is None and not file.exists()
    assert apply(sls)[str(file)]["changes"] and not apply(sls)[str(file)]["changes"]
    router.vtysh("configure", prefixes("STRAY"), "interface lo", "description stray")
    preview = salt("net.load_config", text=file.read_text(), replace=True, test=True)
    done = salt("net.load_config", text=file.read_text(), replace=True)
    assert done["diff"] == preview["diff"] and f"-{prefixes('STRAY')}" in done["diff"]
    assert router.running() == before


@pytest.mark.parametrize("cut", ["job", "connection", "host"])
def test_a_push_that_is_cut_off_is_undone_and_not_replayed(salt, host, master, router, cut):
    before = router.running()
    # A section that is entered again and again takes long to type, and little to undo.
    text = "route-map CUT permit 10\n" + " set metric 1\n" * 20_000 + prefixes("NEVER")
    jid = master.publish("np-openssh", "net.load_config", kwarg={"text": text})
    wait_for(lambda: "route-map CUT" in router.running())
    if cut == "connection":
        router.drop_connections()
        got = master.returns(jid, ["np-openssh"])["np-openssh"]["return"]
        assert got["result"] is False and "is not repeated" in got["comment"]
        assert router.running() == before
    elif cut == "job":
        salt("saltutil.kill_job", jid)
    else:
        host.kill()
        host.start()
    wait_for(lambda: deferred(host) == [], 90, host.log)
    assert router.running() == before


@pytest.mark.parametrize(
    ("kwargs", "complaint"),
    [
        ({"text": prefixes("NO"), "tset": True}, "'tset' is not an argument"),
        ({"text": prefixes("NO"), "revert_in": "soon"}, "revert_in must be minutes"),
        ({"text": prefixes("NO"), "commit_at": "2020-01-01 9:00"}, "has passed"),
        ({"text": prefixes("NO") + "\ndo clear bgp *"}, "is an action, not config"),
        ({"text": "!\n", "replace": True}, "The config is empty"),
        ({"text": prefixes("NO"), "replace": True}, "must have a hostname"),
        ({"filename": "salt://absent.conf"}, "Unable to read from salt://absent.conf"),
        ({"template_source": prefixes("{{ absent }}")}, "'absent' is undefined"),
    ],
)
def test_bad_requests_write_nothing(salt, router, kwargs, complaint):
    before = router.running()
    got = salt("net.load_template" if "template_source" in kwargs else "net.load_config", **kwargs)
    assert got["result"] is False and complaint in got["comment"]
    assert router.running() == before


def test_without_a_running_host_nothing_is_promised_for_later(router, tmp_path):
    alone = Host(tmp_path, inventory={"r1": pillar_of(router)})
    flags = ["--inventory", alone.inventory]
    got = alone.call("r1", "net.load_config", f"text={prefixes('NO')}", "revert_in=5", flags=flags)
    assert "only a running host" in got["r1"]["comment"] and prefixes("NO") not in router.running()
    got = alone.call("r1", "net.load_config", f"text={prefixes('ALONE')}", flags=flags)
    assert got["r1"]["diff"] == f"+{prefixes('ALONE')}"
