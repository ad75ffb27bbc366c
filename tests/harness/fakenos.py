"""fakenos: canned command lines of many vendors, over SSH."""

import json

from .frr import listens
from .process import Process
from .util import CACHE, free_port, require, wait_for

LOGIN = {"username": "lab", "password": "fake-sesame-5Tw"}


class Fakenos:
    """`with Fakenos(dir, ["cisco_ios"]) as lab`: one device of each platform."""

    def __init__(self, directory, platforms):
        self.dir = directory
        self.ports = {platform: free_port() for platform in platforms}

    def settings(self, platform, **changes):
        """A netmiko device's `proxy` settings."""
        found = {"proxytype": "netmiko", "device_type": platform, "ip": "127.0.0.1"}
        return found | {"port": self.ports[platform]} | LOGIN | changes

    def __enter__(self):
        server = {"plugin": "ParamikoSshServer", "configuration": {"address": "127.0.0.1"}}
        hosts = {name: {"port": port, "platform": name} for name, port in self.ports.items()}
        self.dir.mkdir(parents=True, exist_ok=True)
        inventory, log = self.dir / "fakenos.yaml", self.dir / "fakenos.log"
        inventory.write_text(json.dumps({"default": LOGIN | {"server": server}, "hosts": hosts}))
        self.process = Process([require(CACHE / "fakenos/bin/fakenos"), "-i", inventory], log)
        wait_for(lambda: all(map(listens, self.ports.values())), 120, log.read_text)
        return self

    def __exit__(self, *_):
        self.process.end()
