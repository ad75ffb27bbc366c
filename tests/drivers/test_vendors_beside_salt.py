"""The junos, nxos, nxos_api, pyeapi and restconf modules and states, beside Salt's own."""

import contextlib

import pytest
from harness.beside import Job, Table, each_job, player, undocumented
from harness.junos_box import TABLES as SITE_TABLES
from harness.junos_box import JunosBox
from harness.scripted import Resources
from harness.switch_boxes import ANN, EosBox, NexusBox, address

pytestmark = pytest.mark.slow

FILES = {
    "states/vendors/site.yml": SITE_TABLES,
    "states/vendors/a.set": "set a\n",
    "states/vendors/b.set": "set b\n",
}
A_SET, B_SET = "salt://vendors/a.set", "salt://vendors/b.set"
# Of what a stock proxy of each type offers, only this is left out. It returns a Python object.
LEFT_OUT = {"pyeapi.get_connection"}
SAME_AS = {"nxos.add_config": "nxos.config"}


def stand_in(make, settings):
    @contextlib.contextmanager
    def running():
        with make() as device:
            yield device, settings(device)

    return running


def napalm(api, driver):
    settings = address(api, "napalm", driver=driver)
    return settings | {"optional_args": {key: settings.pop(key) for key in ("port", "transport")}}


def napalm_junos(box):
    settings = box.sshd.settings(proxytype="napalm", driver="junos")
    return settings | {"optional_args": {"port": settings.pop("port")}}


def orders(box):
    taken, box.orders = box.orders, []
    return taken


def running(box):
    return box.running


def table(name, **kwargs):
    job = Job("junos.get_table", name, "site.yml", path="salt://vendors", **kwargs)
    return job.differs("`junos.get_table`", ours=with_item)


def with_item(salts):
    """PyEZ takes the `item` of an inner table out of its definition."""
    if "changes" in salts:
        return salts | {"changes": with_item(salts["changes"])}
    item = {"item": "logical-interface[starts-with(name, 'ge')]"}
    return salts | {"table": salts["table"] | {"Units": salts["table"]["Units"] | item}}


def without_no(salts):
    if "changes" in salts:
        return salts | {"changes": without_no(salts["changes"])}
    return salts | {"old": [line.removeprefix("no ") for line in salts["old"]]}


def copied(box):
    return {file.name: file.read_text() for file in box.sshd.home.glob("*.set")}


def only_on_junos(job, ours):
    return job.differs("`junos.file_compare`", ours=ours)


def failing(job):
    """Salt returns the same, but its job succeeds."""
    return job.differs("`out: false`", ours=lambda salts: salts)


def with_diff(salts):
    return salts | {"diff": "\n+ set b\n"}


IMAGE = {"no_copy": True, "validate": True, "reboot": True}
JUNOS = [
    Job("junos.facts"),
    Job("junos.facts_refresh"),
    Job("grains.get", "junos_facts"),
    Job("junos.rpc_file_list", "~"),
    Job.state("junos.cli", name="show version"),
    Job.state("junos.rpc", name="get-chassis-inventory"),
    Job.state("junos.lock"),
    Job.state("junos.load", name=A_SET),
    Job.state("junos.diff"),
    Job.state("junos.commit_check"),
    Job.state("junos.commit", comment="why").comparing(lambda box: [box.running, box.log]),
    Job.state("junos.unlock"),
    Job.state("junos.rollback", d_id=1).comparing(running),
    Job.state("junos.set_hostname", name="mx2"),
    Job("junos.load", A_SET).after(JunosBox.reset),
    Job("junos.commit", detail=True).comparing(running),
    Job("junos.install_config", B_SET, mode="private")
    .comparing(running)
    .differs("The function `junos.install_config`", ours=with_diff),
    Job("junos.shutdown", reboot=True).comparing(orders),
    Job("junos.shutdown", shutdown=True, in_min=5).comparing(orders),
    Job("junos.shutdown", reboot=True, at="23:00").comparing(orders),
    failing(Job("junos.shutdown").comparing(orders)),
    failing(Job("junos.shutdown", reboot=False).comparing(orders)),
    Job.state("junos.shutdown", reboot=True).comparing(orders),
    Job.state("junos.shutdown"),
    Job("junos.zeroize").comparing(orders),
    Job.state("junos.zeroize").comparing(orders),
    Job.state("junos.install_os", name="os.tgz", no_copy=True, all_re=False).comparing(orders),
    Job("junos.install_os", "os.tgz", no_copy=True).differs(
        "Keywords of `junos.install_os`", ours={"message": "Installed the os.", "out": True}
    ),
    Job("junos.file_copy", A_SET, "a.set").comparing(copied),
    Job.state("junos.file_copy", name=B_SET, dest="b.set").comparing(copied),
    Job.state("junos.cli", name="show version", dest="<dir>/out.txt", format="text"),
    Job("cp.get_file_str", "<dir>/out.txt"),
    Job("junos.rpc", "request-shell-execute", "<dir>/out.txt", format="text"),
    Job("cp.get_file_str", "<dir>/out.txt"),
    Job("junos.rollback", id=1, diffs_file="<dir>/out.txt"),
    Job("cp.get_file_str", "<dir>/out.txt"),
    Job.state("junos.install_os", name="/var/tmp/os.tgz", **IMAGE).after(orders).comparing(orders),
    failing(Job("junos.install_os")),
    only_on_junos(Job("junos.fsentry_exists", "/"), {"is_dir": True, "exists": True}),
    only_on_junos(
        Job("junos.routing_engine"), {"master": "re0:", "backup": ["re1:"], "success": True}
    ),
    only_on_junos(
        Job("junos.file_compare", "/no/a", "/no/b"),
        {"message": "", "identical": False, "success": False},
    ),
    only_on_junos(
        Job("junos.dir_copy", "/no/a", "re1:"),
        {"message": "Source does not exist", "success": False},
    ),
    table("Pools"),
    table("Pools", target="fpc1", key_items=["kernel"], filters=["bytes"]),
    table("Queues"),
    table("Errors"),
    table("Users"),
    table("Ports"),
    table("Ports", table_args={"interface_name": "ge-*"}),
    Job.state(
        "junos.get_table", table="Users", table_file="site.yml", path="salt://vendors"
    ).differs("`junos.get_table`", ours=with_item),
]

NAPALM_JUNOS = [
    Job("napalm.junos_facts"),
    Job("napalm.junos_cli", "show version"),
    Job("napalm.junos_cli", "show bridge mac-table count", format="xml"),
    Job("napalm.junos_rpc", "get-chassis-inventory"),
    Job("napalm.junos_rpc"),
    Job("napalm.rpc", "get-route-engine-information"),
    Job("napalm.junos_call", "cli", "show clock"),
    Job("napalm.junos_call", "nothing"),
    Job("napalm.junos_copy_file", A_SET, "a.set").comparing(copied).seen_as(lambda it: it["out"]),
    failing(Job("napalm.junos_install_os")),
    Job("net.load_config", text="set a", commit=False).seen_as(lambda it: it["result"]),
    Job("napalm.junos_commit", comment="why").comparing(lambda box: [box.running, box.log]),
]


def switch(box):
    return [box.text(), [*box.installs]]


def changed(*args, **kwargs):
    return Job(*args, **kwargs).comparing(switch)


def state(*args, **kwargs):
    return Job.state(*args, **kwargs).comparing(switch)


def without_context(returned):
    """The lines that a diff adds and removes. Salt's diff leaves out the config's first lines."""
    return [line for line in returned.splitlines() if line[:1] not in " @"]


SOFTWARE = {"BIOS": "version 07.59", "NXOS": "version 9.3(5)"}
REPLACED = {"name": "community new", "repl": "community last"}
BOB = {"name": "bob", "password": "words", "roles": ["dev-ops"], "crypt_salt": "abc"}
NXOS = [
    Job("nxos.ping"),
    Job("nxos.grains").differs("`nxos.grains`", ours=lambda salts: salts | {"software": SOFTWARE}),
    Job("nxos.sendline", "show a | json ; show b"),
    Job("nxos.sendline", "show a", "cli_show"),
    Job("nxos.cmd", "show_ver"),
    Job("nxos.cmd", "nothing"),
    Job("nxos.get_user", "ann"),
    Job("nxos.get_user", "nobody"),
    Job("nxos.get_roles", "ann"),
    Job("nxos.get_roles", "nobody"),
    Job("nxos.check_role", "ann", "network-admin"),
    Job("nxos.check_password", "ann", "secret"),
    Job("nxos.check_password", "ann", "other"),
    Job("nxos.check_password", "ann", ANN, encrypted=True),
    Job("nxos.check_password", "nobody", "secret"),
    changed("nxos.set_password", "cy", "words", role="a", crypt_salt="abc", algorithm="md5"),
    changed("nxos.set_role", "cy", "b"),
    changed("nxos.unset_role", "cy", "a", save_config=False),
    changed("nxos.remove_user", "cy"),
    changed("nxos.config", commands=["feature ospf", "feature lldp"]),
    changed("nxos.delete_config", "feature lldp"),
    changed("nxos.replace", "community old", "community new").differs(
        "`nxos.replace`", ours=without_no
    ),
    changed("nxos.replace", r"^ntp server (\S+)", r"ntp peer \1", full_match=True).differs(
        "`nxos.replace`", ours=without_no
    ),
    Job("nxos.save_running_config"),
    state("nxos.user_present", **BOB, test=True),
    state("nxos.user_present", **BOB),
    state("nxos.user_present", **BOB),
    state("nxos.user_present", name="bob", roles=["a"], test=True),
    state("nxos.user_present", name="bob", roles=["a"]),
    state("nxos.user_absent", name="bob", test=True),
    state("nxos.user_absent", name="bob"),
    state("nxos.user_absent", name="bob"),
    *(
        state(fun, **arguments, test=test)
        for fun, arguments in [
            ("nxos.config_present", {"name": "feature vpc"}),
            ("nxos.config_absent", {"name": "feature vpc"}),
        ]
        for test in (True, False, False)
    ),
    state("nxos.replace", **REPLACED, test=True),
    state("nxos.replace", **REPLACED).differs("`nxos.replace`", ours=without_no),
    state("nxos.replace", **REPLACED),
    changed("nxos.check_upgrade_impact", "new.bin"),
    changed("nxos_upgrade.check_upgrade_impact", "new.bin", "kick.bin"),
    changed("nxos.upgrade", "old.bin"),
    changed("nxos.upgrade", "new.bin"),
    changed("nxos.upgrade", "new.bin", "kick.bin", issu=False),
    changed("nxos.upgrade", "absent.bin").differs("`nxos.upgrade`", ours=lambda salts: salts),
    state("nxos.image_running", system_image="old.bin"),
    state("nxos.image_running", system_image="new.bin"),
]


def pyeapi_jobs(prefix):
    return [
        Job(f"{prefix}run_commands", "show version", "show clock"),
        Job(f"{prefix}run_commands", "show clock", encoding="text"),
        Job(f"{prefix}call", "run_commands", ["show clock"], "text"),
        Job(f"{prefix}call", "enable", ["show version", "show tech"]),
        Job(f"{prefix}call", "enable", ["show version"], strict=True),
        Job(f"{prefix}call", "get_config", as_string=True),
        Job(f"{prefix}call", "section", "vrf red"),
        Job(f"{prefix}call", "config", ["vlan 7", "banner motd MULTILINE: hi"]).comparing(
            lambda box: [box.running, [*box.inputs]]
        ),
        Job(f"{prefix}config", commands=["vlan 8"]).comparing(running).seen_as(without_context),
    ]


PYEAPI = [
    *pyeapi_jobs("pyeapi."),
    Job("pyeapi.call", "configure_session"),
    Job("pyeapi.call", "config", "vlan 9").comparing(running),
    Job("pyeapi.call", "diff"),
    Job("pyeapi.call", "commit").comparing(running),
    Job("pyeapi.call", "refresh"),
]


def without_password(salts):
    return {key: value for key, value in salts.items() if key != "password"}


NAPALM_EOS = [
    *pyeapi_jobs("napalm.pyeapi_"),
    Job("napalm.rpc", "show version"),
    Job("napalm.junos_cli", "show version"),
    Job("napalm.pyeapi_nxos_api_args", more=1)
    .seen_as(lambda it: {key: it[key] for key in it if key[:2] != "__" and key != "port"})
    .differs("`napalm.pyeapi_nxos_api_args`", ours=without_password),
]


def nxos_api_jobs(prefix):
    return [
        Job(f"{prefix}rpc", "show a"),
        Job(f"{prefix}rpc", ["show a", "show b"], method="cli_ascii"),
        Job(f"{prefix}show", "show a"),
        Job(f"{prefix}show", "show a", raw_text=False),
        changed(f"{prefix}config", commands=["feature ospf"]),
    ]


def restconf():
    version = {"ietf-restconf:yang-library-version": "2016"}
    return Resources({"/restconf/yang-library-version": version, "/restconf/data/a": {"a": 1}})


RESTCONF = [
    Job("test.ping"),
    Job("restconf.get_data", "restconf/data/a"),
    Job("restconf.path_check", "restconf/data/b", "restconf/data/a"),
    Job("restconf.path_check", "restconf/data/b", None),
]

TABLES = {
    "junos": Table(
        stand_in(JunosBox, lambda box: box.sshd.settings(proxytype="junos")), JUNOS, files=FILES
    ),
    "nxos": Table(stand_in(NexusBox, lambda box: address(box, "nxos", connection="nxapi")), NXOS),
    "nxos_api": Table(
        stand_in(NexusBox, lambda box: address(box, "nxos_api")), nxos_api_jobs("nxos_api.")
    ),
    "pyeapi": Table(
        stand_in(EosBox, lambda box: address(box, "pyeapi", multiprocessing=False)), PYEAPI
    ),
    "restconf": Table(stand_in(restconf, lambda server: server.settings("restconf")), RESTCONF),
    "through_junos": Table(stand_in(JunosBox, napalm_junos), NAPALM_JUNOS, files=FILES),
    "through_eos": Table(stand_in(EosBox, lambda box: napalm(box, "eos")), NAPALM_EOS),
    "through_nxos": Table(
        stand_in(NexusBox, lambda box: napalm(box, "nxos")),
        [*nxos_api_jobs("napalm.nxos_api_"), Job("napalm.rpc", "show a")],
    ),
}
for name, states in {"junos": "junos", "nxos": "nxos*", "restconf": "restconf"}.items():
    # Salt's loader takes a decorator for a state.
    listing = Job("sys.list_state_functions", f"{states}.*")
    TABLES[name].jobs.append(
        listing.seen_as(lambda names: [it for it in names if "decorator" not in it])
    )


@pytest.fixture(scope="module")
def played(master, tmp_path_factory):
    return player(master, tmp_path_factory.mktemp("beside"), TABLES)


@each_job(TABLES)
def test_job(played, name, index):
    TABLES[name].jobs[index].check(*played(name).outcomes[index])


@pytest.mark.parametrize(
    ("name", "prefixes"),
    [
        *((name, (f"{name}.",)) for name in ("junos", "nxos_api", "pyeapi", "restconf")),
        ("nxos", ("nxos.", "nxos_upgrade.")),
        ("through_eos", ("napalm.junos_", "napalm.pyeapi_", "napalm.nxos_api_", "napalm.rpc")),
    ],
)
def test_no_function_or_parameter_is_missing(played, name, prefixes):
    salts, ours = played(name).argspecs
    wanted = {function for function in salts if function.startswith(prefixes)}
    assert wanted and wanted - set(ours) <= LEFT_OUT
    for function in wanted - LEFT_OUT:
        names = salts[SAME_AS.get(function, function)]["args"] or []
        assert (ours[function]["args"] or [])[: len(names)] == names, function


def test_every_difference_is_in_the_manual():
    assert not undocumented(TABLES, "docs/drivers/junos.md", "docs/drivers/api-drivers.md")
