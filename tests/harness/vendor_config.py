"""The config of a simulated IOS, NX-OS or EOS device, written from the vendors' command references.

It keeps the habits that make an undo dangerous: VLANs fold into one line, a plain trunk list
replaces the old one, `no` before any line of an account or a numbered list deletes all of it,
and a change of VRF drops an address. It rejects `bogus`, and never lets go of `sticky`.
"""

import copy
import re

INVALID = "% Invalid input detected at '^' marker."
SECTION = re.compile(
    r"interface |router |line |vlan \d+$|route-map |vrf (definition|context) "
    r"|ip access-list (?!resequence)|crypto pki certificate |policy-map |aaa group "
)
SUBSECTION = re.compile(r"address-family |neighbor \S+$")
GLOBAL = re.compile(
    r"hostname|ip route|ip prefix-list|ip name-server|ntp|snmp-server|username|access-list|banner"
    r"|feature|vlan|aaa|vtp|crypto|logging|ip access-list|sticky|boot system|ip domain"
)
# A new line takes the place of the one that starts the same.
SETTING = re.compile(
    r"hostname|description|name|mtu|speed|(ip )?vrf forwarding|ip address(?!.*secondary)|banner \w+"
    r"|username \S+|switchport mode|switchport access vlan|snmp-server location|transport input"
    r"|neighbor \S+ (remote-as|description)|remote-as|(bgp )?router-id|ip tcp adjust-mss"
)
TRUNK = "switchport trunk allowed vlan"
ALL_VLANS = frozenset(range(1, 4095))


def numbers(text):
    ranges = [part.partition("-") for part in text.split(",")]
    return {n for first, _, last in ranges for n in range(int(first), int(last or first) + 1)}


def runs(members):
    found = []
    for number in sorted(members):
        if found and found[-1][-1] == number - 1:
            found[-1].append(number)
        else:
            found.append([number])
    return ",".join(f"{r[0]}-{r[-1]}" if len(r) > 2 else ",".join(map(str, r)) for r in found)


class AccessList(dict):
    """Entries by their sequence numbers."""

    def type(self, line):
        number, _, rest = line.removeprefix("no ").partition(" ")
        entry = rest if number.isdigit() else line.removeprefix("no ")
        if line.startswith("no "):
            for known in [at for at in self if str(at) == number or self[at] == entry]:
                del self[known]
        elif number.isdigit() and int(number) in self:
            return "% Duplicate sequence number"
        elif entry not in self.values():
            self[int(number) if number.isdigit() else max(self, default=0) + 10] = entry
        return ""

    def entries(self):
        return [self[at] for at in sorted(self)]


class Config:
    """`tree` maps each line to the lines below it. `path` is the open sections."""

    def __init__(self, text="", shows_numbers=False):
        self.tree, self.path, self.shows_numbers = {}, [], shows_numbers
        self.load(text)

    def load(self, text):
        self.tree = {}
        for line in re.findall(r"(?ms)^banner \w+ (?:\^C|\x03).*?(?:\^C|\x03)|^[^\n]+", text):
            if not line.startswith(" "):
                self.path = []
            if not re.match(r" *!|end$|version ", line):
                assert not (said := self.type(line.strip().replace("\x03", "^C"))), (line, said)
        self.path = []

    def copy(self):
        return copy.deepcopy(self)

    def level(self):
        level = self.tree
        for section in self.path:
            level = level[section]
        return level

    def type(self, line):
        """What the device says."""
        line = re.sub("^default ", "no ", line)
        bare = line.removeprefix("no ")
        if "bogus" in line or line == "no sticky":
            return INVALID
        if SECTION.match(bare) or GLOBAL.match(bare):
            self.path = []
        elif SUBSECTION.match(bare):
            is_nested = bare.startswith("address-family") and self.path[-1].startswith("neighbor")
            self.path = self.path[: 2 if is_nested else 1]
        if isinstance(self.level(), AccessList):
            return self.level().type(line)
        for command in (self.vlans, self.trunk, self.lists):
            if (said := command(line)) is not None:
                return said
        return self.remove(bare) if line.startswith("no ") else self.add(line)

    def add(self, line):
        level, setting = self.level(), SETTING.match(line)
        if line not in level and "vrf forwarding" in line:
            self.remove("ip address")
        if setting and line not in level:
            self.remove(setting[0])
        level.setdefault(line, AccessList() if line.startswith("ip access-list") else {})
        if SECTION.match(line) or SUBSECTION.match(line):
            self.path.append(line)
        return ""

    def remove(self, words):
        level = self.level()
        if whole := re.match(r"username \S+|description|banner \w+", words):
            words = whole[0]
        doomed = [line for line in level if f"{line} ".startswith(f"{words} ")]
        if any("vrf forwarding" in line for line in doomed):
            doomed += [line for line in level if line.startswith("ip address")]
        if re.fullmatch(r"neighbor \S+", words):
            for family in [line for line in level if line.startswith("address-family")]:
                level[family] = {it: {} for it in level[family] if not it.startswith(f"{words} ")}
        for line in doomed:
            del level[line]
        if words == "switchport":
            level["no switchport"] = {}
        return ""

    def vlans(self, line):
        if found := re.fullmatch(r"(no )?vlan (\d+[,-][\d,-]+)", line):
            for number in numbers(found[2]):
                self.type(f"{found[1] or ''}vlan {number}")
            return ""

    def allowed(self, level):
        line = next((line for line in level if line.startswith(TRUNK)), None)
        return numbers(line.split()[-1]) if line else ALL_VLANS

    def trunk(self, line):
        if found := re.fullmatch(f"{TRUNK} (add |remove )?(\\S+)", line):
            old, named = self.allowed(self.level()), numbers(found[2])
            new = {"add ": old | named, "remove ": old - named, None: named}[found[1]]
            self.remove(TRUNK)
            self.level()[f"{TRUNK} {runs(new)}"] = {}
            return ""

    def lists(self, line):
        if found := re.fullmatch(r"ip access-list resequence (\S+) (\d+) (\d+)", line):
            name = next(top for top in self.tree if re.fullmatch(f"ip acc.* {found[1]}", top))
            entries = enumerate(self.tree[name].entries())
            start, step = int(found[2]), int(found[3])
            self.tree[name] = AccessList((start + step * at, entry) for at, entry in entries)
            return ""
        if found := re.fullmatch(r"(no )?access-list (\d+) ?(.*)", line):
            name = f"ip access-list standard {found[2]}"
            if found[1]:
                return self.remove(name)
            return self.tree.setdefault(name, AccessList()).type(found[3])

    def lines(self, level, depth):
        if isinstance(level, AccessList):
            numbered = [f"{at} {level[at]}" for at in sorted(level)]
            return [f" {it}" for it in (numbered if self.shows_numbers else level.entries())]
        found = []
        for line in sorted(level, key=lambda line: bool(level[line])) if depth else level:
            found += [" " * depth + line, *self.lines(level[line], depth + 1)]
        return found

    def text(self, vlans=True):
        found, bare = [], []
        for top, level in self.tree.items():
            if number := re.fullmatch(r"ip access-list standard (\d+)", top):
                found += [f"access-list {number[1]} {entry}" for entry in level.entries()]
            elif re.fullmatch(r"vlan \d+", top) and not (level and vlans):
                bare.append(int(top.split()[1]))
            else:
                found += [top, *self.lines(level, 1)]
        return "".join(f"{it}\n" for it in found + [f"vlan {runs(bare)}"] * bool(bare and vlans))

    def settings(self):
        """The config without regard to the order of lines, but for those of an access list."""

        def plain(level):
            if isinstance(level, AccessList):
                return dict(level) if self.shows_numbers else level.entries()
            return {line: plain(inside) for line, inside in level.items()}

        return plain(self.tree)
