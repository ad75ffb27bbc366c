"""Random FRR configs and edits, from the grammar of its manual.

Names and values come from small pools, so that new lines often meet old ones. FRR may refuse a
line, so a test has to ask the router what a text does.

Left out are the settings that reset every session (the router's id, its cluster, a confederation,
graceful restart), and those that reset the session in the group CORE, which has to stay up.
"""

import re

from .frr_lab import ADDRESSES, SPARE_INTERFACES
from .frr_text import NAMED, SECTION, negation

BGP = "router bgp 65001"
IPV4, IPV6 = "address-family ipv4 unicast", "address-family ipv6 unicast"
STANDING = (ADDRESSES["r2"], "CORE")

# In a form, `<name>` is one of these, `(a|b)` is a choice, and `[a]` may be left out.
POOLS = {
    "action": "(permit|permit|deny)",
    "seq": "(5|7|10|15|20|100)",
    "net4": "(10.0.0.0/8|10.1.0.0/16|10.1.2.0/24|10.2.0.0/16|172.16.0.0/12|0.0.0.0/0|10.3.0.1/16)",
    "net6": "(2001:db8::/32|2001:db8:1::/48|2001:DB8:2:0::/48|fd00::/8|::/0)",
    "hop4": "(192.0.2.2|198.51.100.77|10.200.1.9)",
    "hop6": "(2001:db8:ffff::1|2001:db8:ffff::2)",
    "list4": "(IN|OUT|IN-2)",
    "list6": "(IN|SIX)",
    "acl": "(MGMT|10)",
    "map": "(IMPORT|EXPORT|IMPORT-2)",
    "paths": "(TRANSIT|1)",
    "community": "(65001:1|65001:20|65002:3|no-export|local-AS)",
    "tags": "(standard TAGS|standard TAGS-2|1)",
    "like": "(^65001:|_6500.:1_|65001:.* 65002:.*)",
    "drop": "(blackhole|reject|Null0)",
    "large": "(65001:1:1|65001:2:20|4200000000:0:3)",
    "as": "(65010|65020|4200000001)",
    "number": "(10|50|200)",
    "words": "(uplink|to the core|no transit here|50% of rack #4|exit|shutdown at 5!)",
    "peer": "(198.51.100.1|198.51.100.10|198.51.100.2|2001:db8:f::1)",
    "group": "(EDGE|EDGE-2)",
}

LISTS = [
    "ip prefix-list <list4> seq <seq> <action> <net4>[ (le 32|ge 25|ge 25 le 28|le 28 ge 26)]",
    "ip prefix-list <list4> seq <seq> <action> (<net4>|<net4>|any)",
    "ip prefix-list <list4> <action> <net4>[ le 30]",
    "ipv6 prefix-list <list6> [seq <seq> ]<action> <net6>[ (le 64|ge 56|ge 56 le 128)]",
    "(ip prefix-list <list4>|ipv6 prefix-list <list6>) description <words>",
    "access-list <acl> ([seq <seq> ]<action> (<net4>|any)|remark <words>)",
    "bgp community-list <tags> [seq <seq> ]<action> <community>[ <community>]",
    "bgp community-list (expanded LIKE|100) [seq <seq> ]<action> <like>",
    "bgp large-community-list standard BIG [seq <seq> ]<action> <large>[ <large>]",
    "bgp large-community-list expanded BIG-LIKE [seq <seq> ]<action> (^65001:|:1:.*)",
    "bgp extcommunity-list standard TARGETS [seq <seq> ]<action> (rt|soo) 65001:<number>",
    "bgp as-path access-list <paths> [seq <seq> ]<action> (^$|_65010_|^65020 65010$|.*)",
]
ROUTES = [
    "ip route <net4> <hop4>[ tag <number>][ <number>]",
    "ip route <net4> (<hop4>|eth1|10.200.1.9 eth1)[ (1|<number>)]",
    "ip route (10.8.0.0/16|10.9.0.0 255.255.0.0|<net4>) <drop>[ tag 7][ <number>]",
    "ipv6 route <net6> (<hop6>|<hop6>|blackhole|fe80::1 eth1)[ tag <number>][ <number>]",
]
INTERFACE = [
    "description <words>",
    "description <words>",
    "ip address 10.200.(1|2|3).(1|2)/24",
    "ipv6 address 2001:db8:200:(1|2)::1/64",
    "(shutdown|bandwidth <number>|no link-detect)",
]
CLAUSES = [
    "description <words>",
    "match (ip address prefix-list <list4>|ipv6 address prefix-list <list6>)",
    "match ip (address <acl>|next-hop prefix-list <list4>|address prefix-len 24)",
    "match community (TAGS|TAGS-2|LIKE|1)[ exact-match]",
    "match (large-community (BIG|BIG-LIKE)|extcommunity TARGETS|as-path <paths>)",
    "match (metric|tag|local-preference) <number>",
    "match (origin (igp|egp)|peer 198.51.100.1|interface eth1)",
    "set (local-preference|weight|tag|distance) <number>",
    "set local-preference <number>",
    "set metric [(+|-)]<number>",
    "set community (<community>[ <community>][ additive]|none)",
    "set large-community <large>[ <large>][ additive]",
    "set (comm-list (TAGS|LIKE)|large-comm-list BIG) delete",
    "set extcommunity (rt|soo) 65001:<number>",
    "set as-path prepend (65001[ 65001][ 65001]|last-as 2)",
    "set as-path exclude <as>[ <as>]",
    "set (origin (igp|incomplete)|atomic-aggregate|aggregator as <as> 192.0.2.9)",
    "set (ip next-hop (<hop4>|peer-address|unchanged)|ipv6 next-hop (global <hop6>|prefer-global))",
    "(on-match next|on-match goto 500|call SHARED)",
]
ROUTER = [
    "bgp (log-neighbor-changes|always-compare-med|deterministic-med)",
    "bgp bestpath (compare-routerid|as-path multipath-relax[ as-set])",
    "bgp bestpath med (confed|missing-as-worst)",
    "bgp default local-preference (100|<number>)",
    "no bgp network import-check",
    "timers bgp (10 30|20 60|60 180)",
]
FAMILY = [
    "network <net>[ route-map <map>]",
    "network <net>",
    "aggregate-address <net>[ as-set][ summary-only]",
    "redistribute (static|connected)[ metric <number>][ route-map <map>]",
    "maximum-paths [ibgp ](2|8)",
    "distance bgp <number> 200 200",
]
PEER = [
    "description <words>",
    "remote-as (<as>|<as>|external)",
    "timers (3 9|10 30|60 180)",
    "(timers connect|advertisement-interval) <number>",
    "password (sesame|hunter2)",
    "shutdown[ message <words>]",
    "(passive|disable-connected-check|enforce-first-as|capability extended-nexthop)",
    "(ebgp-multihop[ (2|255)]|ttl-security hops (1|2))",
    "update-source (lo|eth1|10.200.1.1)",
    "local-as 64999[ no-prepend[ replace-as]]",
]
# These take effect without a new session.
POLICY = [
    "route-map <map> (in|out)",
    "route-map <map> in",
    "prefix-list <list4> (in|out)",
    "filter-list <paths> (in|out)",
]
PEER_IN_FAMILY = [
    *POLICY,
    "activate",
    "(soft-reconfiguration inbound|next-hop-self[ force]|as-override)",
    "maximum-prefix (100|1000)[ 80][ (warning-only|restart 5)]",
    "allowas-in[ (2|3|origin)]",
    "default-originate[ route-map <map>]",
    "remove-private-AS[ all][ replace-AS]",
    "(weight <number>|unsuppress-map <map>|attribute-unchanged[ (med|as-path next-hop)])",
]
SWITCHED_OFF = ["activate", "send-community[ (extended|large|all)]"]

# FRR refuses each of these whatever the config is, by the section that it is typed in.
BAD = {
    "": [
        "frobnicate the widget",
        "ip prefix-list <list4> seq 900 permit 10.77.0.0/33",
        "ip prefix-list <list4> seq 900 permit",
        "ip route 10.77.0.0/16 192.0.2.2 tag high",
        "bgp community-list standard TAGS permit 65001:bogus",
        "router bgp 64999",
    ],
    "interface": ["ip address 10.200.1.300/24", "descriptoin typo"],
    "route-map": ["set local-preference high", "match frobnicate", "set community 65001:bogus"],
    "router": [
        "neighbor 203.0.113.99 description nobody",
        "neighbor 198.51.100.1 frobnicate",
        "neighbor 203.0.113.99 peer-group NOWHERE",
    ],
    "address-family": ["neighbor 203.0.113.99 route-map <map> in", "network 10.77.0.0/33"],
}
# Where the rest of a line may be left out of its negation.
SHORT_NEGATION = re.compile(
    r"\S+ prefix-list \S+ seq \d+|set (?:metric|local-preference|weight|community|as-path prepend)"
    r"|match (?:as-path|metric|tag|community)|network \S+|redistribute \w+"
    r"|neighbor \S+ (?:password|update-source|local-as|maximum-prefix|shutdown|ebgp-multihop)"
)


class Author:
    """Writes for a router that has the commands `present`, of which `fixed` have to stay."""

    def __init__(self, random, present, fixed):
        self.random = random
        self.present = [command for command in present if command not in fixed]
        lines = [command[-1].split() for command in self.present]
        named = [words[1] for words in lines if words[0] == "neighbor"]
        self.peers = [name for name in dict.fromkeys(named) if name not in STANDING]

    def fill(self, forms):
        """A line of one of these forms."""
        text = self.random.choice(forms)
        while re.search(r"<\w+>", text):
            text = re.sub(r"<(\w+)>", lambda name: POOLS[name[1]], text)
        while inner := re.search(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]", text):
            choices = ["", inner[2]] if inner[1] is None else inner[1].split("|")
            text = text[: inner.start()] + self.random.choice(choices) + text[inner.end() :]
        return text

    def some(self, path, forms, most):
        return [(*path, self.fill(forms)) for _ in range(self.random.randint(1, most))]

    def lists(self):
        return self.some((), [self.random.choice(LISTS)], 3)

    def routes(self):
        return self.some((), ROUTES, 2)

    def interface(self):
        return self.some((f"interface {self.random.choice(SPARE_INTERFACES)}",), INTERFACE, 2)

    def route_map(self):
        entry = (self.fill(["route-map <map> <action> (10|20|100)"]),)
        return [entry, *self.some(entry, CLAUSES, 4)[self.random.randint(0, 1) :]]

    def router(self):
        if self.random.random() < 0.3:
            return self.some((BGP,), ROUTER, 1)
        family, net = self.random.choice([(IPV4, "<net4>"), (IPV4, "<net4>"), (IPV6, "<net6>")])
        return self.some((BGP, family), [form.replace("<net>", net) for form in FAMILY], 2)

    def peer(self):
        name = self.fill(["<peer>", "<peer>", "<group>"])
        is_group = name.startswith("EDGE")
        lines = []
        if name not in self.peers:
            self.peers.append(name)
            lines.append("peer-group" if is_group else self.fill(["remote-as <as>"]))
            if is_group and self.random.random() < 0.6:
                lines.append(self.fill(["remote-as (<as>|external)"]))
        groups = [group for group in self.peers if group.startswith("EDGE")]
        if not is_group and self.random.random() < (0.5 if groups else 0.1):
            # A member may take its AS from the group.
            lines = lines[: self.random.randint(0, 1)]
            lines.append(f"peer-group {self.random.choice([*groups, *groups, 'CORE'])}")
        return [(BGP, f"neighbor {name} {line}") for line in lines] + self.peer_settings(name)

    def peer_settings(self, name):
        family = (BGP, self.random.choice([IPV4, IPV4, IPV6]))
        commands = self.some((BGP,), [f"neighbor {name} {form}" for form in PEER], 3)[1:]
        forms = [f"neighbor {name} {form}" for form in PEER_IN_FAMILY]
        forms += [f"no neighbor {name} {form}" for form in SWITCHED_OFF]
        return commands + self.some(family, forms, 3)

    def standing_group(self):
        if self.random.random() < 0.3:
            return self.some((BGP,), ["neighbor CORE description <words>"], 1)
        return self.some((BGP, IPV4), [f"neighbor CORE {form}" for form in POLICY], 1)

    def addition(self):
        kinds = {self.lists: 6, self.route_map: 4, self.peer: 5, self.routes: 3, self.router: 2}
        kinds |= {self.interface: 1, self.standing_group: 1}
        return self.random.choices(list(kinds), list(kinds.values()))[0]()

    def changed_value(self, command):
        """A line that starts as this one does, for as many words as can be had."""
        *path, line = command
        words = line.removeprefix("no ").split()
        if not path and words[0] == "route-map":
            return [(f"route-map {words[1]} {self.fill(['<action>'])} {words[3]}",)]
        forms = self.forms_beside(path, words)

        def shared(other):
            pairs = zip(words, other.split(), strict=False)
            return next((at for at, (old, new) in enumerate(pairs) if old != new), len(words) - 1)

        others = [other for _ in range(60) if (other := self.fill(forms)) != line]
        return [(*path, max(others, key=shared))]

    @staticmethod
    def forms_beside(path, words):
        if not path:
            return LISTS + ROUTES
        if words[0] == "neighbor":
            forms = PEER if len(path) == 1 else PEER_IN_FAMILY
            if words[1] in STANDING:
                forms = ["description <words>"] if len(path) == 1 else POLICY
            return [f"neighbor {words[1]} {form}" for form in forms]
        if len(path) == 2:
            return [
                form.replace("<net>", "<net4>" if path[1] == IPV4 else "<net6>") for form in FAMILY
            ]
        return {"interface": INTERFACE, "route-map": CLAUSES, "router": ROUTER}[path[0].split()[0]]

    def one_removal(self, command):
        short = SHORT_NEGATION.match(command[-1])
        if short and self.random.random() < 0.5:
            return [(*command[:-1], f"no {short[0]}")]
        return [negation(command)]

    def whole_removal(self, command):
        """Removes the list, route map or peer that a command belongs to, and may make it anew."""
        words = command[-1].removeprefix("no ").split()
        if named := NAMED.match(command[0]):
            removal = (f"no {named[0]}",)
            parts = [old for old in self.present if f"{old[0]} ".startswith(f"{named[0]} ")]
        elif words[0] == "neighbor" and words[1] not in STANDING:
            removal = (BGP, f"no neighbor {words[1]}")
            parts = [old for old in self.present if f"neighbor {words[1]} " in old[-1]]
        else:
            removal, parts = negation(command), [command]
        if self.random.random() < 0.4:
            self.present = [old for old in self.present if old not in parts]
            self.peers = [name for name in self.peers if removal[-1] != f"no neighbor {name}"]
            return [removal]
        again = parts[:1] + [old for old in parts[1:] if self.random.random() < 0.8]
        return [removal, *again, *self.changed_value(parts[-1])[: self.random.randint(0, 1)]]

    def edit(self):
        editable = [
            old
            for old in self.present
            if old[0].startswith("route-map") or not SECTION.match(old[-1])
        ]
        if not editable or self.random.random() < 0.3:
            return self.addition()
        kind = self.random.choice([self.changed_value, self.one_removal, self.whole_removal])
        return kind(self.random.choice(editable))

    def config(self):
        return [command for _ in range(self.random.randint(4, 16)) for command in self.addition()]

    def edits(self):
        return [command for _ in range(self.random.randint(1, 12)) for command in self.edit()]

    def spoil(self, lines):
        """The lines of a config, with one that FRR refuses at a random place before its `end`."""
        last = lines.index("end") if "end" in lines else len(lines)
        # More often late than early, which leaves more to undo.
        at = max(self.random.randint(0, last), self.random.randint(0, last))
        path = []
        for line in lines[:at]:
            depth, text = len(line) - len(line.lstrip()), line.strip()
            if text != "!":
                path = path[:depth] + ([text] if SECTION.match(text) else [])
        bad = " " * len(path) + self.fill(BAD[path[-1].split()[0] if path else ""])
        return [*lines[:at], bad, *lines[at:]]
