"""The simulated EOS of `vendors`, on a terminal behind OpenSSH."""

import contextlib
import json

from .sshd import Sshd, require_isolation
from .toy import Toy
from .vendors import Eos
from .xr import relay

SETUP = {
    "terminal width 511": "Width set to 511 columns.",
    "terminal length 0": "Pagination disabled.",
    "copy startup-config flash:rollback-0": "Copy completed successfully.",
    "show clock": "Thu Jan  1 00:00:00 2026",
    "": "",
}
DATA = {
    "show version": {
        "modelName": "DCS-7050",
        "serialNumber": "AB1",
        "version": "4.32.1F",
        "internalVersion": "4.32.1F-1",
        "bootupTimestamp": 1000.0,
    },
    "show hostname": {"hostname": "sw", "fqdn": "sw.example.net"},
    "show interfaces": {"interfaces": {"Ethernet1": {}}},
    "show clock": {"errors": ["This is an unconverted command"]},
}


class EosTerminal(Eos):
    def reset(self, text, **options):
        self.session, self.banner = None, None
        return super().reset(text, **options)

    def terminal(self, line):
        if line.startswith("banner ") or self.banner is not None:
            self.banner = [*(self.banner or []), line]
            if line != "EOF":
                return ""
            line, self.banner = "\n".join(self.banner), None
        said = self.say(line.strip())
        # These leave the session that they name.
        if line.split()[3:4] in (["commit"], ["abort"]):
            self.session = None
        prompt = f"sw(config-s-{self.session[:6]})#" if self.session else "sw#"
        return f"{said.rstrip()}\n{prompt}" if said else prompt

    def say(self, line):
        if line in SETUP:
            return SETUP[line]
        if line.endswith("| json"):
            command = line.removesuffix("| json").strip()
            return json.dumps(DATA.get(command) or self.run(command), indent=4)
        result = self.run({"write mem": "write memory"}.get(line, line))
        if result is None:
            return "% Invalid input"
        if line.endswith(" diffs") and result["output"]:
            return f"--- system:/running-config\n+++ session:/config\n{result['output']}"
        return result.get("output") or "\n".join(result.get("messages", []))


@contextlib.contextmanager
def eos_terminal(text):
    """Gives the device and its `proxy` settings."""
    require_isolation()
    device = EosTerminal(text)
    with Toy(device.terminal, "sw#") as toy, relay(Sshd(), toy.server_address[1]) as sshd:
        login = sshd.settings(proxytype="napalm", driver="eos", port=None)
        yield device, login | {"optional_args": {"transport": "ssh", "port": sshd.port}}
