"""napalm's changes on Junos, against a scripted server of the RPCs that Juniper documents."""

import pytest
from harness.lab import Lab
from harness.scripted import Junos, junos_error
from harness.util import wait_for

START = ["set system host-name mx1"]
LINE = 'set system location building "A & B"'


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Junos() as router:
        device = router.sshd.settings(proxytype="napalm", driver="junos")
        with Lab(tmp_path_factory.mktemp("junos"), {"mx1": device}) as lab:
            lab.router = router
            yield lab.wait_ready(timeout=300)


@pytest.fixture
def router(lab):
    lab.router.reset()
    return lab.router


@pytest.fixture
def call(lab):
    return lambda fun, *args, **kwargs: lab.job("mx1", fun, *args, **kwargs)[1]


def test_a_dry_run_and_a_failed_load_leave_no_candidate(call, router):
    preview = call("net.load_config", text=LINE, test=True)
    assert (preview["diff"], preview["comment"]) == (f"+ {LINE}", "Configuration discarded.")
    assert "syntax error" in call("net.load_config", text=f"{LINE}\nset bogus")["comment"]
    assert (router.commits, router.candidate, router.holder) == ([START], START, None)


def test_someone_elses_edits_are_not_discarded(call, router):
    router.candidate = theirs = [*START, "set theirs"]
    assert "cannot lock candidate" in call("net.load_config", text=LINE)["comment"]
    assert router.candidate == theirs


def test_a_warning_is_shown(call, router):
    done = call("net.load_config", text=f"{LINE}\ndelete absent")
    assert done["result"] is True and "statement not found" in done["comment"]


def test_only_its_confirmation_stops_a_timer(call, router):
    id = call("net.load_config", text=LINE, revert_in="90s")["commit_id"]
    commit = next(rpc for rpc in router.seen if rpc.tag == "commit-configuration")
    assert commit.findtext("confirm-timeout") == "2"
    assert call("net.load_config", text="set b", test=True)["result"] is True
    assert "an earlier commit is waiting" in call("net.load_config", text="set b")["comment"]
    assert call("net.confirm_commit", "1")["result"] is False and router.waiting
    assert call("net.confirm_commit", id)["result"] is True and not router.waiting
    assert call("net.rollback")["result"] is True and router.running == START


def test_a_delayed_commit_is_made_once(lab, call, router):
    id = call("net.load_config", text=LINE, commit_in="1s")["commit_id"]
    wait_for(lambda: f"Carried out the saved commit_{id}" in lab.log(), 60, lab.log)
    assert router.commits == [[*START, LINE], START] and router.holder is None
    assert "__deferred" not in str(call("schedule.list", show_all=True))


def test_a_rollback_spares_someone_elses_commit(call, router):
    call("net.load_config", text=LINE)
    router.commit([*router.running, "set theirs"], log="by hand")
    assert "not one of net.load_config's" in call("net.rollback")["comment"]
    assert router.running == [*START, LINE, "set theirs"]


@pytest.mark.parametrize(
    ("reply", "is_unsure"),
    [(None, True), ("<commit-results><cut", True), (junos_error("check-out failed"), False)],
)
def test_only_a_clear_answer_to_a_commit_is_a_verdict(call, router, reply, is_unsure):
    router.replies["commit-configuration"] = reply
    failed = call("net.load_config", text=LINE)
    assert failed["result"] is False and ("may have taken effect" in failed["comment"]) is is_unsure


def test_an_rpc_gets_its_arguments_as_text_and_has_a_dry_run_only_if_it_reads(call, router):
    router.replies["get-interface-information"] = "<ports><name>a</name><name>b</name></ports>"
    got = call("napalm.junos_rpc", "get_interface_information", interface_name="a<b", test=True)
    assert got == {"result": True, "comment": "", "out": {"ports": {"name": ["a", "b"]}}}
    assert router.seen[-1].findtext("interface-name") == "a<b"
    assert "has no dry run" in call("napalm.junos_rpc", "request-reboot", test=True)["comment"]
    assert router.seen[-1].tag == "get-interface-information"


@pytest.mark.parametrize(
    ("keyword", "hint"),
    [("colour", ""), ("tset", "; did you mean 'test'?"), ("check", "; did you mean 'test'?")],
)
def test_an_unknown_keyword_fails_in_the_shape_of_a_load(call, router, keyword, hint):
    assert call("net.load_config", text=LINE, **{keyword: True}) == {
        "result": False,
        "comment": f"'{keyword}' is not an argument of net.load_config{hint}",
        "already_configured": False,
        "diff": "",
        "loaded_config": "",
    }
    assert router.running == START
