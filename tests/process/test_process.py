"""The supervisor, signals, daemons, pid files, log files and users, with real processes."""

import json
import os
import pty
import pwd
import re
import select
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.guests import probe
from harness.host import Host, binary, environment, is_alive, proxyhost, worker_of
from harness.life import DUMMY, daemon, read_pid, require_root, wait_answer, wait_gone
from harness.process import Process
from harness.util import ROOT, free_port, require, wait_for


def delays(host):
    return [int(found) for found in re.findall(r"starting another in (\d+) s", host.log())]


def test_a_killed_worker_comes_back_later_each_time(make_host):
    with make_host(log_format="json") as host:
        for expected in [[1], [1, 2], [1, 2, 4]]:
            worker = host.wait_ready().worker_pid
            assert host.call("sw1", "grains.get", "pid") == {"sw1": worker} != {"sw1": host.pid}
            os.kill(worker, signal.SIGKILL)
            wait_for(lambda expected=expected: delays(host) == expected)
        assert host.stop() == 0, "a stop between workers"
        assert json.loads(host.log().splitlines()[0])["message"].startswith(
            "The worker died of SIGKILL"
        )


def test_a_daemon_that_cannot_start_is_gone_when_the_command_returns(make_host, tmp_path):
    port, pid_file = free_port(), tmp_path / "daemon.pid"
    host = make_host(metrics_listen=port)
    with socket.create_server(("127.0.0.1", port)):
        for _ in range(10):
            assert host.run("run", "-d", "--pid-file", str(pid_file)).returncode == 99
            assert not pid_file.exists()


def test_a_worker_that_cannot_start_exits_99_and_is_tried_again(make_host):
    port = free_port()
    host = make_host(metrics_listen=port, random_reauth_delay=1)
    with socket.create_server(("127.0.0.1", port)) as taken:
        assert host.run("run", "--disable-keepalive").returncode == 99
        assert host.run("run", "-d").returncode == 99
        with host:
            wait_for(lambda: delays(host)[:2] == [1, 1], what=host.log)
            taken.close()
            assert "Address already in use" in host.wait_ready().log()


@pytest.mark.parametrize("flags", [[], ["-d"], ["--disable-keepalive"]], ids=str)
def test_what_a_retry_cannot_mend_ends_it_with_salts_code(make_host, flags):
    def check(host, code, words, *args):
        done = host.run("run", *flags, *args)
        assert (done.returncode, words in done.stderr) == (code, True), done.stderr

    check(make_host(), 64, "--no-such-flag", "--no-such-flag")
    check(make_host(), 64, "not a log level", "-l", "loud")
    check(make_host(id=None), 64, "no device is named")
    check(make_host(user="no-such-user"), 67, 'User not found: "no-such-user"')
    check(make_host(shutdown_timeout="soon"), 1, "shutdown_timeout")
    check(make_host(proxy={"proxytype": "nosuchtype"}), 1, "nosuchtype could not be loaded")
    host = make_host()
    (host.config_dir / "proxy").write_text("file_client: local\nid: [")
    check(host, 1, str(host.config_dir / "proxy"))


def test_a_rejected_key_ends_both(make_host, master):
    with make_host(id="life-rejected", master=master) as host:
        host.wait_ready()
    master.key("--include-accepted", "-r", "life-rejected")
    with host:
        assert host.wait() == 77
        assert delays(host) == []


def test_the_worker_goes_with_its_supervisor_and_so_does_its_command(make_host, tmp_path):
    with make_host() as host:
        worker = host.wait_ready().worker_pid
        line = f"echo $$ >{tmp_path}/pid; sleep 100"
        call = [binary(), "call", "-c", host.config_dir, "sw1", "cmd.run", line]
        caller = Process(call, tmp_path / "call.log", env=environment(host.home))
        command = wait_for(lambda: read_pid(tmp_path / "pid"))
        host.signal(signal.SIGKILL)
        # Far less than the 30 s that a stop would allow the job.
        wait_gone(worker, command, timeout=5)
        caller.end()


@pytest.mark.parametrize(
    "target, number",
    [("supervisor", signal.SIGTERM), ("worker", signal.SIGINT), ("alone", signal.SIGTERM)],
)
def test_a_stop_lets_jobs_end_and_shuts_drivers_down(make_host, master, tmp_path, target, number):
    id = f"life-stop-{target}"
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/probe.wasm").write_bytes(probe(1).read_bytes())
    flags = ["-l", "info", "--plugins-dir", tmp_path / "plugins"]
    flags += ["--disable-keepalive"] if target == "alone" else []
    with make_host(*flags, id=id, master=master, proxy={"proxytype": "probe"}) as host:
        worker = host.wait_ready().worker_pid
        assert (worker_of(host.pid) is None) == (target == "alone")
        line = f"cd {tmp_path}; touch began; until [ -e go ]; do sleep 0.05; done; echo finished"
        jid = master.publish(id, "cmd.run", [line])
        wait_for((tmp_path / "began").exists)
        os.kill(worker if target == "worker" else host.pid, number)
        wait_for(lambda: "Shutting down" in host.log())
        assert host.call(id, "test.ping") == {id: "ERROR: proxyhost is shutting down"}
        (tmp_path / "go").touch()
        assert master.returns(jid, [id])[id]["return"] == "finished"
        assert host.wait() == 0
        assert "shutdown was called" in host.log() and not is_alive(worker)


def test_a_job_that_passes_the_deadline_says_so(make_host, master, tmp_path):
    with make_host(id="life-late", master=master, shutdown_timeout=0.2) as host:
        host.wait_ready()
        jid = master.publish("life-late", "cmd.run", [f"echo $$ >{tmp_path}/pid; sleep 100"])
        command = wait_for(lambda: read_pid(tmp_path / "pid"))
        assert host.stop() == 0
    assert "was shut down before" in master.returns(jid, ["life-late"])["life-late"]["return"]
    wait_gone(command)


def test_sighup_reaches_the_worker_and_a_new_worker_reads_the_inventory_again(make_host):
    with make_host(inventory={"a": DUMMY}) as host:
        worker = host.wait_ready().worker_pid
        host.inventory.write_text(json.dumps({"a": DUMMY, "b": DUMMY}))
        host.signal(signal.SIGHUP)
        assert host.wait_ready("b").worker_pid == worker
        os.kill(worker, signal.SIGKILL)
        wait_gone(worker)
        host.wait_ready("a", "b")


def test_a_daemon_holds_its_pid_file(make_host, tmp_path):
    host, file = make_host(), tmp_path / "run/host.pid"
    file.parent.mkdir()
    # Stale, and naming a live process that is something else.
    file.write_text(f"{os.getpid()}\n")
    assert host.run("run", "-d", "--pid-file", file).returncode == 0
    supervisor = read_pid(file)
    assert supervisor != os.getpid()
    with daemon(file):
        assert os.getsid(supervisor) == supervisor
        assert os.readlink(f"/proc/{supervisor}/fd/2") == "/dev/null"
        worker = wait_answer(host)
        assert worker == worker_of(supervisor)
        for flags, words in [
            (["--pid-file", file], f"as process {supervisor}"),
            ([], "is running"),
        ]:
            second = host.run("run", "-d", *flags)
            assert second.returncode == 1 and words in second.stderr, second.stderr
        assert (read_pid(file), wait_answer(host)) == (supervisor, worker)
        os.kill(supervisor, signal.SIGTERM)
        wait_gone(supervisor, worker)
        assert not file.exists()


def test_the_flags_of_a_salt_proxy_unit_work_under_that_name(make_host, tmp_path):
    host, file = make_host(id="other"), tmp_path / "salt-proxy.pid"
    (tmp_path / "salt-proxy").symlink_to(binary())
    flags = ["--proxyid=sw1", f"--config-dir={host.config_dir}", "-l", "debug", "-l", "quiet", "-d"]
    flags += ["--log-file", tmp_path / "log", "--log-file-level=info", f"--pid-file={file}"]
    flags += ["--disable-keepalive", "--user", pwd.getpwuid(os.geteuid()).pw_name]
    with daemon(file):
        subprocess.run([tmp_path / "salt-proxy", *flags], env=environment(host.home), check=True)
        assert wait_answer(host) == read_pid(file)
        assert "sw1: Started" in (tmp_path / "log").read_text()


def test_the_log_follows_logrotate(make_host, tmp_path):
    log, rules = tmp_path / "var/log/salt/proxy", tmp_path / "rules"
    rules.write_text(
        (ROOT / "packaging/logrotate").read_text().replace("/var/log/salt/proxy", str(log))
    )
    rules.chmod(0o644)
    with make_host("-l", "info") as host:
        worker = host.wait_ready().worker_pid
        subprocess.run([require("logrotate"), "-f", "-s", tmp_path / "state", rules], check=True)
        host.call("sw1", "test.ping")
        os.kill(worker, signal.SIGKILL)
        wait_for(lambda: "The worker died" in log.read_text())
        assert "test.ping" in log.read_text()
        assert "test.ping" not in log.with_suffix(".1").read_text()


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX], ids=["udp", "file"])
def test_the_log_can_go_to_syslog(tmp_path, family):
    with socket.socket(family, socket.SOCK_DGRAM) as syslog, tempfile.TemporaryDirectory() as short:
        syslog.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"{short}/log")
        syslog.settimeout(60)
        address = syslog.getsockname()
        url = f"udp://127.0.0.1:{address[1]}" if family == socket.AF_INET else f"file://{address}"
        config = {"log_file": f"{url}/LOG_LOCAL1", "log_level_logfile": "error"}
        with Host(tmp_path, config=config, inventory={"sw1": {"proxytype": "absent"}}):
            line = syslog.recv(9000).decode()
    assert line.startswith("<139>proxyhost[") and "sw1: Proxymodule absent" in line


@pytest.mark.parametrize("how", ["crash", "restart"])
def test_a_typed_secret_outlasts_the_worker_and_shows_nowhere(make_host, tmp_path, how):
    file, secret = tmp_path / "pid", "secret:prompt:Word"
    if how == "crash":
        host = make_host(inventory={"sw1": DUMMY | {"word": secret}})
    else:
        host = make_host("--proxytype", "dummy", "--set", f"word={secret}")
    command = [binary(), "run", "-c", host.config_dir, *host.args, "-d", "--pid-file", file]
    near, far = pty.openpty()

    def check():
        worker = wait_answer(host)
        assert host.call("sw1", "match.pillar", "proxy:word:open-sesame") == {"sw1": True}
        for pid in (worker, read_pid(file)):
            for place in ("cmdline", "environ"):
                assert b"sesame" not in Path(f"/proc/{pid}/{place}").read_bytes()
        return worker

    with daemon(file):
        terminal = {"stdin": far, "stdout": far, "stderr": far, "env": environment(host.home)}
        starter = subprocess.Popen(["setsid", "--ctty", "--wait", *command], **terminal)
        assert select.select([near], [], [], 30)[0] and b"Word" in os.read(near, 100)
        os.write(near, b"open-sesame\n")
        assert starter.wait(60) == 0
        os.close(near), os.close(far)
        worker = check()
        if how == "crash":
            os.kill(worker, signal.SIGKILL)
        else:
            host.call("sw1", "minion.restart")
        wait_gone(worker)
        check()


def identity(pid):
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return [{int(id) for id in status[key].split()} for key in ("Uid", "Gid", "Groups")]


@pytest.mark.parametrize("by", ["flag", "config"])
def test_both_processes_drop_privileges(master, by):
    require_root()
    user, id = pwd.getpwnam("nobody"), f"life-user-{by}"
    expected = [{user.pw_uid}, {user.pw_gid}, set(os.getgrouplist("nobody", user.pw_gid))]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        config = {"id": id, "proxy": DUMMY} | ({"user": "nobody"} if by == "config" else {})
        host = Host(root, master=master, config=config)
        (host.config_dir / "proxy").chmod(0o600)
        if by == "flag":
            with host:
                host.wait_ready()
        # What an earlier run as root left, and a link that must not be followed.
        cache = root / "var/cache/salt/proxy" / id
        cache.mkdir(parents=True, exist_ok=True)
        (cache / "old").touch()
        (cache / "link").symlink_to(host.config_dir / "proxy")
        command = [
            binary(),
            "run",
            "-c",
            host.config_dir,
            *(["-u", "nobody"] if by == "flag" else []),
        ]
        # The user is given the folder of compiled plugins, so it cannot be the shared one.
        env = environment(host.home) | {"PROXYHOST_COMPILED_DIR": str(root / "compiled")}
        host.process = Process(command, host.log_file, env=env, extra_groups=[0, 4])
        with host:
            worker = host.wait_ready().worker_pid
            assert identity(host.pid) == identity(worker) == expected
            os.kill(worker, signal.SIGKILL)
            wait_gone(worker)
            assert identity(host.wait_ready().worker_pid) == expected
            assert host.call(id, "cmd.run", "echo $HOME; id -un") == {id: f"{user.pw_dir}\nnobody"}
            pid_file = root / "var/run/salt" / id / "salt-minion.pid"
            assert read_pid(pid_file) == host.pid
            given = [
                cache / "old",
                pid_file,
                root / "var/log/salt/proxy",
                root / "etc/salt/pki/proxy",
            ]
            assert {path.owner() for path in given} == {"nobody"}
            assert {host.config_dir.owner(), (host.config_dir / "proxy").owner()} == {"root"}
        assert read_pid(pid_file) is None


def test_run_has_a_version():
    assert (
        proxyhost("run", "--version").stdout.split()[1] == proxyhost("--version").stdout.split()[1]
    )
