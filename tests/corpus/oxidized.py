"""Replays the sessions that Oxidized has recorded through `netmiko.send_command`, and its prompts.

    python tests/corpus/oxidized.py FOLDER [MODEL...]

FOLDER is a checkout of ytti/oxidized. A session passes if the output of each of its commands has no
pager, escape code, echo or prompt left in it, and has lost no text. It fails if more than three
sessions do not pass, or if a prompt is not recognised.
"""

import contextlib
import json
import re
import socket
import socketserver
import sys
import tempfile
import threading
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.device_types.telnet import PROBE
from harness.host import Host

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
ALLOWED_MISSES = 3
# Oxidized's models, and netmiko's names for them. netmiko has none for the others.
PLATFORMS = {
    "aos7": "alcatel_aos",
    "aoscx": "aruba_aoscx",
    "aosw": "aruba_os",
    "apcaos": "apc_aos",
    "arubainstant": "aruba_os",
    "asa": "cisco_asa",
    "cumulus": "cumulus_linux",
    "efos": "broadcom_icos",
    "eos": "arista_eos",
    "fastiron": "ruckus_fastiron",
    "firelinuxos": "cisco_ftd",
    "firewareos": "watchguard_fireware",
    "fortigate": "fortinet",
    "fortios": "fortinet",
    "fsos": "fiberstore_fsosv2",
    "garderos": "garderos_grs",
    "h3c": "h3c_comware",
    "ios": "cisco_ios",
    "ironware": "ruckus_fastiron",
    "junos": "juniper_junos",
    "linuxgeneric": "linux",
    "mlnxos": "mellanox_mlnxos",
    "mtrlrfs": "extreme_wing",
    "netgear": "netgear_prosafe",
    "nxos": "cisco_nxos",
    "perle": "perle_iolan",
    "quantaos": "quanta_mesh",
    "routeros": "mikrotik_routeros",
    "saos10": "ciena_saos10",
    "tplink": "tplink_jetstream",
    "vyos": "vyos",
}
# Oxidized runs these without a terminal, so the player supplies the echo and this prompt.
WITHOUT_TERMINAL = {"junos": "lab@srx> ", "routeros": "[lab@MikroTik] > "}
# What a recording has for leaving, or for gaining privilege, which the login does here.
NOT_COMMANDS = re.compile(r"(?:exit|quit|logout|n|enable|sudo su -|armud|)\r?\n")
ERASE_LINE = "\x15\n"
ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[=>])")
PAGER = re.compile(r"--More-- ?|lines \d+-\d+(?:/\d+ \(END\))? ")


def undump(text):
    """Undoes Ruby's `dump`. Each character of the result is a byte."""
    letters = {"e": "\x1b", "r": "\r", "n": "\n", "t": "\t", "b": "\b", "a": "\a", "f": "\f"}

    def character(found):
        code = found[1]
        if code[0] == "u":
            return chr(int(code[1:].strip("{}"), 16)).encode().decode("latin-1")
        return chr(int(code[1:], 16)) if code[0] == "x" else letters.get(code, code)

    raw = (text or "").encode().decode("latin-1")
    return re.sub(r"\\(x\w\w|u\{\w+\}|u\w{4}|.)", character, raw)


def last_line(text):
    return ESCAPE.sub("", text).rpartition("\n")[2].rpartition("\r")[2]


class Recording:
    """`pages` has the pages of each command's answer, in the order of `commands`."""

    def __init__(self, model, greeting, exchanges):
        self.greeting, self.commands, self.pages = greeting, [], []
        self.is_made_up = model in WITHOUT_TERMINAL
        if self.is_made_up:
            self.greeting = WITHOUT_TERMINAL[model]
        # Where `enable` leads, if the recording shows that.
        self.privileged = None
        for keys, reply in exchanges:
            if keys == " " and PAGER.fullmatch(last_line(self.pages[-1][-1])):
                self.pages[-1].append(reply)
            elif keys == " ":
                # Oxidized pressed the key early. The device was not waiting for it.
                self.pages[-1][-1] += reply
            elif keys == ERASE_LINE:
                self.pages[-1].append(reply)
            elif not NOT_COMMANDS.match(keys) and keys.endswith("\n"):
                self.commands.append(keys.strip())
                self.pages.append([self._whole(keys.strip(), reply)])
            elif last_line(reply).rstrip().endswith("#"):
                self.privileged = self.privileged or last_line(reply)

    def _whole(self, command, reply):
        if self.is_made_up:
            return f"{command}\n{reply}\n{self.greeting}"
        # One reply has been edited down to its prompt.
        return reply if "\n" in reply else f"{command}\n{reply}"

    @classmethod
    def read(cls, file):
        data = yaml.load(file.read_text(), LOADER)
        listed = data["commands"] if isinstance(data["commands"], list) else [data["commands"]]
        exchanges = [(keys, undump(reply)) for entry in listed for keys, reply in entry.items()]
        return cls(file.name.partition("#")[0], undump(data["init_prompt"]), exchanges)


class Player(socketserver.ThreadingTCPServer):
    """It gives the answers that are `due`. While there are none, it accepts any line."""

    daemon_threads = True

    def __init__(self, recording):
        super().__init__(("127.0.0.1", 0), self._serve)
        self.recording, self.due = recording, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def _serve(self, peer, *_):
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        recording, pages = self.recording, []
        prompt = last_line(recording.greeting)
        with contextlib.suppress(OSError):
            peer.sendall(recording.greeting.encode("latin-1"))
            while data := peer.recv(4096):
                if not (keys := data.replace(PROBE, b"").decode("latin-1")):
                    continue
                is_command = keys != " " and not keys.startswith(ERASE_LINE[0])
                if is_command and self.due:
                    pages = list(self.due.pop(0))
                elif is_command:
                    if keys.strip() == "enable":
                        prompt = recording.privileged or prompt.replace(">", "#")
                    pages = [f"{keys.strip()}\n{prompt}"]
                peer.sendall(pages.pop(0).encode("latin-1") if pages else b"")


def letters(text):
    """A text without its layout, which is a terminal's to decide."""
    return re.sub(r"[\s\x00-\x1f]", "", text)


def expected(command, pages):
    """What a reader of the raw pages takes for the output. Only what is plainly no output goes."""
    text = ESCAPE.sub("", "".join(pages)).encode("latin-1").decode(errors="replace")
    text = PAGER.sub("", text).rpartition("\n")[0]
    echo, _, rest = text.partition("\n")
    # An echo may be wrapped, and a rejected command may come back behind the prompt.
    output = rest if letters(echo).startswith(letters(command)[:20]) else text
    return letters(re.sub(rf"(?m)^> {re.escape(command)}\a", "", output))


def fault(command, pages, output):
    if not isinstance(output, str):
        return f"failed: {output}"
    if re.search(r"[\x00-\x08\x0b-\x1f]", output):
        return "has a control character"
    found, due = letters(output), expected(command, pages)
    if found == due:
        return None
    at = next((n for n, (a, b) in enumerate(zip(found, due, strict=False)) if a != b), None)
    at = min(len(found), len(due)) if at is None else at
    return f"has {found[max(at - 20, 0) : at + 40]!r} for {due[max(at - 20, 0) : at + 40]!r}"


def send(host, name, player, exchanges):
    player.due = [pages for _, pages in exchanges]
    calls = [{"name": "send_command", "args": [command]} for command, _ in exchanges]
    return host.call(name, "netmiko.multi_call", *map(json.dumps, calls))[name]


def replay(host, name, player):
    """The faults of a session."""
    exchanges = list(zip(player.recording.commands, player.recording.pages, strict=True))
    outputs = send(host, name, player, exchanges)
    if not isinstance(outputs, list):
        return [outputs]
    found = [(it[0], fault(*it, output)) for it, output in zip(exchanges, outputs, strict=True)]
    return [f"{command}: {problem}" for command, problem in found if problem]


def prompts(folder):
    """Each prompt that Oxidized's models must accept, as a session with one command."""
    for file in sorted(folder.glob("*#prompt.yaml")):
        model, data = file.name.partition("#")[0], yaml.load(file.read_text(), LOADER)
        listed = [*data.get("pass", []), *data.get("pass_with_expect", [])]
        for number, prompt in enumerate(listed):
            exchanges = [("show clock\n", f"show clock\nnoon\n{prompt}")]
            yield f"{model}-prompt-{number}", model, Recording(model, f"\n{prompt}", exchanges)


def sessions(folder):
    for file in sorted(folder.glob("*simulation.yaml")):
        name = re.sub(r"[^\w.-]", "-", file.name.rpartition("#")[0])
        yield name, file.name.partition("#")[0], Recording.read(file)


def score(what, cases, wanted):
    """Prints the count of those that pass, and gives the count of those that do not."""
    cases = [case for case in cases if not wanted or case[1] in wanted]
    players, devices = {}, {}
    for name, model, recording in cases:
        if model in PLATFORMS:
            players[name] = Player(recording)
            host, port = players[name].server_address
            devices[name] = {"proxytype": "netmiko", "device_type": f"{PLATFORMS[model]}_telnet"}
            devices[name] |= {"host": host, "port": port, "allow_auto_change": False}
    if not devices:
        return 0
    with (
        tempfile.TemporaryDirectory() as scratch,
        Host(scratch, config={}, inventory=devices) as host,
    ):
        host.wait_ready(next(iter(devices)), timeout=600)
        # Each has logged in once it has answered.
        host.call("*", "netmiko.call", "find_prompt", timeout=600)
        faults = {name: replay(host, name, player) for name, player in players.items()}
    misses = [name for name, found in faults.items() if found]
    for name in misses:
        print(f"differs: {name}: {'; '.join(faults[name])[:600]}")
    lacking = sorted({model for _, model, _ in cases if model not in PLATFORMS})
    print(f"{what}: {len(players) - len(misses)} of {len(players)}", end="; ")
    print(f"{len(cases) - len(players)} more are of platforms that netmiko lacks: {lacking}")
    return len(misses)


def main(checkout, *wanted):
    folder = Path(checkout) / "spec/model/data"
    assert any(folder.glob("*simulation.yaml")), f"{folder} has no recordings"
    missed_sessions = score("sessions", sessions(folder), wanted)
    missed_prompts = score("prompts", prompts(folder), wanted)
    return int(missed_sessions > ALLOWED_MISSES or missed_prompts > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
