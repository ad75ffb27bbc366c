"""Has proxyhost's `autodetect` name devices that each know one command."""

import contextlib

import yaml

from harness.host import Host
from harness.util import ROOT, wait_for

from .device import Move
from .scripts import flat
from .telnet import TelnetDevice

_FILE = ROOT / "plugins/lib/platforms/data/autodetect.yaml"
PROBES = yaml.safe_load(_FILE.read_text())["terminal"]["detect"]


def detect(folder, answers):
    """`answers` maps an id to a command and its output. Gives each id's platform, or None."""
    # Every platform takes the same prompt, and gives its name as the command that would save.
    rows = {
        name: {"prompt": r"^sw1#\Z", "setup": "", "modes": {}, "save": name}
        for probe in PROBES
        for name in probe["finds"]
    }
    with contextlib.ExitStack() as stack:
        inventory = {}
        for id, (command, output) in answers.items():
            device = stack.enter_context(TelnetDevice(flat("sw1#", {command: Move(say=output)})))
            inventory[id] = device.settings("autodetect")
        host = stack.enter_context(
            Host(folder, config={"cli_platforms": rows}, inventory=inventory)
        )
        host.wait_ready(next(iter(answers)))
        settled = ("ready", "backoff", "failed")
        wait_for(lambda: all(it["state"] in settled for it in host.status().values()), 300)
        found = host.call("*", "netmiko.call", "save_config", "test=True")
    return {id: it["commands"][0] if isinstance(it, dict) else None for id, it in found.items()}
