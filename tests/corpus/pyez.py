"""Serves PyEZ's recorded replies to real PyEZ and to the junos driver, and compares what they make.

The cases are the facts of each recorded device, the command tables of PyEZ's own tests, and those
of its tables that have a recorded reply. It needs the salt-napalm peer of tests/install-peers.
"""

import ast
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.junos_box import REFUSED, JunosBox
from harness.lab import Lab
from harness.salt import WITH_NAPALM, program

# It reads one request from each line, and prints what PyEZ makes of it, or null.
ORACLE = """
import json, sys, warnings, yaml
from jnpr.junos import Device
from jnpr.junos.factory import FactoryLoader
warnings.simplefilter("ignore")
device = Device(**json.loads(input()), gather_facts=False, look_for_keys=False).open()
for line in sys.stdin:
    try:
        if not (table := json.loads(line)):
            device.facts_refresh()
            print(json.dumps(dict(device.facts), default=dict), flush=True)
            continue
        made = FactoryLoader().load(yaml.safe_load(table["text"]))[table["name"]](device)
        print(made.get(**table["arguments"]).to_json(), flush=True)
    except Exception:
        print("null", flush=True)
"""

# The cases in which the driver differs on purpose.
KNOWN = {
    "cluster_true": "PyEZ leaves out the nodes of a release that shows no monitor failures",
    "current_re_jdm": "PyEZ has 0.0I0.0 for a version that the device shows",
    "sw_info_no_version": "the same",
    "personality_olive": "PyEZ reads an error as a list of no routing engines",
    "XMChipInterruptStatsTable": "an eval that cannot be computed is None in PyEZ, and fails here",
}

Case = tuple[str, Callable[[Element], Path | None], dict[str, Any]]


class Recorded(JunosBox):
    """`file_for(rpc)` names the file with the reply."""

    file_for: Callable[[Element], Path | None] = staticmethod(lambda rpc: None)

    def _answer(self, rpc: Element, session: object) -> str:
        file = self.file_for(rpc)
        if not file or not file.is_file():
            return REFUSED
        text = re.sub(r"<\?xml.*?\?>", "", file.read_text())
        return re.sub(r"</?rpc-reply[^>]*>", "", text)


def facts_cases(folder: Path) -> Iterator[Case]:
    """A device's files have its name before that of an RPC. One file stands for one command."""
    files = [it for it in folder.glob("*_*.xml") if re.search("_(command|.*-[^_]*)$", it.stem)]
    for name in sorted({it.stem.rpartition("_")[0] for it in files}):
        words = {"bd": "bridge", "switch": "bridge", "vmhost": "vmhost"}
        command = words.get(name.split("_")[0], "show version")
        shown = "resolv" if name == "domain_file" else "hosts"

        def file_for(rpc: Element, name=name, command=command, shown=shown) -> Path | None:
            wanted = {"command": command, "file-show": shown}.get(rpc.tag, "")
            return folder / f"{name}_{rpc.tag}.xml" if wanted in "".join(rpc.itertext()) else None

        yield name, file_for, {}


def table_cases(checkout: Path) -> Iterator[Case]:
    replies = checkout / "tests/unit/factory/rpc-reply"

    def file_for(rpc: Element) -> Path:
        command = rpc.findtext("command") or rpc.text or rpc.tag
        return replies / f"{command.replace(' ', '_')}.xml"

    texts = {it.name: it.read_text() for it in (checkout / "lib/jnpr/junos/op").glob("*.yml")}
    for source in ("test_cmdtable.py", "test_optable.py", "test_cfgtable.py"):
        for node in ast.walk(ast.parse((replies.parent / source).read_text())):
            if isinstance(node, ast.Constant) and "view:" in str(node.value):
                texts[f"{source}:{node.lineno}"] = node.value
    for place, text in texts.items():
        for name, table in yaml.safe_load(text).items():
            if {"rpc", "command", "get"} & set(table) and "use_textfsm" not in table:
                arguments = {"target": "fpc1"} if "target" in table else {}
                yield (
                    f"{place} {name}",
                    file_for,
                    {"text": text, "name": name, "arguments": arguments},
                )


def ours(lab: Lab, table: dict[str, Any]) -> Any:
    if not table:
        return lab.ok("mx", "junos.facts_refresh")["facts"]
    (lab.files / "table.yml").write_text("{% raw %}" + table["text"] + "\n{% endraw %}")
    words = ["mx", "junos.get_table", table["name"], "salt://table.yml"]
    returned = lab.job(*words, **table["arguments"])[1]
    return returned.get("reply", returned) if isinstance(returned, dict) else returned


def differences(found: Any, expected: Any, path: str = "") -> Iterator[str]:
    if isinstance(found, dict) and isinstance(expected, dict):
        for key in found | expected:
            yield from differences(found.get(key, ...), expected.get(key, ...), f"{path}/{key}")
    elif found != expected:
        yield f"{path}: {found!r:.200}, where PyEZ has {expected!r:.200}"


def main() -> None:
    checkout = Path(sys.argv[1])
    cases = [*facts_cases(checkout / "tests/unit/facts/rpc-reply"), *table_cases(checkout)]
    scores: dict[str, list[bool]] = {"facts": [], "tables": []}
    has_failed = False
    with (
        Recorded() as box,
        tempfile.TemporaryDirectory() as folder,
        Lab(Path(folder), {"mx": (login := box.sshd.settings(proxytype="junos"))}) as lab,
        subprocess.Popen(
            [program(WITH_NAPALM, "python"), "-c", ORACLE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as oracle,
    ):
        lab.wait_ready(timeout=600)
        print(json.dumps(login | {"user": login["username"]}), file=oracle.stdin, flush=True)
        for name, box.file_for, table in cases:
            print(json.dumps(table), file=oracle.stdin, flush=True)
            if not (expected := json.loads(oracle.stdout.readline())):
                continue
            found = ours(lab, table)
            if not table:
                # With a part of a device's replies missing, PyEZ gives up more facts than it must.
                expected = {key: it for key, it in expected.items() if it is not None}
                found = {key: found.get(key) for key in expected}
            problems = list(differences(found, expected))
            scores["tables" if table else "facts"].append(not problems)
            is_known = name.split()[-1] in KNOWN
            has_failed |= bool(problems) and not is_known
            for problem in problems[:3]:
                print(f"{name}: {problem}", flush=True)
    for kind, results in scores.items():
        print(f"{kind}: {sum(results)} of {len(results)} are equal")
    if has_failed:
        sys.exit("Some cases differ from PyEZ for no known reason.")


if __name__ == "__main__":
    main()
