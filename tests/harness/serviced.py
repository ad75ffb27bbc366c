"""Simulated EOS and Junos with NTP, accounts, SNMP and probes, which NAPALM itself can manage too.

They are written from the vendors' command references, and are no recordings.
"""

import contextlib
import hashlib
import re
import shlex
from xml.etree import ElementTree

from . import scripted, vendors
from .vendor_config import INVALID, Config


def hashed(password):
    return f"$6$salt${hashlib.sha256(password.encode()).hexdigest()[:12]}"


class EosConfig(Config):
    """An account's settings add up to one line, and its keys have lines of their own."""

    ACCOUNT = re.compile(r"( privilege \d+)?( role \S+)?( nopassword| secret .*)?")

    def type(self, line):
        if line.startswith("community "):
            return INVALID
        if found := re.fullmatch(
            r"(no )?(snmp-server (?:contact|chassis-id|location|community \S+)).*", line
        ):
            return self.put(re.escape(found[2]), None if found[1] else line)
        if found := re.fullmatch(r"(no )?(username \S+) ssh-?key( secondary)?(.*)", line):
            head = f"{found[2]} ssh-key{found[3] or ''}"
            return self.put(f"{head}(?! secondary)", None if found[1] else head + found[4])
        if found := re.fullmatch(r"(no )?(username \S+)( .*)", line):
            return self.account(found[2], " privilege 1" if found[1] else found[3])
        return super().type(line)

    def put(self, start, line):
        """Has this line, or none, in place of the one that starts so."""
        self.path = []
        old = next((top for top in self.tree if re.match(f"{start}( |$)", top)), None)
        tops = [line if top == old else top for top in self.tree] + [line] * (old is None)
        self.tree = {top: self.tree.get(top, {}) for top in tops if top}
        return ""

    def account(self, head, settings):
        start = f"{head}(?! ssh-key)"
        old = next((top[len(head) :] for top in self.tree if re.match(f"{start} ", top)), "")
        plain = r"secret (?:0 )?(?!\*|5 |sha512 )(\S+)"
        new = self.ACCOUNT.fullmatch(
            re.sub(plain, lambda it: f"secret sha512 {hashed(it[1])}", settings)
        )
        if not new:
            return INVALID
        pairs = zip(new.groups(""), self.ACCOUNT.fullmatch(old).groups(""), strict=True)
        return self.put(
            start, head + "".join(it or kept for it, kept in pairs).replace(" privilege 1 ", " ")
        )


_PORT = {"lineProtocolStatus": "up", "description": "spine", "mtu": 1500, "bandwidth": 10**9}
_SENSOR = {
    "name": "Cpu",
    "currentTemperature": 41.5,
    "overheatThreshold": 75,
    "criticalThreshold": 85,
}
_ROUTE = {
    "routeType": "static",
    "preference": 1,
    "vias": [{"nexthopAddr": "192.0.2.2", "interface": "Ethernet1"}],
}
# By the start of the command. A text is the command's output.
_EOS_REPLIES = {
    "show version": {"version": "4.32.1F", "internalVersion": "4.32.1F-1", "modelName": "vEOS"}
    | {"serialNumber": "AB123", "bootupTimestamp": 1000.0},
    "show hostname": {"hostname": "sw", "fqdn": "sw.example.net"},
    "show clock": "Mon Jan  4 12:00:00 2027\nTimezone: UTC\n",
    "show interfaces transceiver": {
        "interfaces": {"Ethernet1": {"rxPower": -2.5, "txPower": -1.5, "txBias": 6.25}}
    },
    "show interfaces": {
        "interfaces": {"Ethernet1": _PORT | {"physicalAddress": "02:00:00:00:00:aa"}}
    },
    "show arp": {
        "vrfs": {
            "default": {
                "ipV4Neighbors": [
                    {
                        "interface": "Ethernet1",
                        "hwAddress": "0200.0000.0002",
                        "address": "192.0.2.2",
                        "age": 7,
                    }
                ]
            }
        }
    },
    "show system environment cooling": {"fanTraySlots": [{"label": "1", "status": "ok"}]},
    "show system environment temperature": {
        "cardSlots": [],
        "powerSupplySlots": [],
        "tempSensors": [_SENSOR],
    },
    "show processes top once": "top - 12:00:00 up 3 days\nTasks: 300 total\n"
    "%Cpu(s):  4.2 us,  0.9 sy,  0.0 ni, 94.6 id,  0.3 wa\n"
    "MiB Mem :   4000.0 total,    500.0 free,   1500.5 used,   1999.5 buff/cache\n",
    "show ntp associations": "  remote  refid  st t when poll reach  delay  offset  jitter\n"
    "======================================================================\n"
    "*192.0.2.1       .GPS.    1 u   26   64  377    1.500   -0.250   0.125\n"
    " 192.0.2.2       .INIT.  16 u    - 1024    0    0.000    0.000   0.000\n",
    "show vrf": {"vrfs": {"default": {"routeDistinguisher": "", "interfaces": ["Ethernet1"]}}},
    "show ip interface": {"interfaces": {}},
    "show ipv6 interface": {"interfaces": {}},
    "show ip route vrf default": {"vrfs": {"default": {"routes": {"198.51.100.0/24": _ROUTE}}}},
    "ping 192.0.2.2": "PING 192.0.2.2 (192.0.2.2) 72(100) bytes of data.\n"
    "80 bytes from 192.0.2.2: icmp_seq=1 ttl=64 time=1.50 ms\n\n--- 192.0.2.2 ping statistics ---\n"
    "1 packets transmitted, 1 received, 0% packet loss, time 0ms\n"
    "rtt min/avg/max/mdev = 1.500/1.500/1.500/0.000 ms\n",
    "bash timeout": "traceroute to 192.0.2.2 (192.0.2.2), 3 hops max, 60 byte packets\n"
    " 1  r2 (192.0.2.2)  0.500 ms  0.625 ms  0.750 ms\n",
}


class Eos(vendors.Eos):
    """`params` is that of the last request."""

    def reset(self, text, **options):
        super().reset("", **options)
        self.config = EosConfig(text)
        self.startup = self.config.text()
        return self

    def post(self, call):
        self.params = call["params"]
        reply = super().post(call)
        if "error" in reply:
            reply["error"]["code"] = 1002
        return reply

    def tops(self, start):
        return [top for top in self.config.tree if top.startswith(start)]

    def accounts(self):
        found = {}
        for _, name, *words in map(str.split, self.tops("username ")):
            account = found.setdefault(name, {"username": name, "privLevel": 1})
            if words[0] == "ssh-key":
                account.setdefault("sshAuthorizedKey", " ".join(words[1:]))
            elif words[0] == "privilege":
                account["privLevel"] = int(words[1])
            if "secret" in words:
                account["secret"] = words[-1]
        return found

    def show(self, line):
        match line.split():
            case ["show", "running-config", "|", "section", *words]:
                tree = self.config.tree
                return "".join(
                    f"{it}\n"
                    for it in self.config.lines(
                        {top: tree[top] for top in self.tops(" ".join(words))}, 0
                    )
                ).replace("\n ", "\n   ")
            case ["show", "startup-config"]:
                return f"{self.startup}end\n"
            case ["show", "users", "accounts"]:
                return {"users": self.accounts()}
            case ["show", "snmp", "v2-mib", what]:
                key, command = ("chassisId", "chassis-id") if what == "chassis" else (what, what)
                return {
                    key: "".join(
                        top.split(" ", 2)[2] for top in self.tops(f"snmp-server {command}")
                    )
                }
        return next((it for start, it in _EOS_REPLIES.items() if line.startswith(start)), None)

    def run(self, line):
        if (shown := self.show(line)) is not None:
            self.commands.append(line)
            return {"output": shown} if isinstance(shown, str) else shown
        match line.split():
            case []:
                return {}
            case ["copy", "startup-config", name]:
                self.files[name] = self.startup
                return {}
            case ["write", "memory"]:
                self.startup = self.config.text()
        result = super().run(line)
        if line.endswith(" diffs") and result["output"]:
            result["output"] = (
                f"--- system:/running-config\n+++ session:/config\n{result['output']}"
            )
        return result


@contextlib.contextmanager
def eos(config):
    """A device with this config, and its settings."""
    device = Eos(config)
    with vendors.serving_apis({"/command-api": device}) as api:
        settings = {"proxytype": "napalm", "driver": "eos", "host": "127.0.0.1"}
        settings |= {"username": "lab", "password": "unused-8Hq"}
        yield (
            device,
            settings | {"optional_args": {"transport": "http", "port": api.server_address[1]}},
        )


_CONTAINERS = {
    "system",
    "ntp",
    "login",
    "authentication",
    "root-authentication",
    "snmp",
    "services",
    "rpm",
    "target",
}
_LISTS = {"server", "peer", "user", "community", "probe", "test", "ssh-rsa", "ssh-ed25519"}
_PROBE_RESULTS = (
    "<probe-results><probe-test-results><owner>uplinks</owner><test-name>isp1</test-name>"
    "<target-address>192.0.2.2</target-address><probe-type>icmp-ping</probe-type><test-size>5</test-size>"
    "<probe-single-results><rtt>1500</rtt><round-trip-jitter>250</round-trip-jitter></probe-single-results>"
    + "".join(
        f"<{period}><probe-test-generic-results><loss-percentage>0.0</loss-percentage><probe-test-rtt>"
        "<probe-summary-results><min-delay>1000</min-delay><max-delay>2000</max-delay><avg-delay>1500</avg-delay>"
        f"</probe-summary-results></probe-test-rtt></probe-test-generic-results></{period}>"
        for period in (
            "probe-test-current-results",
            "probe-last-test-results",
            "probe-test-global-results",
        )
    )
    + "</probe-test-results></probe-results>"
)


def _commands(text):
    """The `set` and `delete` commands, as lists of words, for a config in either of its forms."""
    if text.split()[:1] in (["set"], ["delete"]):
        return [shlex.split(line) for line in text.splitlines()]
    found, path, words = [], [], []
    for token in re.findall(r'"[^"]*"|[{};]|[^\s{};]+', text):
        if token == "{":
            path.append(words)
        elif token == "}":
            path.pop()
        elif token == ";":
            whole = [word for part in [*path, words] for word in part]
            verb = "delete" if "delete:" in whole else "set"
            found.append([verb, *(word for word in whole if word != "delete:")])
        words = [] if token in "{};" else [*words, token.strip('"')]
    return found


def _xml(lines):
    root = ElementTree.Element("configuration")
    for line in lines:
        level, words = root, shlex.split(line)[1:]
        while words:
            tag = words.pop(0)
            name = words.pop(0) if tag in _LISTS else None
            same = [it for it in level.findall(tag) if name in (None, it.findtext("name"))]
            level = (
                same[0]
                if same
                else ElementTree.SubElement(level, "system-name" if tag == "name" else tag)
            )
            if name and not same:
                ElementTree.SubElement(level, "name").text = name
            elif tag not in _LISTS | _CONTAINERS:
                level.text = words.pop(0)
    return ElementTree.tostring(root, encoding="unicode")


class Junos(scripted.Junos):
    """Its config is sorted `set` commands. Getters also see `inherited`, as from a group."""

    def load(self, text):
        self.reset()
        self.commits = [sorted(map(shlex.join, _commands(text)))]
        self.candidate = self.running
        return self

    def reset(self):
        super().reset()
        self.inherited = []

    def _load(self, rpc):
        lines = [shlex.split(line)[1:] for line in self.candidate]
        for verb, *words in _commands("".join(rpc.itertext()).strip()):
            if words[-2].startswith("plain-text-password"):
                words[-2:] = ["encrypted-password", hashed(words[-1])]
            gone = words if verb == "delete" or words[-2] in _LISTS else words[:-1]
            lines = [line for line in lines if line[: len(gone)] != gone] + [words] * (
                verb == "set"
            )
        self.candidate = sorted(shlex.join(["set", *words]) for words in lines)
        return "<load-configuration-results><ok/></load-configuration-results>"

    def _answer(self, rpc, session):
        if rpc.tag == "get-probe-results":
            return _PROBE_RESULTS
        if rpc.tag != "get-configuration":
            return super()._answer(rpc, session)
        if rpc.get("compare"):
            diff = super()._answer(rpc, session)
            return f"<configuration-information>{diff}</configuration-information>"
        return _xml(self.running + self.inherited)


@contextlib.contextmanager
def junos(config):
    """A router with this config, and its settings."""
    with Junos() as router:
        settings = router.sshd.settings(proxytype="napalm", driver="junos")
        yield router.load(config), settings | {"optional_args": {"port": settings.pop("port")}}
