"""Each vendor's own mechanisms for a change: checkpoints, timers and sessions, on simulators."""

import pytest
from harness.lab import Lab
from harness.util import wait_for
from harness.vendor_config import INVALID, Config
from harness.vendors import vendors

START = "hostname sw\ninterface Ethernet1\n description old\n"
GOOD = "interface Ethernet1\n description new\nexit\nntp server 192.0.2.1"
BAD = "ntp server 192.0.2.2\ninterface Ethernet1\n description half\n bogus\nntp server 192.0.2.3"
EVERY = pytest.mark.parametrize("driver", ["ios", "nxos_ssh", "nxos", "eos"])
RESTORES = ("configure replace", "rollback running-config")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with (
        vendors() as (devices, inventory),
        Lab(tmp_path_factory.mktemp("vendors"), inventory) as lab,
    ):
        lab.devices = devices
        yield lab.wait_ready(timeout=300)


def caller(lab, driver, text=START, **options):
    def call(fun, *args, **kwargs):
        return lab.job(driver, fun, *args, **kwargs)[1]

    return call, lab.devices[driver].reset(text, **options)


def has_restored(device):
    return any(command.startswith(RESTORES) for command in device.commands)


@EVERY
@pytest.mark.parametrize("has_flash", [True, False])
def test_s15_s16_s18_s19_dry_run_rejection_repeat_and_rollback(lab, driver, has_flash):
    call, device = caller(lab, driver, has_flash=has_flash)
    preview = call("net.load_config", text=GOOD, test=True)
    assert "+ description new\n+ntp server 192.0.2.1" in preview["diff"] and not device.files
    failed = call("net.load_config", text=BAD)
    assert failed["result"] is False and "'bogus'" in failed["comment"]
    assert INVALID in failed["comment"] and (device.config.text(), device.saves) == (START, 0)
    assert call("net.load_config", text=GOOD)["diff"] == preview["diff"]
    assert call("net.load_config", text=GOOD)["comment"] == "Already configured."
    changed = START.replace("old", "new") + "ntp server 192.0.2.1\n"
    assert (device.config.text(), device.saves) == (changed, 1)
    device.typed.clear()
    assert call("net.rollback") == {"result": True, "comment": "", "out": None}
    assert (device.config.text(), device.saves, device.files) == (START, 2, {})
    assert (has_restored(device), bool(device.typed)) == (has_flash, not has_flash)
    assert not getattr(device, "sessions", None)


@EVERY
def test_the_whole_config_is_not_restored_over_someone_elses_change(lab, driver):
    call, device = caller(lab, driver)
    call("net.load_config", text=GOOD)
    device.by_hand("interface Ethernet1", "mtu 9000", "ntp server 192.0.2.77")
    assert call("net.rollback")["result"] is True and not has_restored(device)
    assert device.config.settings() == Config(f"{START} mtu 9000\nntp server 192.0.2.77").settings()


@EVERY
def test_only_the_last_commit_keeps_a_checkpoint(lab, driver):
    call, device = caller(lab, driver)
    for number in range(3):
        call("net.load_config", text=f"ntp server 192.0.2.{number}")
    assert list(device.files.values()) == [f"{START}ntp server 192.0.2.0\nntp server 192.0.2.1\n"]


@EVERY
def test_a_save_needs_the_devices_word(lab, driver):
    call, device = caller(lab, driver)
    busy = "startup-config is locked by another user"
    device.hooks = dict.fromkeys(["write mem", "copy running-config startup-config"], lambda: busy)
    device.hooks["write memory"] = lambda: {"messages": [busy]}
    done = call("net.load_config", text=GOOD)
    assert (
        done["result"] is True
        and "could not be saved" in done["comment"]
        and busy in done["comment"]
    )


def test_a_restore_that_fails_is_finished_by_typing(lab):
    call, device = caller(lab, "ios")
    call("net.load_config", text=GOOD)
    device.files.clear()
    assert call("net.rollback")["result"] is True and device.config.text() == START


def test_an_undo_that_fails_says_what_is_left(lab):
    call, _ = caller(lab, "ios", has_flash=False)
    failed = call("net.load_config", text="sticky\nntp server 192.0.2.2\nbogus")
    assert failed["comment"].endswith("could not be fully restored. Still to do:\n-sticky")


def test_ios_replaces_from_a_backup_by_itself(lab):
    banner = 'banner motd ^C\nNo $ale [here]? "Go"\n^C\n'
    call, device = caller(lab, "ios", START + banner)
    backup = call("net.config", source="running")["out"]["running"]
    device.by_hand("no banner motd", "ntp server 192.0.2.77")
    done = call("net.load_config", text=backup, replace=True)
    assert done["result"] is True and "-ntp server 192.0.2.77" in done["diff"]
    assert (device.config.text(), device.typed, len(device.files)) == (START + banner, [], 1)


def test_nothing_is_saved_while_a_commit_may_revert(lab):
    call, device = caller(lab, "ios")
    id = call("net.load_config", text=GOOD, revert_in="1h")["commit_id"]
    assert "once no commit waits" in call("net.load_config", text="ntp server 192.0.2.9")["comment"]
    assert device.saves == 0
    assert call("net.confirm_commit", id)["result"] is True and device.saves == 1


def test_a_delayed_commit_with_nothing_to_do_is_not_kept_for_the_next_one(lab):
    call, device = caller(lab, "ios")
    assert call("net.load_config", text="hostname sw", commit_in="1h")["already_configured"]
    device.by_hand("no hostname")
    assert call("net.load_config", text="ntp server 192.0.2.9")["diff"] == "+ntp server 192.0.2.9"


def test_ios_arms_its_own_timer_before_the_first_line(lab):
    call, device = caller(lab, "ios", has_archive=True)
    id = call("net.load_config", text=GOOD, revert_in="5m")["commit_id"]
    assert (device.timer, device.saves) == ((5, START), 0)
    assert (
        "an earlier commit is waiting" in call("net.load_config", text="ntp server ::1")["comment"]
    )
    assert call("net.confirm_commit", id)["result"] is True
    assert (device.timer, device.saves) == (None, 1) and "description new" in device.config.text()

    failed = call("net.load_config", text=BAD, revert_in="5m")
    assert failed["comment"].endswith("The config is as it was.") and device.timer is None

    id = call("net.load_config", text="ntp server 192.0.2.9", revert_in="5m")["commit_id"]
    device.expire()
    assert "too late" in call("net.confirm_commit", id)["comment"] and device.saves == 1


def test_the_host_reverts_before_the_timer_of_ios_would_undo_other_work(lab):
    call, device = caller(lab, "ios", has_archive=True)
    device.hooks["configure revert timer 1"] = lambda: device.by_hand("ntp server 192.0.2.77")
    call("net.load_config", text=GOOD, revert_in="1s")
    wait_for(lambda: device.saves, 60, lab.log)
    assert (device.config.text(), device.timer) == (f"{START}ntp server 192.0.2.77\n", None)


@pytest.mark.parametrize("version", [(4, 28), (4, 32)])
def test_s20_eos_reverts_by_its_own_timer_and_saves_only_once_confirmed(lab, version):
    call, device = caller(lab, "eos", version=version)
    id = call("net.load_config", text=GOOD, revert_in="1h30m")["commit_id"]
    assert (device.timer[:2], device.saves) == ((f"proxyhost_{id}", "01:30:00"), 0)
    assert call("net.load_config", text="ntp server 192.0.2.9", test=True)["result"] is True
    assert (
        "an earlier commit is waiting" in call("net.load_config", text="ntp server ::1")["comment"]
    )
    missing = {"result": False, "comment": "Unable to find commit #1."}
    assert call("net.confirm_commit", "1") == missing and device.timer
    (state,) = call("state.single", "netconfig.commit_confirmed", name=id).values()
    assert (state["result"], state["comment"]) == (True, f"Commit #{id} confirmed.")
    assert (device.timer, device.saves) == (None, 1)

    call("net.load_config", text="ntp server 192.0.2.9", revert_in="5m")
    assert call("net.rollback")["result"] is True
    assert device.timer is None and "192.0.2.9" not in device.config.text()


def test_eos_gets_blocks_and_comments_whole_and_its_warnings_are_shown(lab):
    call, device = caller(lab, "eos")
    device.hooks["mtu 9000"] = lambda: {"warnings": ["Ethernet1 is not routed"]}
    text = "banner login\nKeep out\n\n! of here\nEOF\ninterface Ethernet1\n   !! one\n   !! two\n"
    text += (
        "   mtu 9000\nrouter general\n   code unit A\n      function F() {\n      }\n      EOF\n"
    )
    done = call("net.load_config", text=text)
    assert done["result"] is True and "Ethernet1 is not routed" in done["comment"]
    whole = ["banner login\nKeep out\n\n! of here\nEOF", "!! one\n !! two"]
    assert {*whole, "code unit A\n      function F() {\n      }\nEOF"} <= set(device.typed)


def test_an_unreadable_answer_to_a_commit_is_no_verdict(lab, monkeypatch):
    call, device = caller(lab, "eos")
    post = device.post

    def garbled(request):
        reply = post(request)
        return "<html>" if str(request["params"]["cmds"][-1]).endswith(" commit") else reply

    with monkeypatch.context() as patch:
        patch.setattr(device, "post", garbled)
        failed = call("net.load_config", text=GOOD)
    assert failed["result"] is False and "may have taken effect" in failed["comment"]
    assert call("net.rollback")["result"] is True and device.config.text() == START
