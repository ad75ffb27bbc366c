"""For each of netmiko's device types, netmiko and proxyhost type the same on the same script."""

import difflib
import json
import subprocess
from collections import defaultdict
from types import SimpleNamespace

import pytest
from harness.device_types import telnet
from harness.device_types.device import BOGUS, SHOW, SHOWN
from harness.device_types.reference import LINES
from harness.device_types.scripts import OTHER_RELEASES, script_for
from harness.host import Host
from harness.salt import WITH_NAPALM, program
from harness.util import ROOT

pytestmark = pytest.mark.slow

# The deliberate differences, which docs/drivers/platforms.md lists too. For the class of netmiko's
# driver, or for a device type: what only netmiko types (-), and what only proxyhost types (+).
ASKS_FOR_SUDO = ["+echo $SUDO_USER"]
DIFFERENCES = {}
# The steps on which netmiko fails for a fault of its own, or which it lacks, and proxyhost does.
NETMIKO_FAILS = {}
# These hang up without a command.
NO_LOGOUT = {}
# These end a credential over telnet with CR LF, where netmiko sends CR alone.
WHOLE_ENDINGS = {}


def run_on_proxyhost(host, scripts, snapshot):
    def call(function, *args, names=scripts):
        return host.call(",".join(names), function, *args, flags=["-L", "-t", "600"], timeout=900)

    def method(name, keywords=lambda _: {}, *args):
        groups, outcomes = defaultdict(list), {}
        for id, script in scripts.items():
            groups[json.dumps({"name": name, "args": args, "kwargs": keywords(script)})].append(id)
        for job, names in groups.items():
            outcomes |= call("netmiko.multi_call", job, names=names)
        return outcomes

    returns = {
        "enable": method("enable"),
        "push": method("send_config_set", lambda script: script.push, LINES),
        "commit": method("commit", lambda script: script.commit),
        "save": method("save_config"),
        "show": method("send_command", lambda _: {}, SHOW),
    }
    method("exit_config_mode")
    typed = snapshot()
    returns["rejected"] = method("send_config_set", lambda script: script.push, [BOGUS])
    method("exit_config_mode")
    before = snapshot()
    method("disconnect")
    logout = {name: log[len(before[name]) :] for name, log in snapshot().items()}
    return {
        name: SimpleNamespace(
            returns={step: found.get(name) for step, found in returns.items()},
            typed=typed.get(name, []),
            logout=logout.get(name, []),
        )
        for name in scripts
    }


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """For each device type: the script, netmiko's run and proxyhost's."""
    python, folder = program(WITH_NAPALM, "python"), ROOT / "tests"
    theirs = json.loads(
        subprocess.check_output([python, "-Bm", "harness.device_types.reference"], cwd=folder)
    )
    import os, re  # DEV

    theirs = {k: v for k, v in theirs.items() if re.search(os.environ.get("ONLY", ""), k)}  # DEV
    scripts = {it: OTHER_RELEASES.get(it) or script_for(run["class"]) for it, run in theirs.items()}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = [python, "-Bm", "harness.device_types.serve"]
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as server:

        def ask(request=None):
            print(json.dumps(request), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        devices = {}
        for name, port in ask({name: run["class"] for name, run in theirs.items()}).items():
            devices[name] = telnet.settings(name.partition("+")[0], port) | {"timeout": 120}
            devices[name]["read_timeout_override"] = 120
            if "no-secret" in name:
                del devices[name]["secret"]
        config = {"proxy_keep_alive": False}
        with Host(tmp_path_factory.mktemp("types"), config=config, inventory=devices) as host:
            ours = run_on_proxyhost(host.wait_ready(timeout=600), scripts, ask)
    return {name: (scripts[name], SimpleNamespace(**theirs[name]), ours[name]) for name in scripts}


def known(table, name, theirs):
    """The entry for this device type, or else for its driver."""
    driver = getattr(theirs, "class").replace("SSH", "").replace("Telnet", "")
    return table.get(name, table.get(driver, []))


def of_kind(log, kind):
    return [text for its_kind, text, _ in log if its_kind == kind]


def changes(theirs, ours):
    found = []
    matcher = difflib.SequenceMatcher(None, theirs, ours, autojunk=False)
    for tag, their_start, their_end, our_start, our_end in matcher.get_opcodes():
        if tag != "equal":
            found += [f"-{line}" for line in theirs[their_start:their_end]]
            found += [f"+{line}" for line in ours[our_start:our_end]]
    return found


def check_each(runs, compare):
    """`compare` gives what was found and what is expected."""
    results = {name: compare(name, *run) for name, run in runs.items()}
    wrong = [f"{name}: {found} != {due}" for name, (found, due) in results.items() if found != due]
    assert not wrong, "\n".join(wrong)


def test_the_same_commands_are_typed(runs):
    def compare(name, _, theirs, ours):
        found = []
        for kind in ("login", "privilege", "command"):
            logs = [of_kind(log, kind) for log in (theirs.typed, ours.typed)]
            if kind == "privilege":
                # proxyhost gains it once, before the setup, and keeps it.
                logs = [list(dict.fromkeys(log)) for log in logs]
            found += changes(*logs)
        return found, known(DIFFERENCES, name, theirs)

    check_each(runs, compare)


def test_the_same_steps_succeed(runs):
    def compare(name, _, theirs, ours):
        done = {step for step in theirs.outcomes if isinstance(ours.returns.get(step), list)}
        due = {step for step, outcome in theirs.outcomes.items() if outcome == "done"}
        failed = {step for step, outcome in theirs.outcomes.items() if outcome.startswith("failed")}
        beyond = set(known(NETMIKO_FAILS, name, theirs))
        faults = {step: ours.returns[step] for step in due - done}
        return (faults, done - due, failed - beyond), ({}, beyond, set())

    check_each(runs, compare)


def test_lines_end_alike(runs):
    def compare(name, _, theirs, ours):
        kinds = ("command",) if known(WHOLE_ENDINGS, name, theirs) else ("command", "login")
        endings = [
            {text: end for kind, text, end in log if kind in kinds}
            for log in (theirs.typed, ours.typed)
        ]
        return [
            (text, end) for text, end in endings[1].items() if endings[0].get(text, end) != end
        ], []

    check_each(runs, compare)


def test_the_same_logout_is_typed(runs):
    def compare(name, _, theirs, ours):
        logs = [[text for _, text, _ in log] for log in (theirs.logout, ours.logout)]
        return changes(*logs), known(NO_LOGOUT, name, theirs)

    check_each(runs, compare)


def test_output_is_bare(runs):
    check_each(runs, lambda _, __, ___, ours: (str(ours.returns["show"][0]).strip(), SHOWN))


def test_a_complaint_fails_the_push(runs):
    def compare(_, script, theirs, ours):
        is_caught = f"Invalid input detected at command: {BOGUS}" in ours.returns["rejected"]
        return is_caught, bool(script.complaint) and theirs.outcomes["push"] != "unsupported"

    check_each(runs, compare)
