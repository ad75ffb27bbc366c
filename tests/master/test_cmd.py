"""`cmd.*` on the proxy's machine, through a real master, beside a stock salt-proxy."""

import os
import pwd
import signal

import pytest
from harness.host import Host, is_alive
from harness.salt import StockProxy
from harness.util import wait_for

ID, STOCK = "cmd-host", "cmd-stock"
PILLAR = {"proxy": {"proxytype": "dummy"}, "cmd_blacklist_glob": ["*forbidden*"]}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can switch users")


@pytest.fixture(scope="module")
def host(master, tmp_path_factory):
    master.set_pillar(ID, PILLAR)
    env = {"DEVICE_PASSWORD": "hunter2", "SHELL": os.environ.get("SHELL", "/bin/sh")}
    with Host(tmp_path_factory.mktemp("cmd"), "--proxyid", ID, master=master, env=env) as running:
        yield running.wait_ready()


@pytest.fixture
def run(master, host):
    return lambda fun, *arg, **kwarg: master.job(ID, fun, arg, kwarg, expect=[ID])[ID]["return"]


SAME_AS_SALT = [
    ("run", ["echo a; echo b >&2; echo; exit 3"], {}),
    ("run", ["echo 'a  b' #c $HOME | x"], {"python_shell": False}),
    ("run", ["echo a"], {"rstrip": False}),
    ("run", ["pwd; echo $A$B $LC_TIME"], {"cwd": "/tmp", "env": [{"A": 1}, {"B": "x y"}]}),
    ("run", ["env"], {"clean_env": True, "reset_system_locale": False, "python_shell": False}),
    ("run", ["echo ${PATH%%:*}; umask"], {"prepend_path": "/opt/first", "umask": "027"}),
    ("run", ["cat"], {"stdin": "a\\nb"}),
    ("run", ["cat"], {"stdin": "a\\nb", "stdin_raw_newlines": True}),
    ("run", ["printf 'a\\377'"], {}),
    ("run", ["printf 'a\\351'"], {"output_encoding": "latin-1"}),
    ("run", ["echo a; exit 3"], {"ignore_retcode": True}),
    ("run", ["echo a; exit 3"], {"raise_err": True}),
    ("run", ["echo a"], {"hide_output": True}),
    ("run", ["echo forbidden"], {}),
    ("run", ["true"], {"cwd": "relative"}),
    ("run", ["true"], {"runas": "no-such-user"}),
    ("run", ["true"], {"shell": "/no/shell"}),
    ("run", ["true"], {"umask": "9"}),
    ("run", ["true"], {"success_retcodes": "a"}),
    ("run_all", ["echo a; echo b >&2; exit 3"], {}),
    ("run_all", ["echo a; echo b >&2"], {"redirect_stderr": True}),
    ("run_all", ["exit 3"], {"success_retcodes": [2, 3]}),
    ("run_all", ["echo fine; exit 3"], {"success_stdout": ["fin"]}),
    ("run_all", ["kill -TERM $$"], {}),
    ("run_all", ["true"], {"bg": True}),
    ("run_all", [["echo", "a b", "$c"]], {"python_shell": False}),
    ("run_stdout", ["echo a; echo b >&2"], {}),
    ("run_stderr", ["echo a; echo b >/dev/stderr"], {}),
    ("retcode", ["exit 7"], {}),
    ("run_bg", ["true"], {}),
    ("shell", ["echo a | tr a b"], {}),
    ("script", ["salt://cmd/args.sh", "one 'two words'"], {}),
    ("script", ["salt://cmd/args.sh"], {"stdin": "in"}),
    ("which", ["sh"], {}),
    ("which", ["no-such-program"], {}),
    ("which_bin", [["no-such-program", "sh"]], {}),
    ("has_exec", ["sh"], {}),
]


def test_answers_are_salts(master, host, tmp_path):
    (master.file_roots / "cmd").mkdir(exist_ok=True)
    (master.file_roots / "cmd/args.sh").write_text(
        '#!/bin/sh\necho "$#:$2"; timeout 0.2 cat; exit 4\n'
    )
    master.set_pillar(STOCK, PILLAR)

    def essence(event):
        value = event["return"]
        if isinstance(value, dict) and "pid" in value:
            value = value | {"pid": value["pid"] > 0}
        return value, event["retcode"]

    since = master.mark()
    with StockProxy(tmp_path, master, STOCK):
        master.wait_event(f"salt/minion/{STOCK}/start", since, timeout=180)
        different = []
        for fun, arg, kwarg in SAME_AS_SALT:
            got = master.job([ID, STOCK], f"cmd.{fun}", arg, kwarg, "list", [ID, STOCK])
            if essence(got[ID]) != essence(got[STOCK]):
                different.append((fun, arg, kwarg, essence(got[ID]), essence(got[STOCK])))
    assert different == []


def test_it_returns_while_a_child_holds_the_pipe_and_the_child_may_write_on(run, tmp_path):
    go, done = tmp_path / "go", tmp_path / "done"
    child = f"until [ -e {go} ]; do sleep 0.05; done; head -c 200000 /dev/zero && touch {done}"
    try:
        assert run("cmd.run", f"echo before; ({child}) & echo after") == "before\nafter"
    finally:
        go.touch()
    wait_for(done.exists)


def test_a_timeout_ends_the_group(run, tmp_path):
    line = f"sleep 100 & echo $! >{tmp_path}/pid; wait"
    got = run("cmd.run_all", line, timeout=4)
    assert (got["retcode"], got["stdout"]) == (1, f"{line} : Timed out after 4 seconds")
    wait_for(lambda: not is_alive(int((tmp_path / "pid").read_text())))


@pytest.mark.parametrize("kwarg", [{}, {"umask": "077"}], ids=["direct", "through the helper"])
def test_kill_job_ends_the_group(master, run, tmp_path, kwarg):
    file = tmp_path / "pid"
    jid = master.publish(ID, "cmd.run", [f"sleep 100 & echo $! >{file}; wait"], kwarg)
    child = int(wait_for(lambda: file.exists() and file.read_text()))
    assert is_alive(child)
    run("saltutil.kill_job", jid)
    wait_for(lambda: not is_alive(child))


def test_a_background_command_runs_on_and_is_reaped(run):
    pid = run("cmd.run_bg", "sleep 100", python_shell=False)["pid"]
    assert is_alive(pid)
    os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not os.path.exists(f"/proc/{pid}"))


def test_large_input_and_output_do_not_block_and_output_has_a_limit(host, run):
    assert run("cmd.run", "cat", stdin="x" * 300_000) == "x" * 300_000
    assert run("cmd.run", "echo unread", stdin="x" * 300_000) == "unread"
    # A master trims so large an event.
    cut = host.call(ID, "cmd.run", "head -c 20000000 /dev/zero | tr '\\0' x")[ID]
    assert cut.startswith("ERROR: The command ended with code 0, but wrote more than 16 MiB")
    assert host.call(ID, "cmd.retcode", "head -c 20000000 /dev/zero") == {ID: 0}
    assert "cannot have a timeout" in host.call(ID, "cmd.run_bg", "true", "timeout=5")[ID]


def test_a_command_inherits_no_descriptor_and_no_blocked_signal(run):
    for kwarg in [{}, {"umask": "077"}]:
        listing = run("cmd.run", "ls /proc/self/fd", python_shell=False, **kwarg)
        assert listing.split() == ["0", "1", "2", "3"]
        blocked = run("cmd.run", "grep SigBlk /proc/self/status", python_shell=False, **kwarg)
        assert int(blocked.split()[1], 16) == 0


@needs_root
def test_runas_takes_the_users_groups_and_none_of_the_hosts_secrets(master, run):
    user = pwd.getpwnam("nobody")
    line = "id -u; id -G; echo $USER $HOME :$DEVICE_PASSWORD:$GIVEN"
    got = run("cmd.run", line, runas="nobody", env={"GIVEN": "yes"})
    assert got == f"{user.pw_uid}\n{user.pw_gid}\nnobody {user.pw_dir} ::yes"
    assert run("cmd.run", "id -gn", runas="nobody", group="daemon") == "daemon"
    (master.file_roots / "who.sh").write_text("#!/bin/sh\nid -un\n")
    assert run("cmd.script", "salt://who.sh", runas="nobody")["stdout"] == "nobody"


@pytest.mark.parametrize("text", [b"echo $0\n", b"\xef\xbb\xbf#!/bin/sh\r\necho $0\r\n"])
def test_a_script_runs_however_it_was_saved_and_is_removed(run, tmp_path, text):
    (tmp_path / "saved.sh").write_bytes(text)
    got = run("cmd.script", str(tmp_path / "saved.sh"))
    assert got["retcode"] == 0 and got["stdout"].endswith("/script.sh"), got
    assert not os.path.exists(os.path.dirname(got["stdout"]))


def test_a_script_may_be_a_template(master, run):
    (master.file_roots / "id.sh").write_text("#!/bin/sh\necho {{ grains.id }} {{ word }}\n")
    got = run("cmd.script", "salt://id.sh", template="jinja", context={"word": "up"})
    assert got["stdout"] == f"{ID} up", got


def test_the_output_of_a_failed_command_stays_out_of_the_log(run, host):
    assert "s3cret-output" in run("cmd.run", "echo s3cret-''output; exit 1", raise_err=True)
    assert "s3cret-" not in host.log()


def test_bad_input_is_named(run):
    assert run("cmd.script", "salt://missing.sh")["cache_error"] is True
    assert "command not found: nope" in run("cmd.run", "nope", python_shell=False)
    assert "command not found: nope" in run("cmd.run", "nope", python_shell=False, umask=27)
    assert "the command is empty" in run("cmd.run", " ", python_shell=False)
    assert "No closing quotation" in run("cmd.run", "echo 'a", python_shell=False)
    assert "'timeout' must be a number" in run("cmd.run", "true", timeout="soon")
    assert "'env' must be a mapping" in run("cmd.run", "true", env="A=1")


@pytest.mark.parametrize("config", [{"disable_modules": ["cmd"]}, {"whitelist_modules": ["test"]}])
def test_the_module_can_be_turned_off(tmp_path, config):
    host = Host(tmp_path, config=config)
    done = host.run("call", "--proxytype", "dummy", "dummy", "cmd.run", f"touch {tmp_path}/ran")
    assert "'cmd.run' is not available." in done.stdout
    assert not (tmp_path / "ran").exists()
