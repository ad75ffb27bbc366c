"""Built-in functions where a stock proxy is no yardstick: fleets, no master and bad input."""

import hashlib
import os
import re

import pytest
import yaml
from harness.host import Host
from harness.salt import Master
from harness.util import wait_for

DUMMY = {"proxytype": "dummy"}
INVENTORY = {"sw1": DUMMY | {"pillar": {"site": "ams"}}, "sw2": DUMMY}
BINARY = bytes(range(256)) * 3000


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """Two devices and a file tree, with no master."""
    directory = tmp_path_factory.mktemp("builtins")
    roots = directory / "roots"
    (roots / "net/conf").mkdir(parents=True)
    (roots / "motd.txt").write_text("hello\n")
    (roots / "net/init.sls").write_text("")
    (roots / "net/conf/os.bin").write_bytes(BINARY)
    (directory / "secret").write_text("outside")
    config = {"file_roots": {"base": [str(roots)]}}
    with Host(directory, config=config, inventory=INVENTORY) as running:
        yield running.wait_ready(*INVENTORY)


def ask(host, fun, *args):
    return host.call("sw1", fun, *args)["sw1"]


def test_set_grains_are_per_device_and_outlast_a_kill(tmp_path):
    with Host(tmp_path, inventory=INVENTORY) as host:
        host.wait_ready(*INVENTORY)
        ask(host, "grains.setval", "vlans", "{10: users, 20: '0012'}")
        ask(host, "grains.setval", "gone", "soon")
        ask(host, "grains.delkey", "gone")
        host.call("sw2", "grains.append", "roles", "edge")
        host.kill()
        host.start().wait_ready(*INVENTORY)
        assert host.call("*", "grains.item", "vlans:20", "roles", "gone") == {
            "sw1": {"vlans:20": "0012", "roles": "", "gone": ""},
            "sw2": {"vlans:20": "", "roles": ["edge"], "gone": ""},
        }
        assert host.call("roles:edge", "test.ping", flags=["-G"]) == {"sw2": True}


def test_a_broken_grains_file_is_named_and_kept(host):
    ask(host, "grains.setval", "rack", "4")
    file = host.config_dir / "proxy.d/sw1/grains"
    assert yaml.safe_load(file.read_text()) == {"rack": 4}
    file.write_text("rack: [4\n")
    assert ask(host, "grains.setval", "row", "1").startswith(f"ERROR: {file}: ")
    assert file.read_text() == "rack: [4\n"
    file.write_text("rack: 5\n")
    assert ask(host, "saltutil.refresh_grains") is True
    assert ask(host, "grains.get", "rack") == 5


def test_files_come_from_file_roots(host, tmp_path):
    assert ask(host, "cp.envs") == ["base"]
    assert ask(host, "cp.list_master") == ["motd.txt", "net/conf/os.bin", "net/init.sls"]
    assert ask(host, "cp.list_master_dirs") == ["net", "net/conf"]
    assert ask(host, "cp.list_states") == ["net"]
    assert ask(host, "cp.get_file_str", "salt://motd.txt") == "hello\n"
    assert (
        ask(host, "cp.hash_file", "salt://net/conf/os.bin")["hsum"]
        == hashlib.sha256(BINARY).hexdigest()
    )
    copies = [str(tmp_path / "net/conf/os.bin"), str(tmp_path / "net/init.sls")]
    assert host.call("*", "cp.get_dir", "salt://net", tmp_path) == {"sw1": copies, "sw2": copies}
    assert (tmp_path / "net/conf/os.bin").read_bytes() == BINARY


def test_the_cache_follows_the_server(host):
    served = host.dir / "roots/changing"
    served.write_text("one")
    copy = ask(host, "cp.cache_file", "salt://changing")
    inode = os.stat(copy).st_ino
    assert os.stat(ask(host, "cp.cache_file", "salt://changing")).st_ino == inode
    served.write_text("two")
    assert ask(host, "cp.get_file_str", "salt://changing") == "two"
    served.unlink()
    served.mkdir()
    (served / "inner").write_text("three")
    assert ask(host, "cp.get_file_str", "salt://changing/inner") == "three"
    (served / "inner").unlink()
    served.rmdir()
    assert ask(host, "cp.get_file_str", "salt://changing/inner") is False


def test_no_path_leaves_its_environment(host):
    for path in ("salt://../secret", "salt://net/../../secret", f"salt://{host.dir}/secret"):
        assert ask(host, "cp.get_file_str", path) is False
        assert ask(host, "cp.is_cached", path) == ""
    assert "cannot be the name of an environment" in ask(host, "cp.cache_dest", "salt://a", "../..")


def test_a_pipe_does_not_hold_a_job_up(host, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert ask(host, "cp.get_file_str", pipe) is False
    assert ask(host, "cp.hash_file", pipe) == ""
    assert ask(host, "cp.get_file", "salt://motd.txt", pipe).endswith("not a regular file")


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (["test.fib", "99999999999"], "'num' must be at most 20000"),
        (["test.collatz", "0"], "'start' must be from 1 to"),
        (["test.sleep", "-1"], "'length' must be a number of seconds"),
        (["test.random_hash", "1", "crc"], "'hash_type' must be one of"),
        (["grains.set", "a:" * 20_000, "1"], "at most 50 levels"),
        (["grains.set", "a:" * 40, "[" * 40 + "]" * 40], "at most 50 levels"),
        (["grains.set", "a", "1", "delimiter=''"], "'delimiter' must not be empty"),
        (["grains.setval", "[a]", "1"], "name cannot be a list"),
        (["grains.get", "{a: 1}"], "'key' must be text"),
        (["match.filter_by", "{a: 1}", "nosuch"], "'tgt_type' must be one of"),
        (["status.time", "%"], "'format' cannot be used"),
        (["cp.cache_file", "http://user:pw@127.0.0.1:1/"], "ERROR: http:// sources are not"),
        (["cp.cache_dir", "salt://net", "include_pat=E@("], "invalid regular expression"),
    ],
)
def test_a_bad_argument_is_explained(host, job, message):
    assert message in ask(host, *job)


def test_no_argument_makes_a_function_panic(host):
    """Of the functions that neither wait nor write where they are told to."""
    tried = r"(test|sys|pillar|config|match|grains)\.(?!.*sleep|set)"
    tried += r"|cp\.(list|hash|stat|is_|cache_[fd])"
    for name, spec in ask(host, "sys.argspec", "*").items():
        if not re.match(tried, name):
            continue
        for odd in ("''", "-1", "[[], {}]") if spec["args"] or spec["varargs"] else ():
            required = len(spec["args"] or [1]) - len(spec["defaults"] or [])
            assert "panicked" not in str(ask(host, name, *[odd] * max(required, 1))), (name, odd)


def test_with_a_master(master, tmp_path):
    ids = ["builtins-1", "builtins-2"]
    with Host(tmp_path, master=master, inventory=dict.fromkeys(ids, DUMMY)) as host:
        host.wait_ready(*ids)
        for minion in ids:
            master.wait_event(f"salt/minion/{minion}/start")

        def job(fun, *arg, to=ids):
            events = master.job(to, fun, arg, tgt_type="list", expect=to)
            return [events[minion]["return"] for minion in to]

        # A job is killed on the targeted device alone.
        jid = master.publish(ids, "test.sleep", [600], tgt_type="list")
        wait_for(lambda: all(job("saltutil.find_job", jid)))
        pid = job("grains.get", "pid")[0]
        killed = job("saltutil.kill_job", jid, to=ids[:1])
        assert killed == [f"Signal 9 sent to job {jid} at pid {pid}"]
        assert [found.get("jid") for found in job("saltutil.find_job", jid)] == [None, jid]
        job("saltutil.kill_all_jobs")
        assert job("saltutil.running") == [[], []]
        assert master.returns(jid, ()) == {}

        # Appends that overlap are all kept, and the pillar has followed by the time they return.
        master.set_pillar(ids[0], "ports: {{ grains.get('ports', []) | length }}")
        jids = [master.publish(ids[0], "grains.append", ["ports", port]) for port in range(4)]
        for jid in jids:
            master.returns(jid, ids[:1])
        assert job("pillar.get", "ports") == [4, ""]

        # A file of several chunks arrives whole.
        (master.file_roots / "builtins.bin").write_bytes(BINARY)
        assert job("cp.get_file_str", "salt://builtins.bin") == [BINARY, BINARY]


def test_push_and_revoke_auth(tmp_path):
    (tmp_path / "backup").write_bytes(BINARY)
    with Master(tmp_path / "master", file_recv=True, worker_threads=1) as master:
        master.set_pillar("sw1", {"proxy": DUMMY})
        with Host(tmp_path / "host", "--proxyid", "sw1", master=master) as host:
            host.wait_ready("sw1")
            assert ask(host, "cp.push", tmp_path / "backup", "upload_path=/a/b") is True
            assert (master.dir / "cache/minions/sw1/files/a/b").read_bytes() == BINARY
            since = master.mark()
            assert ask(host, "saltutil.revoke_auth") is True
            assert master.wait_event("salt/key", since)["act"] == "delete"
