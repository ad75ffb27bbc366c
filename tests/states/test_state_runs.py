"""States that run side by side, and runs that wait for approval."""

import os
import stat

import pytest
from harness.site import Site, by_id
from harness.util import wait_for


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    devices = {name: {"proxytype": "dummy"} for name in ("sw1", "sw2", "narrow")}
    host = Site(tmp_path_factory.mktemp("runs"), devices)
    (host.config_dir / "proxy.d/narrow").mkdir(parents=True)
    (host.config_dir / "proxy.d/narrow/one.conf").write_text("state_max_parallel: 1\n")
    with host:
        yield host.wait_ready()


def verdicts(results):
    return {name: result["result"] for name, result in results.items()}


def test_parallel_states_overlap_and_a_requisite_waits_for_them(site, tmp_path):
    # Neither end of a pipe opens until the other does.
    os.mkfifo(tmp_path / "pipe")
    sls = f"""
last: {{cmd.run: [name: cat {tmp_path}/heard, require: [reader, writer]]}}
reader: {{cmd.run: [name: cat {tmp_path}/pipe >{tmp_path}/heard, parallel: true, timeout: 60]}}
writer: {{cmd.run: [name: echo hello >{tmp_path}/pipe, parallel: true, timeout: 60]}}
"""
    results = site.apply("sw1", sls)
    assert verdicts(results) == {"reader": True, "writer": True, "last": True}
    assert list(results) == ["reader", "writer", "last"]
    assert results["last"]["changes"]["stdout"] == "hello"
    assert [name for name in results if results[name].get("__parallel__")] == ["reader", "writer"]


def test_requisites_see_the_result_of_a_parallel_state(site):
    sls = """
fails: {test.fail_without_changes: [parallel: true]}
changes: {test.succeed_with_changes: [parallel: true]}
held: {test.succeed_with_changes: [parallel: true, unless: 'true']}
needs: {test.nop: [require: [fails], parallel: true]}
rescue: {test.succeed_with_changes: [onfail: [fails], parallel: true]}
reacts: {test.nop: [watch: [changes], parallel: true]}
idle: {test.succeed_with_changes: [onchanges: [held]]}
"""
    results = site.apply("sw1", sls)
    assert [name for name in results if not results[name]["result"]] == ["fails", "needs"]
    assert [name for name in results if results[name]["changes"]] == ["changes", "rescue", "reacts"]
    assert results["needs"]["comment"] == "One or more requisite failed: it.fails"


def test_failhard_starts_nothing_more_and_loses_no_result(site):
    sls = """
first: {test.fail_without_changes: [parallel: true, failhard: true]}
second: {test.nop: [parallel: true]}
"""
    assert verdicts(site.apply("narrow", sls)) == {"first": False}


def test_more_parallel_states_than_may_run_at_once_all_run(site):
    sls = "{% for n in range(200) %}\ns{{ n }}: {test.nop: [parallel: true]}\n{% endfor %}"
    assert verdicts(site.apply("sw1", sls)) == {f"s{n}": True for n in range(200)}


def test_a_parallel_state_obeys_a_dry_run(site, tmp_path):
    sls = f"a: {{cmd.run: [name: touch {tmp_path}/made, parallel: true]}}"
    assert verdicts(site.apply("sw1", sls, "test=True")) == {"a": None}
    assert not list(tmp_path.iterdir())


def test_killing_the_job_ends_its_parallel_states(site, tmp_path):
    pid_file = tmp_path / "pid"
    command = f"echo $$ >{tmp_path}/new; mv {tmp_path}/new {pid_file}; exec sleep 600"
    (site.roots / "long.sls").write_text(f"a: {{cmd.run: [name: '{command}', parallel: true]}}")
    site.run("call", "--timeout", "1", "sw2", "state.apply", "long")
    wait_for(pid_file.exists, 60, site.log)
    site.call("sw2", "saltutil.kill_all_jobs")
    wait_for(lambda: not os.path.exists(f"/proc/{pid_file.read_text().strip()}"), 60, site.log)


def test_a_request_changes_nothing_until_it_is_run(site, tmp_path):
    def call(fun, *args, device="sw1"):
        return site.call(device, f"state.{fun}", *args)[device]

    (site.roots / "touch.sls").write_text(
        f"a: {{cmd.run: [name: 'touch {tmp_path}/{{{{ pillar.file }}}}']}}\n"
        "never: {cmd.run: [name: 'false', test: true]}"
    )
    assert verdicts(by_id(call("request", "touch", "pillar={file: one}"))) == {
        "a": None,
        "never": None,
    }
    call("request", "touch", "name=second", "pillar={file: two}", "test=False")
    assert set(call("check_request")) == {"default", "second"}
    assert call("check_request", "second")["mods"] == "touch"
    assert call("check_request", device="sw2") == {}
    (saved,) = site.dir.glob("**/sw1/req_state.p")
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600

    assert verdicts(by_id(call("run_request", "test=True"))) == {"a": None, "never": None}
    assert "did you mean" in call("run_request", "tset=True")
    assert call("run_request", "other") == {}
    assert not list(tmp_path.iterdir())

    assert verdicts(by_id(call("run_request"))) == {"a": True, "never": None}
    assert [path.name for path in tmp_path.iterdir()] == ["one"]
    assert set(call("check_request")) == {"second"}
    assert [call("clear_request", "second") for _ in range(2)] == [True, False]

    saved.write_bytes(b"\xc1")
    assert "req_state.p: it is damaged" in call("check_request")
    assert call("clear_request") is True
    assert call("check_request") == {}
