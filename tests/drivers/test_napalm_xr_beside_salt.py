"""IOS XR, and EOS over SSH, beside a stock salt-proxy. So NAPALM too takes the simulators."""

import contextlib
import functools

import pytest
from harness.beside import Job, Table, each_job, player
from harness.eos_terminal import eos_terminal
from harness.xr import START, Xr

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def xr(driver, **options):
    with Xr() as router:
        yield router, router.settings(driver, **options)


def verdict(returned):
    return returned["result"]


def changes(look):
    text = "interface Loopback0\n description new\n"
    jobs = [
        Job("net.load_config", text=text, test=True),
        Job("net.load_config", text="bogus").seen_as(verdict),
        Job("net.discard_config").seen_as(verdict),
        Job("net.load_config", text=text),
        Job("net.load_config", text=text),
        Job("net.load_config", text="hostname xr1\n", replace=True),
    ]
    return [job.comparing(look) for job in jobs]


def xr_jobs():
    def look(router):
        return router.running

    rollback = Job("net.rollback").comparing(look)
    return [Job("net.facts"), Job("net.config", source="running"), *changes(look), rollback]


TABLES = {
    "xr_agent": Table(
        functools.partial(xr, "iosxr"), [Job("net.cli", "show running-config"), *xr_jobs()]
    ),
    "xr_netconf": Table(functools.partial(xr, "iosxr_netconf", hostkey_verify=False), xr_jobs()),
    "eos_ssh": Table(
        functools.partial(eos_terminal, START),
        [
            Job("net.facts").seen_as(lambda returned: returned["out"] | {"uptime": 0}),
            Job("net.cli", "show clock"),
            Job("net.config", source="running"),
            # Over SSH, NAPALM does not notice a rejected line.
            *(job for job in changes(lambda it: it.config.text()) if "bogus" not in job.case.name),
        ],
    ),
}


@pytest.fixture(scope="module")
def played(master, tmp_path_factory):
    return player(master, tmp_path_factory.mktemp("beside"), TABLES)


@each_job(TABLES)
def test_job(played, name, index):
    TABLES[name].jobs[index].check(*played(name).outcomes[index])
