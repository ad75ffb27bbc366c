"""Config changes with the vendors' drivers. The devices are simulators and scripts, written from
the vendors' documented commands: they check what is sent and when, not how hardware answers."""

import copy
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from harness.guests import bundled
from harness.host import Host, proxyhost
from harness.toy import Toy

INVALID = "% Invalid input detected at '^' marker."
START = {"hostname sw": [], "interface Ethernet1": ["description old"]}
GOOD = "interface Ethernet1\n description new\nexit\nntp server 192.0.2.1"
BAD = "ntp server 192.0.2.2\ninterface Ethernet1\n description half\n bogus\nntp server 192.0.2.3"


class Config:
    """Sections and lines. It rejects `bogus`, and never lets go of `sticky`."""

    def __init__(self):
        self.tree, self.section = copy.deepcopy(START), None

    def type(self, line):
        if "bogus" in line or line == "no sticky":
            return False
        if line.startswith("description ") and self.section:
            self.tree[self.section] = [line]
        elif line.startswith("no "):
            self.tree.pop(line[3:], None)
        else:
            self.tree.setdefault(line, [])
            self.section = line if line.startswith("interface ") else None
        return True

    def text(self):
        return "".join(
            f"{top}\n" + "".join(f" {it}\n" for it in rest) for top, rest in self.tree.items()
        )


class Switch:
    """Each line takes effect at once, over a terminal or NX-API."""

    def __init__(self):
        self.config, self.mode, self.saves = Config(), "", 0

    def show(self, line):
        if line == "show running-config":
            return f"!Time: {time.time()}\n{self.config.text()}"
        if line in ("write mem", "copy running-config startup-config"):
            self.saves += 1
            return ""
        return "" if line.startswith("terminal ") or line in ("", "show hostname") else None

    def terminal(self, line):
        if line in ("configure terminal", "end"):
            self.mode, said = "" if line == "end" else "(config)", ""
        else:
            said = ("" if self.config.type(line) else None) if self.mode else self.show(line)
        return (INVALID + "\n" if said is None else said) + f"sw{self.mode}#"

    def post(self, calls):
        replies = []
        for call in calls:
            line = call["params"]["cmd"]
            said = self.show(line)
            if said is None and (line.startswith("show ") or not self.config.type(line)):
                return [*replies, {"id": call["id"], "error": {"data": {"msg": INVALID}}}]
            replies.append({"id": call["id"], "result": {"msg": said} if said else None})
        return replies


class Eos:
    """Config changes only in sessions."""

    def __init__(self):
        self.config, self.sessions, self.timers, self.saves = Config(), {}, {}, 0

    def post(self, call):
        self.session, results = None, []
        for line in call["params"]["cmds"]:
            results.append(self.run(line))
            if results[-1] is None:
                data = [{"errors": [INVALID]}]
                return {"jsonrpc": "2.0", "error": {"message": f"'{line}' failed", "data": data}}
        return {"jsonrpc": "2.0", "result": results}

    def run(self, line):
        match line.split():
            case ["enable"] | ["show", "hostname"] | ["end"]:
                self.session = None
            case ["configure", "session", name, *action]:
                if name not in self.timers:
                    self.sessions.setdefault(name, copy.deepcopy(self.config))
                self.session = name
                return self.run(action[0]) if action else {}
            case ["abort"]:
                del self.sessions[self.session]
            case ["commit"] if self.session in self.timers:
                del self.timers[self.session]
            case ["commit", *timer]:
                self.config = self.sessions.pop(self.session)
                self.timers |= {self.session: timer[1]} if timer else {}
            case ["show", "configuration", "sessions"]:
                states = dict.fromkeys(self.sessions, "pending")
                states |= dict.fromkeys(self.timers, "pendingCommitTimer")
                return {"sessions": {name: {"state": state} for name, state in states.items()}}
            case ["show", "session-config", "named", name, "diffs"]:
                old, new = (it.text().splitlines() for it in (self.config, self.sessions[name]))
                return {"output": "".join(f"+{it}\n" for it in new if it not in old)}
            case ["copy", "running-config", "flash:rollback-0"]:
                self.checkpoint = copy.deepcopy(self.config)
            case ["configure", "replace", "flash:rollback-0"]:
                self.config = self.checkpoint
            case ["write", "memory"]:
                self.saves += 1
            case _ if not self.session or not self.sessions[self.session].type(line):
                return None
        return {}


class Api(BaseHTTPRequestHandler):
    def do_POST(self):
        device = self.server.devices[self.path]
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(device.post(request)).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    devices = {"ios": Switch(), "nxos_ssh": Switch(), "nxos": Switch(), "eos": Eos()}
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Api) as api,
        Toy(devices["ios"].terminal, "sw#") as ios,
        Toy(devices["nxos_ssh"].terminal, "sw#") as nxos,
    ):
        api.devices = {"/ins": devices["nxos"], "/command-api": devices["eos"]}
        threading.Thread(target=api.serve_forever, args=[0.05], daemon=True).start()
        inventory = {}
        for driver, server in {"ios": ios, "nxos_ssh": nxos, "nxos": api, "eos": api}.items():
            transport = "http" if server is api else "telnet"
            inventory[driver] = {"proxytype": "napalm", "driver": driver, "host": "127.0.0.1"} | {
                "optional_args": {"port": server.server_address[1], "transport": transport}
            }
        with Host(tmp_path_factory.mktemp("vendors"), inventory=inventory) as host:
            yield host.wait_ready(timeout=300), devices
        api.shutdown()


def caller(lab, driver):
    host, devices = lab

    def call(fun, *args, **kwargs):
        words = [f"{key}={json.dumps(value)}" for key, value in kwargs.items()]
        return host.call(driver, fun, *args, *words)[driver]

    devices[driver].config, devices[driver].saves = Config(), 0
    return call, devices[driver]


@pytest.mark.parametrize("driver", ["ios", "nxos_ssh", "nxos", "eos"])
def test_s15_s16_s18_s19_dry_run_rejection_repeat_and_rollback(lab, driver):
    call, device = caller(lab, driver)
    preview = call("net.load_config", text=GOOD, test=True)
    assert "+ description new\n+ntp server 192.0.2.1" in preview["diff"]
    failed = call("net.load_config", text=BAD)
    assert failed["result"] is False and "'bogus'" in failed["comment"]
    assert INVALID in failed["comment"] and (device.config.tree, device.saves) == (START, 0)
    assert call("net.load_config", text=GOOD)["diff"] == preview["diff"]
    changed = START | {"interface Ethernet1": ["description new"], "ntp server 192.0.2.1": []}
    assert call("net.load_config", text=GOOD)["comment"] == "Already configured."
    assert (device.config.tree, device.saves) == (changed, 1)
    assert call("net.rollback")["result"] is True and device.config.tree == START
    assert not getattr(device, "sessions", None)


def test_an_undo_that_fails_says_what_is_left(lab):
    call, _ = caller(lab, "ios")
    failed = call("net.load_config", text="sticky\nntp server 192.0.2.2\nbogus")
    assert failed["comment"].endswith("could not be fully restored. Still to do:\n-sticky")


def test_nothing_is_saved_while_a_commit_may_revert(lab):
    call, device = caller(lab, "ios")
    id = call("net.load_config", text=GOOD, revert_in="1h")["commit_id"]
    assert "once no commit waits" in call("net.load_config", text="ntp server 192.0.2.9")["comment"]
    assert device.saves == 0
    assert call("net.confirm_commit", id)["result"] is True and device.saves == 1


def test_a_delayed_commit_with_nothing_to_do_is_not_kept_for_the_next_one(lab):
    call, device = caller(lab, "ios")
    assert call("net.load_config", text="hostname sw", commit_in="1h")["already_configured"]
    del device.config.tree["hostname sw"]
    assert call("net.load_config", text="ntp server 192.0.2.9")["diff"] == "+ntp server 192.0.2.9"


def test_s20_eos_reverts_by_its_own_timer_and_saves_only_once_confirmed(lab):
    call, device = caller(lab, "eos")
    id = call("net.load_config", text=GOOD, revert_in="1h30m")["commit_id"]
    assert (device.timers, device.saves) == ({f"proxyhost_{id}": "01:30:00"}, 0)
    second = call("net.load_config", text="ntp server 192.0.2.9")
    assert "an earlier commit is waiting" in second["comment"] and device.checkpoint.tree == START
    assert call("net.confirm_commit", "1") == {
        "result": False,
        "comment": "Unable to find commit #1.",
    }
    (state,) = call("state.single", "netconfig.commit_confirmed", name=id).values()
    assert (state["result"], state["comment"]) == (True, f"Commit #{id} confirmed.")
    assert (device.timers, device.saves) == ({}, 1)


def rpc(request, answer="<ok/>"):
    return {"netconf": request, "reply": f"<rpc-reply>{answer}</rpc-reply>"}


def test_junos_by_script(tmp_path):
    text, diff = 'set system location building "A & B"', "[edit system]\n+  location;"
    lock = "<lock><target><candidate/></target></lock>"
    leave = [rpc("<discard-changes/>"), rpc("<unlock><target><candidate/></target></unlock>")]
    load = (
        '<load-configuration action="set" format="text"><configuration-set>set system location '
        "building &quot;A &amp; B&quot;</configuration-set></load-configuration>"
    )
    compare = '<get-configuration compare="rollback" rollback="0" format="text"/>'
    loaded = [rpc(lock), rpc(load)]
    loaded += [rpc(compare, f"<configuration-output>{diff}</configuration-output>")]
    history = "<get-commit-information/>"
    waiting = rpc(
        history,
        '<commit-history><date-time seconds="1000"/><log>proxyhost commit 7</log>'
        "<comment>commit confirmed, rollback in 60mins</comment></commit-history>",
    )

    router_clock = rpc(
        "<get-system-uptime-information/>",
        '<current-time><date-time seconds="1060"/></current-time>',
    )

    def last(log):
        return rpc(history, f"<commit-history><log>{log}</log></commit-history>")

    def error(message):
        return f"<rpc-error><error-message>{message}</error-message></rpc-error>"

    def commit(options):
        return rpc(f"<commit-configuration>{options}</commit-configuration>")

    def push(device, comment, diff="", more=(), **kwargs):
        returns = {"result": bool(diff), "comment": comment, "already_configured": False}
        return {
            "call": "net.load_config",
            "kwargs": {"text": text, "__pub_jid": "7"} | kwargs,
            "device": [{"salt": "deferred.list", "returns": {}}, *device],
            "returns": returns | {"diff": diff, "loaded_config": ""} | dict(more),
        }

    confirmed = "<confirmed/><confirm-timeout>2</confirm-timeout><log>proxyhost commit 7</log>"
    clock = {"salt": "deferred.time", "kwargs": {"seconds": 120.0}, "returns": {"local": "T"}}
    steps = [
        push([*loaded, *leave], "Configuration discarded.", diff, test=True),
        # Someone else's edits are in the candidate, so nothing may be discarded.
        push([rpc(lock, error("database modified"))], "cannot lock candidate: database modified"),
        push([rpc(lock), rpc(load, error("syntax error")), leave[0], *leave], "syntax error"),
        push(
            [*loaded, rpc(history), commit(confirmed), *leave, clock],
            "The commit ID is: 7.\nThis commit will be reverted at: T, unless confirmed.\n"
            "To confirm the commit and avoid reverting, you can execute:\n\n"
            "salt mx1 net.confirm_commit 7",
            diff,
            {"commit_id": "7"},
            revert_in="90s",
        ),
        push(
            [*loaded, waiting, router_clock, *leave],
            "Nothing was changed: the last commit (proxyhost commit 7) is waiting to be confirmed,"
            " and any other commit would confirm it",
        ),
        {
            "call": "net.confirm_commit",
            "args": ["7"],
            "device": [rpc(lock), waiting, commit("<log>proxyhost commit 7 confirmed</log>")]
            + leave,
            "returns": {"result": True, "comment": "Commit #7 confirmed."},
        },
        {
            "call": "net.rollback",
            "device": [rpc(lock), last("proxyhost commit 7 confirmed")]
            + [
                rpc('<load-configuration rollback="2"/>'),
                commit("<log>proxyhost rollback</log>"),
                *leave,
            ],
            "returns": {"result": True, "comment": "", "out": None},
        },
        {
            "call": "net.rollback",
            "device": [rpc(lock), last("by hand"), *leave],
            "returns": {"result": False, "out": {}, "traceback": ""}
            | {"comment": "The router's last commit is not one of net.load_config's"},
        },
        {
            "call": "napalm.junos_rpc",
            "args": ["get_interface_information"],
            "kwargs": {"terse": True, "interface_name": "a<b"},
            "device": [
                rpc(
                    '<get-interface-information format="xml"><terse></terse>'
                    "<interface-name>a&lt;b</interface-name></get-interface-information>",
                    '<ports style="terse"><name>a</name><name>b</name></ports>',
                )
            ],
            "returns": {"result": True, "comment": "", "out": {"ports": {"name": ["a", "b"]}}},
        },
    ]
    script = {"id": "mx1", "proxy": {"driver": "junos"}, "steps": steps}
    script["shutdown"] = {"device": [rpc("<close-session/>")]}
    (tmp_path / "junos.yaml").write_text(yaml.safe_dump(script, sort_keys=False))
    done = proxyhost("plugin", "test", tmp_path / "junos.yaml", "--plugin", bundled("napalm"))
    assert done.returncode == 0, done.stdout + done.stderr
