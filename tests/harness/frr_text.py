"""FRR's config as text and as commands. A command is a tuple: its sections, and then its line."""

import re

SECTION = re.compile(r"interface |router |address-family |route-map ")
NAMED = re.compile(
    r"(?:route-map|(?:ip|ipv6) prefix-list|(?:ipv6 )?access-list|bgp as-path access-list"
    r"|bgp (?:large-|ext)?community-list(?: standard| expanded)?) \S+"
)
# FRR 8 shows these in the order in which they were made.
IN_ORDER_OF_MAKING = re.compile(r"(?:route-map|(?:ip|ipv6) prefix-list|(?:ipv6 )?access-list) \S+")
# The lines that are negated without their values.
WITHOUT_VALUE = re.compile(r"(?:neighbor \S+ |\S+ prefix-list \S+ )?description|on-match goto|call")


def body(running):
    """The output of `show running-config`, as a config file."""
    return running.partition("Current configuration:\n")[2]


def parse(running):
    commands, path = [], ()
    for line in body(running).splitlines():
        text = line.strip()
        if text not in ("", "!", "end", "exit", "exit-address-family"):
            path = (*path[: len(line) - len(line.lstrip())], text)
            commands.append(path)
    return commands


def render(commands, exits=True):
    """Indented lines. FRR leaves a section by itself for a line that belongs outside it."""
    lines, inside = [], ()
    for command in [*commands, ()]:
        while inside != command[: len(inside)] or len(inside) >= max(len(command), 1):
            *outer, left = inside
            inside = tuple(outer)
            if left.startswith("address-family"):
                lines.append(" exit-address-family")
            elif exits:
                lines.append("exit")
        lines += [" " * depth + command[depth] for depth in range(len(inside), len(command))]
        opens = command and SECTION.match(command[-1])
        inside = command if opens else command[:-1]
    return lines


def negation(command):
    *path, line = command
    if line.startswith("no "):
        return (*path, line.removeprefix("no "))
    short = WITHOUT_VALUE.match(line)
    return (*path, f"no {short[0] if short else line}")


def removal(commands, kept):
    """The commands that remove all but `kept`, by whole lists and peers."""
    peers = {command[-1].split()[1] for command in kept if command[-1].startswith("neighbor ")}
    steps = []
    for command in commands:
        if command in kept:
            continue
        words = command[-1].split()
        if named := NAMED.match(command[0]):
            steps.append((f"no {named[0]}",))
        elif "neighbor" in words[:2] and (peer := words[words.index("neighbor") + 1]) not in peers:
            steps.append((command[0], f"no neighbor {peer}"))
        elif not SECTION.match(command[-1]):
            steps.append(negation(command))
    return list(dict.fromkeys(steps))


def name_of(line):
    """The prefix list, access list or route map that a line names."""
    found = IN_ORDER_OF_MAKING.match(line.removeprefix("no "))
    return found and found[0]


def set_aside(running, names):
    """The same text, with these lists and route maps moved to its end and sorted by name."""
    stays, moved, name = [], {}, None
    for line in running.splitlines(keepends=True):
        in_route_map = name and name.startswith("route-map") and line.startswith((" ", "exit", "!"))
        if not in_route_map:
            name = name_of(line)
        (moved.setdefault(name, []) if name in names else stays).append(line)
    return "".join(stays + [line for name in sorted(moved) for line in moved[name]])
