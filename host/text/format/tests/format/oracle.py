"""Prints seeded cases with Salt's answers, one JSON line each. Run it with Salt's Python."""

# ruff: noqa: SIM905

import base64
import copy
import fnmatch
import importlib
import json
import logging
import math
import os
import random
import re
import sys
import warnings

warnings.simplefilter("ignore")

import salt.output  # noqa: E402
import salt.utils.args  # noqa: E402
import salt.utils.color  # noqa: E402
import salt.utils.yaml  # noqa: E402

logging.disable()
warnings.simplefilter("ignore")
rng = random.Random(int(os.environ.get("PROXYHOST_SEED", "1")))
COUNT = int(os.environ.get("PROXYHOST_CASES", "1500"))
REFUSED = "<refused>"


def exact(value):
    if isinstance(value, bytes):
        return {"$bytes": base64.b64encode(value).decode()}
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if isinstance(value, (list, tuple)):
        return [exact(item) for item in value]
    if isinstance(value, dict):
        return {"$map": [[exact(key), exact(item)] for key, item in value.items()]}
    return value


def differs_on_purpose(kind, arguments, answer):
    if kind in ("dump", "output"):
        # An emoji is not escaped, and a carriage return is not printed.
        return "\\U0001" in answer or "\r" in answer
    if kind == "arguments":
        # Salt takes `a: b # c` for a mapping.
        return any("#" in word and re.search(r"[:?-](\s|$)|[\[{]", word) for word in arguments[0])
    if kind == "json":
        # Half a surrogate pair is refused.
        return "\\ud" in repr(answer)
    if kind == "regex":
        # So is a repeated look-ahead.
        return re.search(r"\(\?[=!].*\)[*+?{]", arguments[0])
    if kind == "match":
        # A nodegroup is always one operand, and a part that is wrong spoils the whole target.
        target = " ".join(arguments[1]) if isinstance(arguments[1], list) else arguments[1]
        is_spliced = "N@either" in target and target != "N@either"
        # Python may never evaluate a missing operator before a bracket.
        lacks_operator = re.search(r"(?<!and)(?<!or)(?<!not)(?<!\() N@nested", target)
        return is_spliced or lacks_operator or re.search("N@none|N@loop|S@x", target)
    if re.fullmatch(r"[-+]?0[0bx]*_+", arguments[0].strip()):
        # A number without digits crashes Salt's loader, and is text here.
        return True
    # A tag that touches a comma, and stray characters in base64, are refused.
    return kind == "yaml" and re.search(
        r"(^|[\s\[{,])![^\s'\"]*,|!!binary(?! aGk=\n- | \|| \")", arguments[0]
    )


def case(kind, function, *arguments):
    try:
        answer = function(*copy.deepcopy(arguments))
    except Exception:
        answer = REFUSED
    if differs_on_purpose(kind, arguments, answer):
        return
    print(json.dumps(exact([kind, arguments, answer])))


def soup(parts, longest, glue=""):
    return glue.join(rng.choices(parts, k=rng.randint(1, longest)))


WORDS = """0 00 007 0644 089 -012 +1 1_000 0x1F 0b11 0o7 1e5 1.0e+5 1.5 .5 -.5 5. 1:30 22:22
80:80 1:30.5 .inf -.INF .NaN
yes No ON off y n true tRue ~ null None 2020-01-02 2020-1-2 2020-01-02T03:04:05Z
10.0.0.1 eth0 é 日本 a:b a#b - -- ---
a=b x.y=1 a==b _=[1] 20240101120000123456 00:11:22:33:44:55""".split()
TEXTS = [
    *WORDS,
    *[
        "",
        " a",
        "a ",
        "a: b",
        "a #b",
        "it's",
        '"q"',
        "[x]",
        "{x}",
        "*a",
        "&a",
        "!a",
        "%a",
        "@a",
        "<<",
        "=",
        "? a",
        "a\tb",
    ],
    *[
        "one\ntwo",
        "one\n\n two\n",
        "a\r\nb",
        "word " * 30,
        "x" * 130,
        "\U0001f600",
        "a\\b",
        "long words " * 12 + "\nend",
    ],
]
DOCUMENTS = [
    'a:\n  b: {\n"c": 1,\n"d": [\n2\n]\n}\n',
    "a:\n  b:\n    c: 'one\n  two'\n",
    "a: |\n  x\n   y\n\nb: >-\n  p\n  q\n\n  r\nc: |+\n  z\n\n",
    "a: |\n  x",
    "a: >+\n  x\n  ",
    'a: "x\\ty\\u00e9\\\n  z"\nb: "\\',
    "x: &x {a: 1, b: 2}\ny: &y {c: 3}\nz:\n  b: 5\n  <<: [*x, *y]\n",
    "x: &x {a: 1}\ny: &y {<<: *x, b: 2}\nz: {<<: *y, a: 0}\n",
    "a: 1\nb: 2\na: 3\n",
    "a: &x 1\nb: &x 2\n",
    "- !!str 1\n- !!int '010'\n- !!float 1\n- !!binary aGk=\n- !!python/unicode x\n- ! 1\n",
    "- !!omap [a: 1, b: 2]\n- !!map {a: 1}\n",
    "[!!str a, 'b!', c!, \"!,\", !<tag:yaml.org,2002:str> 1]",
    "%YAML 1.1\n---\na: 1\n...\n",
    "a: 1\n---\nb: 2\n",
    "id:\n  file.managed:\n  - name: /x # note\n  - mode: 0644\n  - require:\n    - pkg: a\n",
    "? a\n: b\n? [c]\n: d\n",
    "a:\n\tb: 1\n",
    "a:\tb\nc: d\t# note\r\ne: [f,\r\n  g]\r\n",
    "{a:1, b: 2, c, http://x:80: y}",
]
PUNCTUATION = [": ", "- ", "\n", "\n  ", " ", ", ", *"[]{}'\"#|>?:\t\\", "&a ", "*a", "!!str "]


def scalar():
    if rng.random() < 0.7:
        return rng.choice(TEXTS)
    return rng.choice(
        [None, True, False, 0, -7, 2**63, 1.5, 1e16, 1e-7, -0.0, math.inf, rng.random()]
    )


def value(depth=3):
    kind = rng.random()
    if depth == 0 or kind < 0.4:
        return scalar()
    if kind < 0.65:
        return [value(depth - 1) for _ in range(rng.randint(0, 3))]
    keys = rng.choice([TEXTS, TEXTS, [10, 9, 2.5, -1], ["a", 3, None]])
    return {rng.choice(keys): value(depth - 1) for _ in range(rng.randint(0, 3))}


def mutated(text):
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(["", *PUNCTUATION]) + text[at + rng.randint(0, 2) :]


def formats():
    load, dump = salt.utils.yaml.safe_load, salt.utils.yaml.safe_dump
    for text in DOCUMENTS + TEXTS:
        case("yaml", load, text)
    for _ in range(COUNT):
        case("yaml", load, soup("0011789_.:-+exb", 6))
        case("yaml", load, soup(WORDS + PUNCTUATION * 4, 8))
        case("yaml", load, mutated(rng.choice(DOCUMENTS)))
        data = rng.choice([value(), value(), [rng.randbytes(rng.randint(0, 70))]])
        style = rng.choice([True, False, None])
        case("dump", lambda data, style: dump(data, default_flow_style=style), data, style)
        case("yaml", load, dump(data, default_flow_style=style))
        text = json.dumps(value(), indent=rng.choice([None, 2]))
        case("json", json.loads, rng.choice([text, mutated(text)]))
        words = [soup(WORDS + PUNCTUATION + ["k="] * 9, 3) for _ in range(rng.randint(1, 3))]
        case("arguments", salt.utils.args.parse_input, words)


def state(number):
    name = rng.choice(["one", "two words", "/etc/x"])
    fields = {
        "result": rng.choice([True, True, False, None]),
        "comment": value(1),
        "__run_num__": number,
    }
    fields["changes"] = rng.choice([{}, {"diff": value()}])
    optional = {
        "start_time": "10:00:00.123456",
        "duration": round(rng.random() * 700, 3),
        "warnings": ["mind the gap " * rng.randint(1, 12) + "now", "and again"],
        "data": [1, "two"],
        "__parallel__": True,
    }
    fields.update((key, item) for key, item in optional.items() if rng.random() < 0.5)
    return f"file_|-s{number}_|-{rng.choice([name, f's{number}'])}_|-managed", fields


def outputters():
    names = {"nested": "nested", "json": "json_out", "yaml": "yaml_out", "highstate": "highstate"}
    modules = {
        name: importlib.import_module(f"salt.output.{module}") for name, module in names.items()
    }
    # Salt's loader would take a second to find the same function.
    salt.output.out_format = lambda data, _name, _opts, **more: (
        modules["nested"].output(data, **more).rstrip()
    )

    def render(name, data, color, failed):
        for module in modules.values():
            module.__opts__ = {"color": color, "state_verbose": True, "state_output_profile": True}
        return modules[name].output(data, _retcode=int(failed)).rstrip("\n") + "\n"

    for _ in range(COUNT):
        name = rng.choice(list(modules))
        data = value()
        if name == "highstate":
            run = dict(state(number) for number in rng.sample(range(30), rng.choice([0, 1, 3, 14])))
            data = rng.choice([run, run, run, ["No matching sls", "b\nc"], "two\nlines", 1])
        case("output", render, name, {"sw1": data}, rng.random() < 0.5, rng.random() < 0.3)


def matchers():
    kinds = (
        "glob list pcre grain grain_pcre pillar pillar_pcre pillar_exact ipcidr compound".split()
    )
    modules = {kind: importlib.import_module(f"salt.matchers.{kind}_match") for kind in kinds}
    modules["compound"].__context__ = {
        "matchers": {f"{kind}_match.match": modules[kind].match for kind in kinds}
    }
    nodegroups = {
        "names": ["sw1", "r1"],
        "either": "sw* or r1",
        "regex": r"sw\d",
        "nested": "N@names or N@either and not N@regex",
        "loop": "N@loop",
    }
    keys = ["a", "b", "A", "a:b", "1", 2, "*"]
    leaves = ["a", "b", "Ab", "a:b", "", 1, 2, 1.5, True, None]

    def tree(depth):
        inner = [
            lambda: rng.choice(leaves),
            lambda: tree(depth - 1),
            lambda: [rng.choice(leaves), tree(depth - 1)],
        ]
        return {
            rng.choice(keys): rng.choice(inner if depth else inner[:1])()
            for _ in range(rng.randint(0, 4))
        }

    def match(kind, target, delimiter, device, nodegroups):
        extra = {"delimiter": delimiter} if kind.startswith(("grain", "pillar")) else {}
        try:
            return bool(
                modules[kind].match(target, opts={**device, "nodegroups": nodegroups}, **extra)
            )
        except re.error:
            return False

    steps = [
        "a",
        "a",
        "b",
        "b",
        "A",
        "*",
        "*",
        "1",
        "2",
        "-1",
        "a*",
        "?",
        ".*",
        "true",
        "none",
        "[ab]",
        "(",
        "",
    ]
    networks = "10.0.0.0/8 10.1.2.3 10.1.2.3/8 10.0.0.0/255.0.0.0 10.0.0.0/0.0.0.255".split()
    networks += ["::/0", "fe80::1", "FE80:0::1", "x"]
    operands = "sw* r1 * G@a:* P@a:.* I@b:a J@a:[ab] G|@a|* L@sw1,x E@sw.$".split()
    operands += "S@10.0.0.0/8 S@x R@x G@ X@y N@none".split()
    operands += [f"N@{name}" for name in nodegroups]
    pieces = [
        *"ab1.*+?|()[]^$-{},&~<",
        *r"\d \w \b \Z \. \< \1 \x61 \141 \q (?: (?= (?! {1,2} {,1} [^ (?P<n> (?P=n)".split(),
    ]
    for _ in range(COUNT):
        case("glob", fnmatch.fnmatchcase, soup("ab-]!\\é", 3), soup("ab**?[[]]!-\\é", 6))
        pattern = rng.choice(["", "", "", "(?i)", "(?x) ", "(?s)"]) + soup(
            pieces + ["a", "b"] * 6, 6
        )
        case("regex", lambda *pair: bool(re.match(*pair)), pattern, soup("aaabb1A-{[&<\n", 3))
        grains = {**tree(2), "ipv4": rng.choice([["10.1.2.3"], ["192.0.2.1"]]), "ipv6": ["fe80::1"]}
        device = {"id": rng.choice(["sw1", "sw2", "r1"]), "grains": grains, "pillar": tree(2)}
        delimiter = rng.choice(":::|")
        words = [rng.choice(operands)]
        for _ in range(rng.randint(0, 3)):
            words = rng.choice([words, ["(", *words, ")"], ["not", *words]])
            words += [
                *rng.choice(["and", "or", "not", "and not", "or not", ""]).split(),
                rng.choice(operands),
            ]
        targets = {
            "glob": soup("sw1*?", 3),
            "list": soup(["sw1", "r1", "sw"], 3, ","),
            "pcre": soup("sw1.*$", 3),
        }
        targets.update(ipcidr=rng.choice(networks), compound=rng.choice([words, " ".join(words)]))
        for kind in ["compound", *rng.sample(kinds, 3)]:
            target = targets.get(kind, soup(steps, 4, delimiter))
            case("match", match, kind, target, delimiter, device, nodegroups)


{"formats": formats, "outputters": outputters, "matchers": matchers}[sys.argv[1]]()
