"""Scripted Nexus and EOS switches with what Salt's own modules ask for beside the configuration."""

import re

from .scripted import Nexus, _Api, _changed, _diff
from .vendor_config import Config

START = """hostname nx1
feature bgp
snmp-server community old group network-operator
ntp server 192.0.2.10
interface Ethernet1/1
 description to old core
"""
# The password is "secret".
ANN = "$5$saltsalt$0IyaXrmV7.sGNS6tirgqHLqX/G.FBvgkYA.lpPdS5sA"
IMPACT = """Compatibility check is done:
Module  bootable          Impact  Install-type  Reason
------  --------  --------------  ------------  ------
     1       yes  non-disruptive         reset
{more}
Module       Image     Running-Version(pri:alt)    New-Version  Upg-Required
------  ----------  ---------------------------  -------------  ------------
     1        nxos                       9.3(5)         {new}           {needed}
     1        bios    v07.59(08/26/2016):v07.06         v07.59            no
"""
INSTALLED = (
    "Install has been successful.\nFinishing the upgrade, switch will reboot in 10 seconds.\n"
)


def address(api, proxytype, **more):
    """Settings as Salt's own proxies take them, with the host apart from the port."""
    settings = api.settings(proxytype, host="127.0.0.1", port=api.port, **more)
    del settings["hostname"]
    return settings


class NexusBox(Nexus):
    """It has users and images. `typed` has each line of config, and `installs` each `install all`.

    The image `old.bin` is running, `hard.bin` resets a module, and `broken.bin` fails to install.
    """

    def __init__(self):
        super().__init__()
        self.reset()

    def reset(self):
        self.config, self.users = Config(START), {"ann": [ANN, ["network-admin"]]}
        self.typed, self.installs, self.saves, self.cookies = [], [], 0, []
        self.mode = ""

    def answer(self, request, calls):
        self.config.path = []
        self.cookies.append(request.headers.get("Cookie"))
        if self.cookies[-1] == "nxapi_auth=expired":
            return 401, None
        return super().answer(request, calls)

    def text(self):
        users = "".join(
            f"username {name} password 5 {hashed}  role {roles[0]}\n"
            + "".join(f"username {name} role {role}\n" for role in roles[1:])
            for name, (hashed, roles) in self.users.items()
        )
        return f"\n!Command: show running-config\n!Time: now\n\n{users}{self.config.text()}"

    def execute(self, line, as_text):
        match line.split():
            case ["show", "running-config"]:
                return 200, self.text()
            case ["show", "run", "|", "include", *_]:
                pattern = line.split('"')[1]
                return 200, "".join(re.findall(f"(?m){pattern}.*\n", self.text()))
            case ["show", "user-account", name]:
                return 200, f"user:{name}\n        roles:{' '.join(self.users[name][1])} \n"
            case ["show", "install", *_] | ["install", "all", *_]:
                return self._install(line)
            case ["show", *_]:
                return super().execute(line, as_text)
            case ["terminal", *_]:
                return 200, ""
            case ["copy", *_]:
                self.saves += 1
                return 200, ""
        self.typed.append(line.strip())
        said = self._user(line) if "username" in line else self.config.type(line.strip())
        return 400 if said else 200, said

    def _user(self, line):
        match line.split():
            case [*_, "bogus"]:
                return "% Invalid role"
            case ["no", "username", name]:
                del self.users[name]
            case ["no", "username", name, "role", role]:
                self.users[name][1].remove(role)
            case ["username", name, *words]:
                role = words[-1] if "role" in words else None
                user = self.users.setdefault(name, ["!", [role or "network-operator"]])
                user[0] = words[2] if "password" in words else user[0]
                user[1] += [role] if role and role not in user[1] else []
        return ""

    def _install(self, line):
        if "absent.bin" in line:
            return 400, "Pre-upgrade check failed. Return code 0x40930011"
        new, needed = ("9.3(5)", "no") if "old.bin" in line else ("9.3(9)", "yes")
        more = "     2       yes      disruptive         reset\n" * ("hard.bin" in line)
        impact = IMPACT.format(new=new, needed=needed, more=more)
        if line.startswith("show"):
            return 200, impact
        self.installs.append(line)
        failed = "Switch will be reloaded for disruptive upgrade.\nInstall has failed.\n"
        return 200, impact + (failed if "broken.bin" in line else INSTALLED)

    def terminal(self, line):
        """For a `Toy`. After an install it shows no more prompt."""
        if line.startswith("conf") or line == "end":
            self.mode, self.config.path = "" if line == "end" else "(config)", []
            return f"nx1{self.mode}# "
        said = "".join(self.execute(it, True)[1] for it in line.split(" ; ") if it)
        said += "Copy complete." * line.startswith("copy")
        if said.endswith(INSTALLED):
            return said
        return said.rstrip("\n") + "\n" * bool(said) + f"nx1{self.mode}# "


class EosBox(_Api):
    """It takes config in a session or at once. `show tech` has no JSON form."""

    def __init__(self):
        super().__init__()
        self.running = ["! one", "! two", "! three", "!", "hostname eos1", "a", "b", "c"]
        self.running += ["router bgp 1", "   vrf red", "      rd 1:1", "   vrf blue", "d", "e", "f"]
        self.sessions, self.inputs = {}, []

    def answer(self, request, call):
        results, self.mode, as_text = [], None, call["params"]["format"] == "text"
        for command in call["params"]["cmds"]:
            if isinstance(command, dict):
                self.inputs.append(command)
                command = command["cmd"]
            if "bogus" in command or (command == "show tech" and not as_text):
                error = {"code": 1002 if "bogus" in command else 1003, "message": "it failed"}
                data = [*results, {"errors": ["Invalid input"]}]
                return 200, {"jsonrpc": "2.0", "id": call["id"], "error": error | {"data": data}}
            output = self._run(command)
            data = {"version": "4.32.1F", "modelName": "vEOS"} if command == "show version" else {}
            results.append({"output": output} if as_text else data)
        return 200, {"jsonrpc": "2.0", "id": call["id"], "result": results}

    def _run(self, line):
        match line.split():
            case ["configure", "terminal"]:
                self.mode = "terminal"
            case ["configure", "session", name, *then]:
                self.mode = name
                self.sessions.setdefault(name, [])
                return self._run(then[0]) if then else ""
            case ["commit"]:
                self.running = _changed(self.running, self.sessions.pop(self.mode))
            case ["abort"]:
                del self.sessions[self.mode]
            case ["show", "session-config", *words]:
                lines = self.sessions[words[1] if words[0] == "named" else self.mode]
                return _diff(self.running, _changed(self.running, lines))
            case ["show", "running-config", *_]:
                return "\n".join([*self.running, "end", ""])
            case ["show", *_] | ["enable"]:
                return f"ran {line}\n"
            case _ if self.mode == "terminal":
                self.running = _changed(self.running, [line])
            case _:
                self.sessions[self.mode].append(line)
        return ""
