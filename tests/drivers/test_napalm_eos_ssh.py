"""napalm's eos driver with `transport: ssh`, on a simulator."""

import pytest
from harness.eos_terminal import eos_terminal
from harness.lab import Lab
from harness.vendors import load

START = "hostname sw\ninterface Ethernet1\n description old\n"
TEXT = "interface Ethernet1\n description new\nexit\nntp server 192.0.2.1"
CHANGED = START.replace("old", "new") + "ntp server 192.0.2.1\n"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with (
        eos_terminal(START) as (device, settings),
        Lab(tmp_path_factory.mktemp("eos_ssh"), {"sw": settings}) as lab,
    ):
        lab.device = device
        yield lab.wait_ready(timeout=300)


@pytest.fixture
def device(lab):
    yield lab.device.reset(START)
    assert not lab.device.sessions


@pytest.fixture
def call(lab):
    return lambda fun, *args, **kwargs: lab.job("sw", fun, *args, **kwargs)[1]


def test_getters_and_commands(call):
    assert call("grains.item", "model", "hostname") == {"model": "DCS-7050", "hostname": "sw"}
    assert call("net.cli", "show clock")["out"] == {"show clock": "Thu Jan  1 00:00:00 2026"}
    refused = call("net.cli", "show clock", cli_kwargs={"encoding": "json"})
    assert refused["result"] is False and "unconverted command" in refused["comment"]


@pytest.mark.parametrize("has_flash", [True, False])
def test_a_dry_run_a_rejection_a_commit_and_a_rollback(call, device, has_flash):
    device.has_flash = has_flash
    preview = call("net.load_config", text=TEXT, test=True)
    assert preview["diff"] == "- description old\n+ description new\n+ntp server 192.0.2.1"
    failed = call("net.load_config", text="ntp server 192.0.2.2\nbogus")
    assert failed["comment"] == "the device rejected 'bogus': % Invalid input"
    assert (device.config.text(), device.saves) == (START, 0)
    assert call("net.load_config", text=TEXT)["diff"] == preview["diff"]
    assert call("net.load_config", text=TEXT)["comment"] == "Already configured."
    assert (device.config.text(), device.saves) == (CHANGED, 1)
    assert call("net.rollback")["result"] is True and device.config.text() == START


def test_a_replacement_waits_for_its_confirmation(call, device):
    id = call("net.load_config", text="hostname sw", replace=True, revert_in="5m")["commit_id"]
    assert (device.config.text(), device.timer[1], device.saves) == ("hostname sw\n", "00:05:00", 0)
    assert call("net.confirm_commit", id)["result"] is True
    assert (device.timer, device.saves) == (None, 1)


def test_a_banner_is_typed_whole(lab, device):
    banner = "banner login\nKeep out\nsw#\nEOF"
    assert load(lab, banner, "sw")["result"] is True and banner in device.typed
