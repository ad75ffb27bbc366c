"""For each of netmiko's device types, netmiko and proxyhost type the same on the same script."""

import difflib
import json
import subprocess
from collections import defaultdict
from types import SimpleNamespace

import pytest
from harness.device_types import telnet
from harness.device_types.device import BOGUS, SECRET, SHOW, SHOWN
from harness.device_types.reference import LINES
from harness.device_types.scripts import COPY, OTHER_RELEASES, script_for
from harness.host import Host
from harness.salt import WITH_NAPALM, program
from harness.util import ROOT

pytestmark = pytest.mark.slow

# The deliberate differences, which docs/drivers/platforms.md lists too. A key names classes
# of netmiko's drivers. Its value has what only netmiko types (-), and only proxyhost (+).
SHELLS = "Linux CiscoApic CorelightLinux CumulusLinux EdgecoreSonic F5Linux OpengearLinux OvsLinux"
CORE = "Arista CiscoAsa CiscoIos CiscoNxos CiscoXr Juniper"
DIFFERENCES = {
    # To leave root's shell may be a logout.
    SHELLS: ["+echo $SUDO_USER"],
    # Privilege comes before the setup, which is for another shell.
    "CheckPointGaia": ["-set clienv rows 0"],
    "DellIsilon": ["-zsh", "-PROMPT='%m$'", "+echo $SUDO_USER"],
    # netmiko needs these only to find its place. The width is part of an ASA's config.
    "CiscoAsa": ["-show curpriv", "-configure terminal", "-terminal width 511", "-end"],
    # proxyhost asks whether others have edited the candidate.
    "PaloAltoPanos": ["-show system info", "+check pending-changes"],
    # netmiko types the secret as a command, though nothing has asked for it.
    "Endace HuaweiONT": [f"-{SECRET}"],
    "HuaweiSmartAX": [f"-{SECRET}"] * 2,
    "HuaweiSmartAXMMI": [f"-{SECRET}"] * 3,
    "NecIx": [f"-{SECRET}", f"-{SECRET}", "-configure", f"-{SECRET}"],
    # netmiko inherits commands of IOS that these devices do not have.
    "AdvaAosFsp150F2 AdvaAosFsp150F3 BrocadeFOS CiscoFtd": [f"-{COPY}"],
    "MikrotikRouterOs MikrotikSwitchOs": [f"-{COPY}"],
    "CiscoTpTcCe": ["-enable", "-configure terminal", "+first line", "+second line"],
    # These do the same.
    "Arista": [f"-{COPY}", "+write mem"],
    "HPComware": ["-system-view", "-return"],
    # netmiko names a command to save with, and never comes to type it.
    "CienaSaos CienaWaveserver": ["+configuration save"],
    "TeldatCIT": ["-\x10", "+save yes"],
    # netmiko leaves config mode between a push and its commit.
    "Flexvnf": ["-exit configuration-mode", "-configure"],
    # netmiko stays in the menu.
    "SophosSfos": ["+4"],
}
# The steps that proxyhost does, and on which netmiko fails for a fault of its own.
ONLY_OURS = {
    "CienaSaos CienaWaveserver TeldatCIT": ["save"],
    "CiscoTpTcCe": ["enable", "push", "show"],
    "MrvLx": ["push"],
}
# The steps that proxyhost refuses, and that netmiko calls done whatever the device says.
ONLY_THEIRS = {"AdvaAosFsp150F2 AdvaAosFsp150F3 BrocadeFOS CiscoFtd": ["save"]}
LOGOUT_DIFFERENCES = {
    # These hang up. The last two do so only here, where they are in another mode than at the login.
    f"{SHELLS} {CORE} CheckPointGaia CiscoFtd": ["-exit"],
    "TeldatCIT": ["-\x10"],
}
# Over telnet, these end both credentials alike, where netmiko has CR alone or a mixture.
OTHER_ENDINGS = {f"{CORE} Huawei": True}
# netmiko changes their config at each login, and proxyhost does so only if it is allowed to.
AUTO_CHANGED = ("adva_fsp150f3", "audiocode", "fortinet", "juniper_screenos")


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
    # A logout gets three seconds, which hundreds at once would not keep to on a busy machine.
    ids = list(scripts)
    for start in range(0, len(ids), 8):
        call("netmiko.call", "disconnect", names=ids[start : start + 8])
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
            if name.startswith(AUTO_CHANGED):
                devices[name]["allow_auto_change"] = True
            if "no-secret" in name:
                del devices[name]["secret"]
        config = {"proxy_keep_alive": False}
        with Host(tmp_path_factory.mktemp("types"), config=config, inventory=devices) as host:
            ours = run_on_proxyhost(host.wait_ready(timeout=600), scripts, ask)
    return {name: (scripts[name], SimpleNamespace(**theirs[name]), ours[name]) for name in scripts}


def known(table, theirs):
    """The entry for netmiko's driver."""
    driver = getattr(theirs, "class").replace("SSH", "").replace("Telnet", "")
    return next((entry for names, entry in table.items() if driver in names.split()), [])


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
    results = {name: compare(*run) for name, run in runs.items()}
    wrong = [f"{name}: {found} != {due}" for name, (found, due) in results.items() if found != due]
    assert not wrong, "\n".join(wrong)


def test_the_same_commands_are_typed(runs):
    def compare(_, theirs, ours):
        found = []
        for kind in ("login", "privilege", "command"):
            logs = [of_kind(log, kind) for log in (theirs.typed, ours.typed)]
            if kind == "privilege":
                # proxyhost gains it once, before the setup, and keeps it.
                logs = [list(dict.fromkeys(log)) for log in logs]
            found += changes(*logs)
        return found, known(DIFFERENCES, theirs)

    check_each(runs, compare)


def test_the_same_steps_succeed(runs):
    def compare(_, theirs, ours):
        done = {step for step in theirs.outcomes if isinstance(ours.returns.get(step), list)}
        due = {step for step, outcome in theirs.outcomes.items() if outcome == "done"}
        failed = {step for step, outcome in theirs.outcomes.items() if outcome.startswith("failed")}
        beyond, refused = set(known(ONLY_OURS, theirs)), set(known(ONLY_THEIRS, theirs))
        faults = {step: ours.returns[step] for step in due - done - refused}
        return (faults, done - due, due - done, failed - beyond), ({}, beyond, refused, set())

    check_each(runs, compare)


def test_lines_end_alike(runs):
    def compare(_, theirs, ours):
        kinds = ("command",) if known(OTHER_ENDINGS, theirs) else ("command", "login")
        endings = [
            {text: end for kind, text, end in log if kind in kinds}
            for log in (theirs.typed, ours.typed)
        ]
        return [
            (text, end) for text, end in endings[1].items() if endings[0].get(text, end) != end
        ], []

    check_each(runs, compare)


def test_the_same_logout_is_typed(runs):
    def compare(_, theirs, ours):
        logs = [[text for _, text, _ in log] for log in (theirs.logout, ours.logout)]
        return changes(*logs), known(LOGOUT_DIFFERENCES, theirs)

    check_each(runs, compare)


def test_output_is_bare(runs):
    check_each(runs, lambda _, __, ours: (str(ours.returns["show"][0]).strip(), SHOWN))


def test_a_complaint_fails_the_push(runs):
    def compare(script, theirs, ours):
        is_caught = f"Invalid input detected at command: {BOGUS}" in ours.returns["rejected"]
        return is_caught, bool(script.complaint) and theirs.outcomes["push"] != "unsupported"

    check_each(runs, compare)
