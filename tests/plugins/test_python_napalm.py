"""A site's module that is written as Salt's napalm modules are, on `salt.utils.napalm`."""

import pytest
from harness import serviced
from harness.acme import DUMMY
from harness.python import PythonLab

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2400)]

MODULE = """
    import salt.utils.napalm
    from salt.utils.napalm import proxy_napalm_wrap

    __virtualname__ = "edge"

    def __virtual__():
        return salt.utils.napalm.virtual(__opts__, __virtualname__, __file__)

    @proxy_napalm_wrap
    def getter(name):
        return salt.utils.napalm.call(napalm_device, name)

    @proxy_napalm_wrap
    def handing_on(fun, *args, **kwargs):
        return __salt__[fun](*args, inherit_napalm_device=napalm_device, **kwargs)

    @proxy_napalm_wrap
    def push(line, **kwargs):
        return __salt__["net.load_config"](text=line, inherit_napalm_device=napalm_device)
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with serviced.eos("hostname sw\n") as (device, settings):
        devices, files = {"sw": settings, "other": DUMMY}, {"_modules/mine.py": MODULE}
        with PythonLab(tmp_path_factory.mktemp("napalm"), devices, files) as lab:
            lab.device = device
            yield lab.wait_ready()


def test_it_calls_getters_on_napalm_devices_only(lab):
    assert lab.ok("sw", "edge.getter", "get_facts")["out"]["hostname"] == "sw"
    assert "not napalm" in lab.fails("other", "edge.getter", "get_facts")


@pytest.mark.parametrize(
    "words", [["net.cli", "show clock"], ["net.config"], ["net.arp"], ["users.config"]]
)
def test_the_device_that_it_hands_on_changes_nothing(lab, words):
    assert lab.ok("sw", "edge.handing_on", *words) == lab.ok("sw", *words)


def test_a_push_is_refused_if_it_would_pass_over_a_keyword_that_holds_it_back(lab):
    push = ("sw", "edge.push", "ntp server 192.0.2.1")
    assert "never reads 'test'" in lab.fails(*push, test=True)
    assert "force_reconnect" in lab.fails(*push, force_reconnect=True, host="127.0.0.2")
    assert "ntp" not in lab.device.config.text()
    lab.ok(*push)
    assert "ntp server 192.0.2.1" in lab.device.config.text()
