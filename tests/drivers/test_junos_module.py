"""The junos module beside the configuration, on a junos proxy and through a napalm one."""

import hashlib
import shutil
import stat

import pytest
import yaml
from harness.junos_box import TABLES, JunosBox, tree
from harness.lab import Lab
from harness.scripted import junos_error

START = ["set system host-name mx1"]
IMAGE = bytes(range(256)) * 64 + b"{{ not a template"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with JunosBox() as box:
        devices = {
            "mx": box.sshd.settings(proxytype="junos", table_path="salt://tables"),
            "napalm": box.sshd.settings(proxytype="napalm", driver="junos"),
        }
        with Lab(tmp_path_factory.mktemp("junos"), devices) as lab:
            lab.box = box
            (lab.files / "tables").mkdir()
            (lab.files / "tables/site.yml").write_text(TABLES)
            (lab.files / "a.set").write_text("set {{ template_vars or 'a' }}\n")
            (lab.files / "b.set").write_text("set b\n")
            (lab.files / "os.tgz").write_bytes(IMAGE)
            yield lab.wait_ready(timeout=300)


@pytest.fixture
def lab(shared):
    shared.box.reset()
    return shared


def sent(lab):
    return [rpc.tag for rpc in lab.box.seen]


def test_facts_outlast_an_engine_that_is_down_and_a_garbled_reply(lab):
    facts = lab.ok("mx", "junos.facts_refresh")["facts"]
    assert (facts["fqdn"], facts["current_re"]) == ("mx1-re0.example.net", ["master", "re0"])
    assert lab.ok("napalm", "napalm.junos_facts") == facts
    version = "show version invoke-on all-routing-engines"
    lab.box.canned[version] = junos_error("Could not connect to re1") + lab.box.canned[version]
    lab.box.canned["get-chassis-inventory"] = "<chassis-inventory><chassis>"
    lost = {"serialnumber": None, "RE_hw_mi": None}
    assert lab.ok("mx", "junos.facts_refresh")["facts"] == facts | lost


@pytest.mark.parametrize(
    ("function", "args", "kwargs"),
    [
        ("shutdown", [], {"reboot": True}),
        ("zeroize", [], {}),
        ("install_os", ["salt://os.tgz"], {"reboot": True}),
        ("file_copy", ["salt://os.tgz", "/var/tmp"], {}),
        ("dir_copy", ["/var/tmp", "re1:"], {}),
    ],
)
def test_what_cannot_be_undone_refuses_a_dry_run(lab, function, args, kwargs):
    assert "no dry run" in lab.fails("mx", f"junos.{function}", *args, **kwargs, test=True)
    words = ["napalm", "napalm.junos_call", function, *args]
    assert "no dry run" in lab.fails(*words, **kwargs, test=True)
    assert not sent(lab)


def test_a_dry_run_of_every_state_changes_nothing(lab, tmp_path):
    states = {
        "cli": {"name": "request system reboot"},
        "rpc": {"name": "get-chassis-inventory", "dest": str(tmp_path / "out")},
        "set_hostname": {"name": "mx2"},
        "load": {"name": "salt://b.set"},
        "install_config": {"name": "salt://b.set", "diffs_file": str(tmp_path / "diff")},
        "commit": {},
        "rollback": {"d_id": 0},
        "lock": {},
        "unlock": {},
        "shutdown": {"reboot": True},
        "zeroize": {},
        "install_os": {"name": "salt://os.tgz"},
        "file_copy": {"name": "salt://os.tgz", "dest": "/var/tmp"},
    }
    sls = {
        name: {f"junos.{name}": [{key: value} for key, value in arguments.items()]}
        for name, arguments in states.items()
    }
    (lab.files / "all.sls").write_text(yaml.safe_dump(sls))
    outcomes = lab.ok("mx", "state.apply", "all", test=True).values()
    assert {it["__id__"]: it["result"] for it in outcomes} == dict.fromkeys(states)
    box = lab.box
    assert (box.commits, box.candidate, box.holder, box.orders) == ([START], START, None, [])
    assert not list(tmp_path.iterdir())


def test_a_reboot_without_an_answer_is_not_sent_again(lab):
    assert "not both" in lab.fails("mx", "junos.shutdown", reboot=True, in_min=5, at="23:00")
    lab.box.replies["request-reboot"] = None
    assert "may have taken effect" in lab.fails("mx", "junos.shutdown", reboot=True)
    assert lab.box.orders == [["request-reboot", {"both-routing-engines": None, "in": "0"}]]
    lab.ok("mx", "status.proxy_reconnect", "junos")


def test_a_time_that_got_lost_is_not_now(lab):
    for when, complaint in [
        ("at=", "has no value"),
        ("in_min=None", "has no value"),
        ("at=1320", "in quotes"),
    ]:
        assert complaint in lab.fails("mx", "junos.shutdown", "reboot=True", when)
    assert not sent(lab)


def test_a_refusal_in_the_output_of_an_order_is_a_failure(lab):
    refusal = tree(output="\nerror: Another shutdown is running\n")
    lab.box.canned |= {"request-reboot": refusal, "request system zeroize": refusal}
    assert "Another shutdown" in lab.fails("mx", "junos.shutdown", reboot=True)
    assert "Another shutdown" in lab.fails("mx", "junos.zeroize")


def test_an_install_that_fails_on_one_engine_stops_there(lab):
    words = ["mx", "junos.install_os", "/var/tmp/os.tgz"]
    lab.box.replies["request-package-add"] = tree(output="ERROR: no space", package_result=1)
    assert "Reason: ERROR: no space" in lab.fails(*words, no_copy=True, reboot=True)
    assert [name for name, _ in lab.box.orders] == ["request-package-add"]
    lab.box.reset()
    pending = tree(output="There is already an install pending.", package_result=1)
    lab.box.canned["request-package-checks-pending-install"] = pending
    assert "install pending" in lab.fails(*words, no_copy=True)
    lab.box.reset()
    complaint = lab.fails(*words, no_copy=True, issu=True, validate=True)
    assert "'chassis redundancy graceful-switchover' is not configured" in complaint
    assert "salt://" in lab.fails("mx", "junos.install_os", "os.tgz")
    assert "md5 checksum" in lab.fails(*words[:2], "absent.tgz", no_copy=True, checksum="a" * 32)
    assert not lab.box.orders


def test_a_virtual_chassis_is_installed_with_its_master_last(lab):
    members = [tree(member_id=0, member_role="Master*"), tree(member_id=1, member_role="Backup")]
    chassis = tree(virtual_chassis_mode="Enabled", member_list=tree(member=members))
    lab.box.canned["get-virtual-chassis-information"] = tree(virtual_chassis_information=chassis)
    lab.ok("napalm", "napalm.junos_install_os", "os.tgz", no_copy=True, reboot=True)
    assert [arguments.get("member") for _, arguments in lab.box.orders] == ["1", "0", None]
    assert lab.box.orders[-1] == ["request-reboot", {"in": "0"}]


def test_an_image_is_copied_once_and_checked(lab):
    home = lab.box.sshd.home
    words, place = ["mx", "junos.install_os", "salt://os.tgz"], {"remote_path": str(home)}
    assert lab.ok(*words, **place)["message"] == "Installed the os."
    assert (home / "os.tgz").read_bytes() == IMAGE
    names = [name for name, _ in lab.box.orders]
    assert names == ["request-system-storage-cleanup", *["request-package-add"] * 2]
    logins = lab.box.sshd.logins()
    lab.ok(*words, **place, checksum=hashlib.md5(IMAGE).hexdigest())
    assert lab.box.sshd.logins() == logins
    lab.box.reset()
    assert "md5 checksum" in lab.fails(*words, **place, checksum="a" * 32, cleanfs=False)
    assert not lab.box.orders


def test_a_file_is_copied_as_it_is(lab):
    home = lab.box.sshd.home
    lab.ok("mx", "junos.file_copy", "salt://os.tgz", str(home / "one"))
    lab.ok("napalm", "napalm.junos_copy_file", "salt://os.tgz", str(home / "two"))
    assert (home / "one").read_bytes() == (home / "two").read_bytes() == IMAGE
    missing = str(home / "no/such")
    assert "Could not copy file" in lab.fails("mx", "junos.file_copy", "salt://os.tgz", missing)


def test_a_local_file_that_the_caller_names_is_copied(lab):
    home, image = lab.box.sshd.home, str(lab.files / "os.tgz")
    (home / "local").mkdir()
    (home / "local").chmod(0o777)
    lab.ok("mx", "junos.install_os", image, remote_path=str(home / "local"))
    lab.ok("napalm", "napalm.junos_copy_file", image, str(home / "three"))
    assert (home / "local/os.tgz").read_bytes() == (home / "three").read_bytes() == IMAGE
    assert "Invalid source" in lab.fails("mx", "junos.file_copy", str(lab.files), str(home))


def test_files_on_the_device(lab):
    source, dest = lab.box.sshd.home / "from", lab.box.sshd.home / "to"
    for folder in (source / "inner/empty", dest):
        folder.mkdir(parents=True)
    (source / "a b").write_text("a")
    (source / "inner/c").write_text("c")
    copy = dest / source.relative_to("/")
    assert lab.ok("mx", "junos.fsentry_exists", str(copy)) == {"exists": False, "is_dir": False}
    assert (
        lab.ok("mx", "junos.dir_copy", str(source), str(dest))
        == f"Directory {dest}/ already exists.\n"
    )
    assert (copy / "inner/c").read_text() == "c" and (copy / "inner/empty").is_dir()
    assert lab.ok("mx", "junos.fsentry_exists", str(copy)) == {"exists": True, "is_dir": True}
    (copy / "a b").write_text("other")
    pair = [str(source / "a b"), str(copy / "a b")]
    assert lab.ok("mx", "junos.file_compare", *pair)["identical"] is False
    assert lab.ok("mx", "junos.dir_copy", str(source), str(dest)).count("are identical") == 1
    assert lab.ok("mx", "junos.file_compare", *pair)["identical"] is True
    shutil.rmtree(copy)
    assert "'success': False" in lab.fails("mx", "junos.file_compare", *pair)
    assert "cannot be a path" in lab.fails("mx", "junos.file_compare", pair[0], 'b" | save c')
    engines = {"master": "re0:", "backup": ["re1:"], "success": True}
    assert lab.ok("napalm", "napalm.junos_call", "routing_engine") == engines


def test_a_reply_is_written_to_the_file_that_the_caller_names(lab, tmp_path):
    text, xml, diff = (tmp_path / name for name in ("show version.txt", "reply.xml", "diff"))
    state = {"name": "show version", "dest": str(text), "format": "text"}
    assert lab.state("mx", "junos.cli", state)["result"] is True
    assert text.read_text() == "ran show version"
    assert stat.S_IMODE(text.stat().st_mode) == 0o600
    lab.ok("napalm", "napalm.rpc", "get-interface-information", dest=str(xml))
    assert '\n<age seconds="60">1 min</age>\n' in xml.read_text()
    lab.ok("mx", "junos.install_config", "salt://b.set", diffs_file=str(diff), test=True)
    assert diff.read_text() == "\n+ set b\n"
    lab.box.reset()
    for wrong, cause in {"out.txt": "not absolute", f"{tmp_path}/no/such": "folder"}.items():
        assert cause in lab.fails("mx", "junos.install_config", "salt://b.set", diffs_file=wrong)
    assert not sent(lab)
    assert "has named this file" in lab.fails("mx", "cp.write_output", str(text), "other")


def test_an_empty_dest_names_no_file(lab):
    rpc = "get-chassis-inventory"
    assert lab.ok("mx", "junos.rpc", rpc, dest="") == lab.ok("mx", "junos.rpc", rpc)
    assert lab.state("mx", "junos.rpc", {"name": rpc, "dest": ""}, test=True)["result"] is True


def test_install_config_in_another_database(lab):
    lab.ok("mx", "junos.install_config", "salt://b.set", mode="private")
    assert lab.box.running == [*START, "set b"] and "lock" not in sent(lab)
    lab.box.reset()
    state = {"name": "salt://b.set", "mode": "ephemeral", "ephemeral_instance": "<one>"}
    assert lab.state("mx", "junos.install_config", state, test=True)["result"] is None
    assert sent(lab) == ["open-configuration", "load-configuration", "close-configuration"]
    assert lab.box.seen[0].findtext("ephemeral-instance") == "<one>"
    assert lab.state("mx", "junos.install_config", state)["changes"]["out"] is True
    assert sent(lab).count("commit-configuration") == 1 and not lab.box.private


def test_tables(lab):
    def reply(table, **kwargs):
        return lab.ok("mx", "junos.get_table", table, "site.yml", **kwargs)["reply"]

    ports = lab.box.canned["get-interface-information"]
    lab.box.canned["get-interface-information"] = ports.replace("9192", "Unlimited")
    (lab.files / "tables/plain.yml").write_text(TABLES.replace("eval:", "unused:"))
    found = lab.ok("mx", "junos.get_table", "Ports", "plain.yml", table_args={"terse": False})
    assert [port["mtu"] for port in found["reply"].values()] == [1514, "Unlimited"]
    assert not list(lab.box.seen[-1])
    assert reply("Users") == {"ann": {"uid": 2001}, "bob": {"uid": 2002}}
    assert reply("Pools", key_items=["kernel"], filters=["share"]) == {"kernel": {"share": 1.5}}
    assert reply("Queues") == {"sent": 7, "dropped packets": 2}
    ring = "A: {rpc: get-a, item: a, view: V}\nV: {fields: {b: B}}\nB: {item: b, view: V}"
    (lab.files / "tables/ring.yml").write_text(ring)
    assert "in a ring" in lab.fails("mx", "junos.get_table", "A", "ring.yml")
    assert "no table or view called B" in lab.fails("mx", "junos.get_table", "B", "site.yml")


def test_junos_commit_takes_what_napalm_has_staged(lab):
    lab.ok("napalm", "net.load_config", text="set a", commit=False)
    assert "colour" in lab.fails("napalm", "napalm.junos_commit", colour="red")
    assert lab.ok("napalm", "napalm.junos_commit", test=True)["diff"] == "\n+ set a\n"
    assert lab.box.running == START
    lab.ok("napalm", "napalm.junos_commit", comment="why")
    assert (lab.box.running, lab.box.log, lab.box.holder) == ([*START, "set a"], "why", None)
    assert lab.ok("napalm", "net.compare_config")["out"] == ""


def test_napalm_never_commits_what_junos_call_has_loaded(lab):
    lab.ok("napalm", "napalm.junos_call", "load", "salt://a.set", template_vars="c")
    assert "holds the lock" in lab.fails("napalm", "net.load_config", text="set d")
    lab.ok("napalm", "napalm.junos_call", "junos.commit")
    assert (lab.box.running, lab.box.holder) == ([*START, "set c"], None)
