"""Salt's napalm modules and network states, beside a stock salt-proxy with NAPALM 5.2."""

import functools
import re
import subprocess
from pathlib import Path

import pytest
from harness import serviced
from harness.beside import Job, Table, each_job, player, undocumented
from harness.host import proxyhost
from harness.salt import WITH_NAPALM, program

pytestmark = pytest.mark.slow

KEY = "ssh-rsa AAAAB3NzaC1yc2E= noc@example.net"
EOS = """\
hostname sw
username lab privilege 15 secret sha512 $6$a$lab
username old privilege 5 secret sha512 $6$a$old
ntp server 192.0.2.1
snmp-server location Oslo
snmp-server community n0t-public ro
interface Ethernet1
 description spine
 shutdown
interface Ethernet2
 description leaf
router bgp 64500
 neighbor SPINES peer group
 neighbor SPINES remote-as 64501
 neighbor 192.0.2.2 peer group SPINES
"""
JUNOS = """\
set system root-authentication encrypted-password $6$a$root
set system login user lab class super-user
set system login user old class operator
set system ntp server 192.0.2.1
set system ntp peer 192.0.2.11
set snmp contact noc
set snmp community n0t-public authorization read-only
set services rpm probe uplinks test isp1 probe-type icmp-ping
set services rpm probe uplinks test isp1 target address 192.0.2.2
"""
PATCH = """\
--- a
+++ b
@@ -9,4 +9,4 @@
  shutdown
 interface Ethernet2
- description leaf
+ description patched
 router bgp 64500
"""
RULES = """\
- get_facts:
    hostname: ^{{ name }}$
    uptime: '>100'
    interface_list: {list: [Ethernet1], _mode: strict}
- get_interfaces:
    _name: ports
    _mode: strict
    Ethernet1: {mtu: '1400<->1600', speed: 10%1050, is_up: false, colour: red}
    Ethernet9: {}
- get_arp_table: {list: [{ip: 192.0.2.2, age: '<10'}, {ip: 192.0.2.3}]}
- ping: {_kwargs: {destination: 192.0.2.2}, success: {packet_loss: 0, rtt_max: '<=1.5'}}
- get_firewall_policies: {}
"""
FILES = {
    "states/napalm/change.diff": PATCH,
    "states/napalm/rules.yml": RULES,
    "states/napalm/more.conf": "interface Ethernet2\n mtu 9000\n!\nvlan 10\n",
    "states/napalm/fsm/clock": "Value ZONE (\\S+)\n\nStart\n  ^Timezone: ${ZONE} -> Record\n",
    "states/napalm/fsm/index": "Template, Os, Command\n\nclock, eos, sh[[ow]] cl[[ock]]\n",
}
MODEL = {"interfaces": {"Et1": {"config": {"mtu": 9000}}, "Lo0": {"config": {"name": "Lo0"}}}}
USUAL = {"interfaces": {"Et*": {"config": {"mtu": 1500, "enabled": True}}}}
LAB = {"level": 15, "password": "$6$a$lab", "sshkeys": []}
PROBES = {"uplinks": {"isp2": {"target": "192.0.2.3", "probe_count": 5, "test_interval": 10}}}


def on_eos(job):
    """Starts from the usual config, and compares the configs afterwards."""
    return job.after(lambda device: device.reset(EOS)).comparing(
        lambda device: device.config.settings()
    )


def on_junos(job):
    return job.after(lambda router: router.load(JUNOS)).comparing(lambda router: router.running)


def eos_with(*lines):
    device = serviced.Eos(EOS)
    device.by_hand(*lines)
    return device.config.settings()


def junos_with(line, without):
    lines = serviced.Junos().load(f"{JUNOS}{line}").running
    return [line for line in lines if without not in line]


def having(**keys):
    return lambda salts: salts | keys


def verdict(returned):
    """For a push whose diff shows that the two have sent other lines."""
    return returned | {"diff": bool(returned["diff"])}


def without_folder(returned):
    saved = Path(returned["out"]).read_text()
    Path(returned["out"]).unlink()
    return returned | {"out": saved, "comment": returned["comment"].split("/")[0]}


READS = [
    Job("net.environment"),
    Job("net.optics"),
    Job("net.ping", "192.0.2.2", count=1),
    Job("net.traceroute", "192.0.2.2", ttl=3),
    Job("net.cli", "show clock", textfsm_parse=True, textfsm_template="salt://napalm/fsm/clock"),
    Job(
        "net.cli",
        "show clock",
        textfsm_parse=True,
        textfsm_path="salt://napalm/fsm/",
        platform_column_name="Os",
    ),
    Job("net.cli", "show hostname", cli_kwargs={"encoding": "json"}),
    Job("net.save_config").seen_as(without_folder),
    Job("net.save_config", "startup", "<dir>/startup.conf"),
    Job("bgp.config"),
    Job("route.show", "198.51.100.0/24", "static"),
    Job("ntp.servers"),
    Job("ntp.peers"),
    Job("ntp.stats"),
    Job("ntp.stats", "192.0.2.2"),
    Job("users.config"),
    Job("snmp.config"),
    Job("probes.config"),
    Job("napalm.alive"),
    Job("napalm.reconnect"),
    Job("napalm.reconnect", force=True),
    Job("napalm.call", "get_arp_table", "default"),
    Job("napalm.call", "get_route_to", "198.51.100.0/24", protocol="static", longer=None),
    Job("napalm.call", "cli", ["show clock"]),
    Job("napalm.call", "get_firewall_policies"),
    Job("napalm.call", "get_nothing").differs(
        "The comment of a failed function",
        having(comment="NAPALM's drivers have no method 'get_nothing'"),
    ),
    Job("napalm.compliance_report", "salt://napalm/rules.yml", name="sw"),
    Job("napalm.call", "compliance_report", validation_source=[{"get_facts": {"vendor": "Cisco"}}]),
    Job(
        "napalm.call", "compliance_report", validation_source=[{"get_config": {"running": "x"}}]
    ).differs(
        "A rule for `get_config`",
        having(
            out={
                "get_config": {"skipped": True, "reason": "NotImplemented"},
                "skipped": ["get_config"],
                "complies": True,
            }
        ),
    ),
    Job("napalm.config_find_lines", "description|^ntp"),
    Job("napalm.config_lines_w_child", "^interface", "shutdown"),
    Job("napalm.config_lines_wo_child", "^interface", "shutdown", "startup"),
    Job("napalm.config_filter_lines", "^interface|^router", "spine|SPINES"),
    Job("napalm.config_tree"),
    Job("napalm.config_merge_tree", merge_path="salt://napalm/more.conf"),
    Job(
        "napalm.config_merge_text",
        merge_config="ntp server 192.0.2.9\ninterface Ethernet1\n  mtu 1",
    ),
    Job("napalm.config_merge_diff", merge_path="salt://napalm/more.conf"),
    Job("napalm.config_diff_tree", candidate_path="salt://napalm/more.conf"),
    Job("napalm.config_diff_text", "running", None, "startup").after(
        lambda it: it.by_hand("vlan 7")
    ),
    Job("napalm_formula.container_path", MODEL, "top", delim="/"),
    Job("napalm_formula.setval", "a:b", [1], {"a": {"c": 2}}),
    Job("napalm_formula.traverse", MODEL, "interfaces:Et1:config:mtu"),
    Job("napalm_formula.traverse", MODEL, "interfaces:Et9", "none"),
    Job(
        "napalm_formula.dictupdate", {"a": {"b": [1]}}, {"a": {"b": [2], "c": 3}}, merge_lists=True
    ),
    Job("napalm_formula.defaults", MODEL, USUAL),
    Job("napalm_formula.defaults", MODEL, USUAL, flipped_merge=True),
    Job("napalm_formula.render_field", {"hold_time": 3}, "hold_time", quotes=True),
    Job("napalm_formula.render_fields", {"mtu": 68, "up": False}, "mtu", "none", "up", indent=2),
]

STAGING = [
    on_eos(Job("net.config_changed")),
    Job("net.config_control"),
    Job("ntp.set_servers", "192.0.2.9", commit=False),
    Job("net.config_changed"),
    Job("net.config_control").comparing(lambda device: device.config.settings()),
    Job("net.rollback").comparing(lambda device: device.config.settings()),
    on_eos(Job("napalm.call", "load_merge_candidate", config="vlan 10")),
    Job("napalm.call", "compare_config"),
    Job("napalm.call", "discard_config"),
    Job("napalm.call", "load_replace_candidate", None, EOS.replace("leaf", "new")),
    Job("napalm.call", "commit_config", revert_in=600).comparing(
        lambda device: device.timer and device.timer[1]
    ),
    Job("napalm.call", "has_pending_commit"),
    Job("napalm.call", "confirm_commit").comparing(lambda device: (device.timer, device.startup)),
    Job("napalm.call", "has_pending_commit"),
    Job("napalm.call", "rollback").comparing(lambda device: device.config.settings()),
    Job("napalm.call", "close"),
    Job("napalm.call", "open"),
    Job("net.cancel_commit", "1").differs(
        "`net.cancel_commit`", {"result": False, "comment": "Unable to find commit #1."}
    ),
    Job("net.confirm_commit", "1").differs(
        "`net.confirm_commit`", {"result": False, "comment": "Unable to find commit #1."}
    ),
    Job.state("netconfig.commit_cancelled", "1", test=True),
    Job.state("netconfig.commit_confirmed", "1"),
]

EDITS = [
    Job("net.replace_pattern", r"description (\w+)", r"description to \1", count=1, test=True),
    Job(
        "net.replace_pattern",
        "^ DESCRIPTION .*",
        " description x",
        flags=["ignorecase", "multiline"],
        debug=True,
    ),
    Job("net.replace_pattern", "^vlan 10", "vlan 10", prepend_if_not_found=True),
    Job("net.replace_pattern", "nothing", "x"),
    Job("net.replace_pattern", "leaf", "x", search_only=True),
    Job("net.replace_pattern", "leaf", "x", path="<dir>/edited.conf"),
    Job("net.blockreplace", "interface Ethernet1", "interface Ethernet2", " mtu 9000\n"),
    Job("net.blockreplace", "vlan 10", "!", " name web\n", prepend_if_not_found=True, test=True),
    Job("net.patch", "salt://napalm/change.diff"),
    Job.state("netconfig.replace_pattern", pattern="leaf", repl="edge"),
    Job.state("netconfig.replace_pattern", pattern="leaf", repl="edge", test=True),
    Job.state("netconfig.replace_pattern", pattern="nothing", repl="edge"),
    Job.state(
        "netconfig.managed",
        template_source="vlan {{ id }}",
        id=7,
        template_user="root",
        template_mode="755",
    ),
    Job.state("netconfig.saved", "<dir>/saved.conf", mode="0600"),
]

EOS_SERVICES = [
    Job("ntp.set_servers", "192.0.2.1", "ntp.example.net"),
    Job("ntp.set_servers", "192.0.2.1"),
    Job("ntp.set_servers", "192.0.2.9", test=True),
    Job("ntp.delete_servers", "192.0.2.1"),
    Job("ntp.set_peers", "192.0.2.9"),
    Job("probes.set_probes", PROBES),
    Job("users.set_users", {"noc": {"level": 5, "password": "plain-words", "sshkeys": [KEY]}}),
    Job("users.set_users", {"noc": {"password": "sha512 $6$a$noc"}}),
    Job("users.set_users", {"noc": {"password": "$6$a$noc"}})
    .seen_as(verdict)
    .differs("A password that is a hash", device=eos_with("username noc secret sha512 $6$a$noc")),
    Job("users.set_users", {"old": {"level": 7}})
    .seen_as(verdict)
    .differs("An account that is given no password", device=eos_with("username old privilege 7")),
    Job("users.delete_users", {"old": None}),
    Job("users.delete_users", {"old": {}}).differs(
        "`users.delete_users`",
        having(
            already_configured=False,
            comment="",
            diff="-username old privilege 5 secret sha512 $6$a$old",
        ),
        eos_with("no username old"),
    ),
    Job("snmp.update_config", contact="The NOC")
    .seen_as(verdict)
    .differs("Quotes", device=eos_with("snmp-server contact The NOC")),
    Job("snmp.update_config", community={"other": {"mode": "rw", "acl": "NMS"}}).differs(
        "A community",
        {
            "result": True,
            "comment": "",
            "already_configured": False,
            "diff": "+snmp-server community other rw NMS",
            "loaded_config": "",
        },
        eos_with("snmp-server community other rw NMS"),
    ),
    Job("snmp.remove_config", location="Oslo", community="n0t-public"),
    Job.state("netntp.managed", servers=["192.0.2.9"], peers={}),
    Job.state("netntp.managed", servers=["192.0.2.9"], test=True),
    Job.state("netntp.managed", servers=["192.0.2.1"]),
    Job.state("netntp.managed", servers=[1]),
    Job.state(
        "netusers.managed",
        users={"old": {"level": 5, "password": "$6$a$old", "sshkeys": []}},
        defaults={"lab": LAB},
    ),
    Job.state(
        "netusers.managed",
        users={"lab": LAB, "noc": {"level": 5, "password": "sha512 $6$a$noc"}},
        test=True,
    ),
    Job.state("netusers.managed", users={"lab": LAB}).differs(
        "`netusers.managed` removes", device=eos_with("no username old")
    ),
    Job.state("netusers.managed", users={"lab": None}),
    Job.state("netsnmp.managed", config={"location": "Oslo"}),
]

JUNOS_SERVICES = [
    Job("ntp.peers"),
    Job("probes.config"),
    Job("probes.results"),
    Job("napalm_formula.render_field", {"mtu": 68}, "mtu"),
    Job("ntp.set_peers", "192.0.2.12"),
    Job("ntp.delete_peers", "192.0.2.11"),
    Job("ntp.set_servers", "192.0.2.9", test=True),
    Job("ntp.delete_servers", "192.0.2.1"),
    Job("users.set_users", {"noc": {"level": 1, "password": "plain words", "sshkeys": [KEY]}}),
    Job("users.delete_users", {"old": {}}),
    Job("snmp.update_config", location="Room 4", community={"other": {"mode": "rw"}}),
    Job("snmp.remove_config", contact="noc", community={"n0t-public": {}}),
    Job("probes.set_probes", PROBES),
    Job("probes.delete_probes", {"uplinks": {"isp1": {}}}),
    Job("probes.schedule_probes", PROBES),
    Job.state("netntp.managed", peers=["192.0.2.11"], servers=["192.0.2.9"]),
    Job.state("netntp.managed", peers=[]),
    Job.state(
        "netusers.managed",
        users={
            "lab": {"level": 15, "password": "", "sshkeys": []},
            "noc": {"level": 1},
            "root": {"level": 20, "password": "$6$a$root", "sshkeys": []},
        },
    ),
    Job.state(
        "netsnmp.managed", config={"location": "Oslo", "community": {"n0t-public": {"mode": "rw"}}}
    ).differs(
        "A text that is neither set nor wanted",
        lambda salts: salts | {"changes": salts["changes"] | {"added": {"location": "Oslo"}}},
    ),
    Job.state("netsnmp.managed", config={"contact": "noc", "community": "other"}).differs(
        "A community that `netsnmp.managed` does not list",
        having(
            changes={
                "updated": {"community": {"other": {"mode": "ro"}}},
                "removed": {"community": {"n0t-public": {"mode": "ro"}}},
            }
        ),
        junos_with("set snmp community other authorization read-only", without="n0t-public"),
    ),
    Job.state("probes.managed", probes=PROBES, defaults={"probe_type": "icmp-ping"}, test=True),
    Job.state("probes.managed", probes=PROBES, defaults={"probe_type": "icmp-ping"}).differs(
        "The result of `probes.managed`",
        having(result=True, comment="Probes updated successfully!"),
    ),
]

TABLES = {
    "napalm_eos": Table(
        functools.partial(serviced.eos, EOS),
        [*READS, *STAGING, *map(on_eos, EDITS + EOS_SERVICES)],
        files=FILES,
    ),
    "napalm_junos": Table(
        functools.partial(serviced.junos, JUNOS), list(map(on_junos, JUNOS_SERVICES))
    ),
}
MODULES = ("net", "napalm", "bgp", "ntp", "users", "snmp", "route", "probes", "napalm_formula")
# These hand a job on to another library, and are compared with that library's own proxy type.
PASS_THROUGH = re.compile(r"napalm\.(junos_|nxos_api_|pyeapi_|netmiko_|scp_|rpc$)")
# Other tests hold these against recordings and a real router.
ELSEWHERE = "arp commit compare_config config connected discard_config facts interfaces"
ELSEWHERE += " ipaddrs lldp load_config load_template mac"


@pytest.fixture(scope="module")
def played(master, tmp_path_factory):
    return player(master, tmp_path_factory.mktemp("beside"), TABLES)


@pytest.fixture(scope="module")
def argspecs(played):
    """Of the stock proxy and of proxyhost."""
    return [
        {name: spec for name, spec in specs.items() if name.split(".")[0] in MODULES}
        for specs in played("napalm_eos").argspecs
    ]


@each_job(TABLES)
def test_job(played, name, index):
    TABLES[name].jobs[index].check(*played(name).outcomes[index])


def test_no_function_is_missing(argspecs):
    stock, ours = argspecs
    assert "napalm.config_find_lines" in stock, "run tests/install-peers napalm"
    assert stock.keys() - ours.keys() == set()


def test_each_function_has_salts_parameters(argspecs):
    stock, ours = argspecs
    # Salt lists cli_kwargs as a parameter, though it can only be a keyword, as it is here.
    own = [name for name in stock if not PASS_THROUGH.match(name) and name != "net.cli"]
    assert {name: ours.get(name) for name in own} == {name: stock[name] for name in own}


def test_each_function_and_state_is_compared(argspecs):
    cases = [job.case for table in TABLES.values() for job in table.jobs]
    called = (
        {case.fun for case in cases}
        | {f"net.{name}" for name in ELSEWHERE.split()}
        | {"bgp.neighbors"}
    )
    assert {name for name in argspecs[0] if not PASS_THROUGH.match(name)} <= called
    states = {case.arg[0] for case in cases if case.fun == "state.single"}
    folder = next(program(WITH_NAPALM, "python").parents[1].glob("lib/*/site-packages/salt/states"))
    for module in ("netconfig", "netntp", "netusers", "netsnmp", "probes"):
        names = re.findall(r"(?m)^def ([a-z]\w+)", (folder / f"{module}.py").read_text())
        assert {f"{module}.{name}" for name in names} <= states


def test_every_difference_is_in_the_manual():
    assert not undocumented(
        TABLES,
        "docs/drivers/napalm.md",
        "docs/drivers/napalm-services.md",
        "docs/drivers/napalm-checks.md",
    )


OPTIONAL_ARGS = r"""
import inspect, pathlib, re, napalm, ncclient.transport, netmiko, pyeapi.client
files = pathlib.Path(napalm.__file__).parent.glob("*/*.py")
source = "".join(file.read_text() for file in files if file.stem != "mock")
print(*re.findall(r'optional_args\.(?:get|pop)\(\s*"(\w+)"', source))
takers = [netmiko.BaseConnection.__init__, ncclient.transport.SSHSession.connect]
for taker in takers + [kind.__init__ for kind in pyeapi.client.TRANSPORTS.values()]:
    print(*inspect.getfullargspec(taker).args[1:])
"""


def test_each_key_of_optional_args_is_declared():
    asked = [program(WITH_NAPALM, "python"), "-c", OPTIONAL_ARGS]
    keys = set(subprocess.run(asked, capture_output=True, text=True, check=True).stdout.split())
    # NAPALM passes the first itself, and the second must be a Python object.
    keys -= {"key_filename", "context"}
    reference = proxyhost("generate", "--reference").stdout
    tables = re.findall(r"(?ms)^## (?:Device settings|Driver napalm)$(.*?)^## ", reference)
    declared = re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\| (.*?) \|", "".join(tables))))
    assert len(keys) > 70 and keys - set(declared) == set()
