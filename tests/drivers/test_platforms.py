"""The format of platforms: what a site can describe with it, and what a mistake in it does."""

import contextlib
import json
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml
from harness.device_types import scripts
from harness.device_types.device import (
    BOGUS,
    LOGIN,
    PASSWORD,
    SECRET,
    SHOW,
    SHOWN,
    USER,
    Ask,
    Move,
    Script,
)
from harness.device_types.scripts import SCRIPTS, flat, gain, ios
from harness.device_types.telnet import TelnetDevice
from harness.host import Host
from harness.scripted import RELAY
from harness.sshd import PASSWORD as SSH_PASSWORD
from harness.sshd import Sshd
from harness.util import ROOT, wait_for

FILES = {
    file.stem: yaml.safe_load(file.read_text()).get("terminal")
    for file in sorted((ROOT / "plugins/lib/platforms/data").glob("*.yaml"))
}
BUNDLED = {name: fields for name, fields in FILES.items() if fields}
PAGE = (ROOT / "docs/drivers/platforms.md").read_text()

MISTAKES = {
    "field": ({"promt": ">"}, "cli_platforms:acme: 'promt' is not a field"),
    "pattern": ({"errors": "(%"}, "cli_platforms:acme: errors: invalid regular expression"),
    "type": ({"stay_in_config": "maybe"}, "stay_in_config"),
    "like": ({"like": "cisco_iso"}, "cli_platforms:acme: like: there is no platform 'cisco_iso'"),
    "circle": ({"like": "acme"}, "cli_platforms:acme: 'like' goes round in a circle"),
    "step": ({"setup": [{"sent": "x"}]}, "step 1: 'sent' is not a field"),
    "question": ({"login": ["y"]}, "cli_platforms:acme: login: each step needs at"),
    "dead-end": (
        {"modes": {"shell": {"prompt": "%"}}},
        "cli_platforms:acme: modes: shell: to: no command leads from it to the mode 'exec'",
    ),
    "no-such-mode": (
        {"modes": {"shell": {"prompt": "%", "to": {"cli": "cli"}}}},
        "cli_platforms:acme: modes: shell: to: there is no mode 'cli'",
    ),
    "unreachable": ({"save_in": "admin"}, "cli_platforms:acme: save_in: no command leads to"),
    "ending": ({"enter": "CR"}, "cli_platforms:acme: enter: a line ends in"),
    "suffix": ({"user_suffix": "2"}, "user_suffix must be a + with letters"),
}

STAGED = Move(asks=(Ask("Password: ", SECRET),))
ANSWERED = Script(
    {"before": "sw1>", "after": "sw2>"}, {"enable": Move("after", "Password: \n% Access denied")}
)
GRAPH = Script(
    {"menu": "menu% ", "shell": "box$ ", "cli": "sw1> ", "admin": "sw1(admin)> "},
    {
        "menu: shell": Move("shell"),
        "shell: start": Move("cli"),
        "cli: admin": Move("admin"),
        "admin: back": Move("cli"),
    },
)
GRAPH_FIELDS = {
    "prompt": r"^sw1> \Z",
    "modes": {
        "menu": {"prompt": r"% \Z", "to": {"shell": "shell"}},
        "shell": {"prompt": r"\$ \Z", "to": {"menu": "exit", "exec": "start"}},
        "exec": {"to": {"admin": "admin"}},
        "admin": {"prompt": r"\(admin\)> \Z", "to": {"exec": "back"}},
    },
    "save": "store",
    "save_in": "admin",
}
DIAGNOSTIC = Script(
    {"clish": "> ", "user": "firepower> ", "enable": "firepower# "},
    {"clish: system support diagnostic-cli": gain("user", ()), "user: enable": gain()},
)
HUAWEI = replace(
    SCRIPTS["Huawei"],
    moves={"display version": Move(say="Huawei Versatile Routing Platform Software")},
)
RETYPED = Script(
    {"clean": "> ", "dirty": f"> {SHOW}"},
    {f"clean: {SHOW}": Move("dirty", SHOWN), "dirty: \x15": Move("clean")},
)
GREETER = "#!/bin/sh\necho 'Release HiOS-2A'\nPS1='sw1> ' exec sh -i\n"
REPAINTED = flat("[lab@r1] > ", {SHOW: Move(say=f"[lab@r1] > {SHOW}\n{SHOWN}\n[lab@r1] > ")})


def acme(**fields):
    return {"cli_platforms": {"Acme": fields}}


# For each device: its script, its platform, and its other settings.
DEVICES = {
    "graph": (GRAPH, "acme", acme(**GRAPH_FIELDS)),
    "junos": (SCRIPTS["Juniper"], "juniper_junos", {}),
    "keys": (replace(scripts.ERS, telnet_login=scripts.ERS.ssh_login), "extreme_ers", {}),
    "expired": (flat("sw1#", welcome=(Ask("New password: ", "other"),)), "cisco_ios", {}),
    "endless": (flat("Sure? "), "acme", acme(login=[{"at": r"Sure\?", "send": True}])),
    "staged-login": (
        flat("sw1#", telnet_login=(Ask("Ready? ", "read x"), *LOGIN)),
        "acme",
        acme(login=[{"at": r"Ready\?", "send": "read x"}]),
    ),
    "staged-enable": (ios(moves={"read x": STAGED}), "acme", acme(enable=["read x", "enable"])),
    "answered": (
        ANSWERED,
        "acme",
        acme(enable="enable", enable_prompt="2>", log_message="% Access denied|sw2>")
        | {"timeout": 4},
    ),
    "own-enable": (ios(moves={"super": gain()}), "cisco_ios", {"enable_command": "super"}),
    "diagnostic": (DIAGNOSTIC, "cisco_ftd", {}),
    "fortinet": (SCRIPTS["Fortinet"], "fortinet", {"allow_auto_change": True}),
    "untouched": (SCRIPTS["Fortinet"], "fortinet", {}),
    "carriage": (ios(), "cisco_ios", {"default_enter": "\r"}),
    "chinese": (flat("<核心>", {SHOW: Move(say="中午")}), "huawei", {"encoding": "gbk"}),
    "repainted": (replace(REPAINTED, telnet_login=()), "mikrotik_routeros", {}),
    "caret": (flat("Router# ", echo_end="^J"), "zyxel_os", {}),
    "verdict": (flat("\nOK\n", telnet_login=()), "cisco_tp", {}),
    "retyped": (RETYPED, "cisco_ftd", {}),
    "no-exit": (flat("sw1>"), "acme", acme(config_enter="edit", config_prompt="#")),
    "mute": (flat("sw1#", echoes=False), "acme", acme(echo=False)),
    "panos": (SCRIPTS["PaloAltoPanos"], "paloalto_panos", {}),
    "vyos": (SCRIPTS["VyOS"], "vyos", {}),
    "detected": (HUAWEI, "autodetect", {}),
    "undetected": (flat("sw1#"), "autodetect", {}),
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        devices, inventory = {}, {}
        for name, (script, platform, more) in DEVICES.items():
            device = TelnetDevice(script, more.get("encoding", "utf-8"))
            devices[name] = stack.enter_context(device)
            inventory[name] = device.settings(platform, read_timeout_override=60, **more)
        plain = stack.enter_context(TelnetDevice(flat("sw1#")))
        for name, (fields, _) in MISTAKES.items():
            inventory[name] = plain.settings("acme", **acme(**fields))
        for name in ("cisco_ios_serial", "huawie"):
            inventory[name] = plain.settings("", device_type=name)
        # A dialect is checked whether or not the device turns out to speak it.
        copies = {f"copy_{name}": fields for name, fields in BUNDLED.items()}
        copies["all"] = {"dialects": {f"^{name}$": name for name in copies}}
        inventory["copies"] = plain.settings("all", cli_platforms=copies)

        inner = (Ask("User: ", USER), Ask("Password:", SSH_PASSWORD))
        controller = replace(SCRIPTS["CiscoWlc"], telnet_login=inner)
        devices["inner"] = stack.enter_context(TelnetDevice(controller))
        sshd = Sshd()
        relay = RELAY.replace("exec 3", "stty raw -echo\nexec 3")
        port = devices["inner"].server_address[1]
        sshd.config["ForceCommand"] = sshd.install("relay", relay.format(port=port))
        stack.enter_context(sshd)
        for name, platform in {"inner": "cisco_wlc", "unexpected": "cisco_ios"}.items():
            inventory[name] = sshd.settings(proxytype="netmiko", device_type=platform)
            inventory[name]["password"] = SSH_PASSWORD
        inventory["unnamed"] = sshd.settings(
            proxytype="napalm",
            driver="ios",
            password=SSH_PASSWORD,
            cli_platforms={"cisco_ios": {"second_login": True}},
        )

        greeter = Sshd()
        greeter.config["ForceCommand"] = greeter.install("greeter", GREETER)
        stack.enter_context(greeter)
        inventory["greeted"] = greeter.settings(proxytype="netmiko", device_type="autodetect")
        signs = {"detect": [{"finds": {"pluribus": r"\ASSH-2\.0-OpenSSH"}}]}
        inventory["named"] = inventory["greeted"] | {"cli_platforms": {"autodetect": signs}}

        host = Host(tmp_path_factory.mktemp("platforms"), config={}, inventory=inventory)
        stack.enter_context(host).wait_ready("junos")
        settled = ("ready", "backoff", "failed")
        wait_for(lambda: all(it["state"] in settled for it in host.status().values()), 120)

        def call(id, method, *args, **kwargs):
            job = json.dumps({"name": method, "args": args, "kwargs": kwargs})
            found = host.call(id, "netmiko.multi_call", job)[id]
            return found[0] if isinstance(found, list) else found

        yield SimpleNamespace(call=call, devices=devices, host=host)


def test_each_bundled_file_is_one_that_a_site_could_write(lab):
    assert lab.call("copies", "find_prompt") == "sw1#"


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named(lab, name):
    assert MISTAKES[name][1] in lab.call(name, "find_prompt")


def test_a_device_type_that_does_not_exist(lab):
    assert "there are no serial lines" in lab.call("cisco_ios_serial", "find_prompt")
    assert "'huawie': use huawei, huawei_olt, " in lab.call("huawie", "find_prompt")


def test_modes_are_walked(lab):
    assert lab.call("graph", "find_prompt") == "sw1>"
    lab.call("graph", "save_config")
    lab.call("graph", "send_config_set", "a line")
    walked = ["shell", "start", "admin", "store", "back", "a line"]
    assert lab.devices["graph"].typed() == [USER, PASSWORD, *walked]


def test_a_shell_comes_before_the_command_line(lab):
    assert lab.call("junos", "send_command", SHOW).strip() == SHOWN
    assert lab.devices["junos"].typed()[2:4] == ["cli", "set cli screen-width 511"]


def test_keys_are_pressed_around_the_credentials(lab):
    assert lab.call("keys", "find_prompt") == "sw1#"
    assert lab.devices["keys"].typed()[:6] == ["\x19", USER, PASSWORD, "c", "enable", SECRET]


def test_a_second_login_needs_a_platform_that_has_one(lab):
    assert lab.call("inner", "send_command", SHOW) == SHOWN
    assert "its platform has no second_login" in lab.call("unexpected", "find_prompt")


def test_a_driver_alone_cannot_have_the_password_typed_inside_ssh(lab):
    refusal = str(lab.host.call("unnamed", "net.cli", SHOW))
    assert "only if the device's settings have a device_type" in refusal


def test_a_login_that_cannot_end_says_why(lab):
    assert "wants the password changed" in lab.call("expired", "find_prompt")
    assert "answers do not lead to the command line" in lab.call("endless", "find_prompt")


@pytest.mark.parametrize(("name", "kept"), [("staged-login", PASSWORD), ("staged-enable", SECRET)])
def test_no_credential_follows_a_command_of_the_platforms_own(lab, name, kept):
    assert "no credential is typed after a command" in lab.call(name, "find_prompt")
    logs = [[text for _, text, _ in session.log] for session in lab.devices[name].sessions]
    assert "read x" in logs[0]
    assert not any(kept in log for log in logs)


def test_no_credential_follows_a_question_that_only_seems_to_wait(lab):
    def typed():
        return [text for it in lab.devices["answered"].sessions for _, text, _ in it.log]

    wait_for(
        lambda: "timed out" in lab.call("answered", "find_prompt") and "enable" in typed(), 120
    )
    assert SECRET not in typed()


def test_other_ways_to_gain_privilege(lab):
    assert lab.call("own-enable", "find_prompt") == "sw1#"
    assert lab.call("diagnostic", "find_prompt") == ">"
    assert lab.call("diagnostic", "enable").strip() == "firepower#"
    assert "configured through its manager" in lab.call("diagnostic", "send_config_set", "a line")


def test_setup_follows_what_the_device_says_and_logout_undoes_it(lab):
    device = lab.devices["fortinet"]
    assert lab.call("fortinet", "find_prompt") == "fw1 #"
    change = ["config global", "config system console", "set output standard", "end", "end"]
    session = device.sessions[-1]
    assert device.typed()[-5:] == change
    lab.call("fortinet", "disconnect")
    change[2] = "set output more"
    assert [text for _, text, _ in session.log][-6:] == [*change, "exit"]
    assert lab.call("untouched", "find_prompt") == "fw1 #"
    assert lab.devices["untouched"].typed() == [USER, PASSWORD, "a"]


def test_no_logout_is_typed_in_another_mode(lab):
    lab.call("fortinet", "send_command", "config global")
    session = lab.devices["fortinet"].sessions[-1]
    lab.call("fortinet", "disconnect")
    assert session.log[-1][1] == "config global"


def test_the_line_ending_and_the_encoding_can_be_set(lab):
    assert lab.call("carriage", "send_command", SHOW) == SHOWN
    assert {ending for *_, ending in lab.devices["carriage"].sessions[-1].log} == {"\r"}
    assert lab.call("chinese", "send_command", SHOW) == "中午"
    lab.call("chinese", "send_config_set", "description 上海", enter_config_mode=False)
    assert lab.devices["chinese"].typed()[-1] == "description 上海"


@pytest.mark.parametrize("name", ["repainted", "retyped", "caret", "verdict", "mute", "no-exit"])
def test_odd_terminals_give_bare_output(lab, name):
    assert [lab.call(name, "send_command", SHOW).strip() for _ in range(2)] == [SHOWN] * 2


def test_a_commit_takes_the_platforms_arguments(lab):
    def command(name, **arguments):
        found = lab.call(name, "commit", test=True, **arguments)
        return found["commands"][0] if isinstance(found, dict) else found

    assert command("panos", partial=True, vsys="vsys1") == "commit partial vsys1 excluded"
    assert "vsys needs partial" in command("panos", vsys="vsys1")
    assert "unexpected keyword argument 'confirm'" in command("panos", confirm=True)
    assert "check does not go with comment" in command("junos", check=True, comment="x")
    assert "comment must match" in command("vyos", comment="$(reboot)")
    assert "a comment cannot hold" in command("vyos", comment='a" b')


def test_a_failed_push_says_truly_what_became_of_the_candidate(lab):
    assert "The candidate was not discarded" in lab.call("panos", "send_config_set", BOGUS)
    assert "The candidate was discarded" in lab.call("vyos", "send_config_set", BOGUS)
    assert "exit discard" in lab.devices["vyos"].typed()


def test_autodetect_logs_in_again_as_what_it_has_found(lab):
    assert lab.call("detected", "send_command", SHOW) == SHOWN
    first, second = ([it[1] for it in session.log] for session in lab.devices["detected"].sessions)
    assert first[3:] == ["show version", "display version"]
    assert second[3:] == ["screen-length 0 temporary", SHOW]
    assert "no platform that can be detected" in lab.call("undetected", "find_prompt")


def test_autodetect_reads_the_greeting_and_the_servers_name(lab):
    assert lab.call("greeted", "save_config", test=True)["commands"] == ["save"]
    assert "pluribus has no command to save" in lab.call("named", "save_config")


def test_autodetect_finds_only_platforms_that_exist():
    assert {name for probe in BUNDLED["autodetect"]["detect"] for name in probe["finds"]} < {
        *BUNDLED
    }


def test_the_manual_says_what_each_platform_was_tested_on():
    table = PAGE.partition("## What each platform was tested on")[2].partition("\n## ")[0]
    cells = [row.split("|")[1] for row in table.splitlines() if row.startswith("| `")]
    listed = [name for cell in cells for name in re.findall(r"`(\w+)`", cell)]
    assert sorted(listed) == sorted(name for name in BUNDLED if not name.startswith("base_"))


def test_the_manual_describes_each_field():
    source = (ROOT / "plugins/lib/cli/src/platform.rs").read_text().partition("\nplatform! {")[2]
    fields = re.findall(r"pub(?:\(crate\))? (\w+):", source.partition("\n}")[0])
    cells = " ".join(row.split("|")[1] for row in PAGE.splitlines() if row.startswith("| `"))
    assert fields
    assert [field for field in fields if f"`{field}`" not in cells] == []
