"""netmiko's methods, napalm's pass-throughs and scp, beside a stock salt-proxy, on real FRR."""

import contextlib
import subprocess

import pytest
from harness.beside import Job, Table, each_job, player, undocumented
from harness.files import router_with_files
from harness.host import proxyhost
from harness.salt import WITH_NAPALM, program

pytestmark = pytest.mark.slow

LIST = "ip prefix-list L seq 5 permit 10.0.0.0/8"
SHOW = "show ip prefix-list L"


@contextlib.contextmanager
def netmiko():
    with router_with_files() as router:
        yield router, router.settings()


@contextlib.contextmanager
def napalm():
    with router_with_files() as router:
        settings = router.settings(proxytype="napalm", driver="ios", device_type=None, port=None)
        yield router, settings | {"optional_args": {"port": router.ports["openssh"]}}


def method(name, *args, **kwargs):
    """Salt needs the `kwargs` of a method, even if there are none."""
    return {"name": name, "args": list(args), "kwargs": kwargs}


def by_hand(*reads):
    """Our reads see what came after the last job's prompt, so netmiko's buffer is emptied first."""
    job = Job(
        "netmiko.multi_call", method("clear_buffer"), method("write_channel", f"{SHOW}\n"), *reads
    )
    return job.seen_as(lambda returned: returned[1:])


def lists(router):
    return [line for line in router.running().splitlines() if "prefix-list" in line]


def uploads(router):
    files = sorted(path for path in router.dir.glob("up*/**/*") if path.is_file())
    return {
        str(it.relative_to(router.dir)): it.read_text() for it in [*files, router.dir / "a.cfg"]
    }


def without_port(args):
    return {key: value for key, value in args.items() if key != "port"}


def typed(*args, **kwargs):
    """netmiko may stop reading before the space that ends FRR's prompt, and then shows it later."""
    job = Job(*args, **kwargs).comparing(lists)
    return job.seen_as(lambda transcript: transcript.replace("#  ", "# ").strip(" "))


LOCAL = "<dir>/local.cfg"
FILES = {"states/a.cfg": "ip prefix-list F description {{ 1 + 1 }}\n"}
FETCH = Job("cp.get_file", "salt://a.cfg", LOCAL)
TIMED = {"last_read": 0.5}

TABLES = {
    "netmiko_ios": Table(
        netmiko,
        [
            typed("netmiko.send_config", config_commands=[LIST]),
            typed("netmiko.call", "send_multiline", [SHOW, SHOW]),
            typed("netmiko.call", "send_multiline", [SHOW, SHOW], multiline=False),
            typed(
                "netmiko.call", "send_multiline", [["configure terminal", r"\)# "], ["end", "1# "]]
            ),
            typed("netmiko.call", "send_multiline_timing", [SHOW, SHOW], **TIMED),
            by_hand(
                method("read_until_pattern", "ENTRIES", re_flags=2), method("read_until_prompt")
            ),
            by_hand(method("read_until_prompt", read_entire_line=True)),
            by_hand(method("read_until_prompt_or_pattern", "permit"), method("read_until_prompt")),
            by_hand(method("read_channel_timing", **TIMED), method("read_channel")),
            Job("netmiko.call", "write_channel", f"{SHOW}\n"),
            Job("test.sleep", 2),
            typed("netmiko.call", "read_channel"),
            Job("netmiko.call", "set_base_prompt"),
            Job("netmiko.call", "session_preparation"),
            Job("netmiko.call", "check_config_mode", "#"),
            Job("netmiko.call", "check_enable_mode", ">"),
            FETCH,
            typed("netmiko.call", "send_config_from_file", LOCAL),
        ],
        files=FILES,
    ),
    "netmiko_under_napalm": Table(
        napalm,
        [
            Job("napalm.netmiko_args")
            .seen_as(without_port)
            .differs(
                "`napalm.netmiko_args`",
                ours=lambda salts: {key: it for key, it in salts.items() if key != "password"},
            ),
            typed("napalm.netmiko_config", LIST, "ip prefix-list M description {{ 6 * 7 }}"),
            typed("napalm.netmiko_config", config_file="salt://a.cfg"),
            Job("napalm.netmiko_commands", SHOW, "show ip prefix-list M"),
            Job("napalm.netmiko_call", "send_command", SHOW),
            Job("napalm.netmiko_multi_call", method("find_prompt"), method("send_command", SHOW)),
            Job("napalm.netmiko_fun", "send_command", SHOW),
            typed("napalm.netmiko_fun", "netmiko.send_config", config_commands=[f"no {LIST}"]),
            Job("napalm.scp_put", "salt://a.cfg", auto_add_policy=True).comparing(uploads),
            Job("napalm.scp_get", "a.cfg", "<dir>/got.cfg", auto_add_policy=True),
            Job("cp.get_file_str", "<dir>/got.cfg"),
            Job("cp.get_file", "salt://a.cfg", "<dir>/tree/in/b.cfg", makedirs=True),
            Job(
                "napalm.scp_put", "<dir>/tree", "up", recursive=True, auto_add_policy=True
            ).comparing(uploads),
        ],
        files=FILES,
    ),
}


@pytest.fixture(scope="module")
def played(master, tmp_path_factory):
    return player(master, tmp_path_factory.mktemp("beside"), TABLES)


@each_job(TABLES)
def test_job(played, name, index):
    TABLES[name].jobs[index].check(*played(name).outcomes[index])


def test_every_argument_of_netmikos_connection_is_a_declared_setting():
    code = "import inspect, netmiko; print(*inspect.signature(netmiko.BaseConnection).parameters)"
    names = subprocess.check_output([program(WITH_NAPALM, "python"), "-c", code], text=True).split()
    rows = proxyhost("generate", "--reference", timeout=900).stdout.splitlines()
    declared = "".join(row.split("|")[1] for row in rows if row.startswith("| `"))
    assert len(names) > 40
    assert [name for name in names if f"`{name}`" not in declared] == []


def test_every_difference_is_in_the_manual():
    assert not undocumented(TABLES, "docs/drivers/netmiko-methods.md")
