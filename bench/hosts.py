"""Starts proxyhost as a user would, with nothing compiled beforehand."""

import json
import urllib.request
from pathlib import Path
from typing import Any

from harness.host import Host
from harness.util import CACHE, free_port, wait_for

RIVALS = CACHE / "rivals/bin/python"


def cold(folder: Path) -> dict[str, str]:
    return {"PROXYHOST_COMPILED_DIR": str(folder / "compiled")}


class Watched:
    """A host that is watched through its metrics, since `status` on a big fleet is work itself."""

    def __init__(self, folder: Path, *args: str, **options: Any) -> None:
        self.port = free_port()
        config = options.pop("config", {}) | {"metrics_listen": self.port}
        if isinstance(options.get("inventory"), dict):
            # Python is slow to write a large inventory as YAML.
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "inventory.json").write_text(json.dumps(options["inventory"]))
            options["inventory"] = folder / "inventory.json"
        self.host = Host(folder, *args, config=config, env=cold(folder), **options)

    def metric(self, name: str) -> float | None:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.port}/metrics", timeout=30) as response:
                samples = dict(
                    line.rsplit(" ", 1) for line in response.read().decode().splitlines()
                )
        except OSError:
            return None
        return float(samples[f"proxyhost_{name}"])

    def wait(self, state: str, count: int, timeout: float = 1800) -> None:
        def reached() -> bool:
            assert self.host.process.poll() is None, self.host.log()
            return self.metric(f'devices{{state="{state}"}}') == count

        wait_for(reached, timeout, self.host.log)

    def call(self, count: int, expected: object, *job: str) -> None:
        returns = self.host.call("*", *job, timeout=900)
        wrong = {id: value for id, value in returns.items() if value != expected}
        assert len(returns) == count and not wrong, (len(returns), list(wrong.items())[:3])
