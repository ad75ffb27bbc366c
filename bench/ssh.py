"""Against a real OpenSSH server."""

import json
import subprocess
from pathlib import Path

from harness.host import environment, proxyhost
from harness.sshd import PASSWORD, USER, Sshd
from harness.util import CACHE

from . import measure
from .hosts import Watched, cold
from .row import Row, compared, shown

RIVALS = CACHE / "rivals/bin/python"


def connections(folder: Path) -> list[Row]:
    """1,000 standing connections, after logging in and after some use."""
    count, rows = 1000, []
    with Sshd() as server:
        fleet = Watched(
            folder, inventory={f"d{n}": server.settings(timeout=300) for n in range(count)}
        )
        with fleet.host as host:
            fleet.wait("ready", count)
            for when, jobs in [("after login and grains", 0), ("after 20 commands each", 20)]:
                for _ in range(jobs):
                    fleet.call(count, "hello", "cmd.run", "echo hello")
                assert server.connections() == server.logins() == count
                each = measure.at_rest(host.pid) / count / 1024
                name = f"1,000 SSH devices, {when}: PSS and page tables over 1,000"
                rows.append(Row(name, shown(each, "KiB"), "", "200 KiB", each <= 200))
    return rows


def nornir(folder: Path) -> list[Row]:
    """One command on 200 devices, from a cold start."""
    ids, file = [f"d{n}" for n in range(200)], folder / "inventory.json"
    with Sshd() as server:

        def ours() -> None:
            file.write_text(json.dumps({id: server.settings(timeout=300) for id in ids}))
            job = ["*", "cmd.run", "echo hello", "--out", "json"]
            done = proxyhost(
                "call", "-c", folder, "--inventory", file, *job, env=cold(folder), timeout=900
            )
            assert json.loads(done.stdout) == dict.fromkeys(ids, "hello"), done.stderr

        def theirs() -> None:
            extras = {
                "allow_agent": False,
                "look_for_keys": False,
                "banner_timeout": 300,
                "auth_timeout": 300,
            }
            login = {
                "hostname": "127.0.0.1",
                "port": server.port,
                "username": USER,
                "password": PASSWORD,
            }
            host = login | {"connection_options": {"paramiko": {"extras": extras}}}
            file.write_text(json.dumps(dict.fromkeys(ids, host)))
            command = [
                str(RIVALS),
                "-I",
                str(Path(__file__).with_name("nornir_client.py")),
                str(file),
                "echo hello",
            ]
            output = subprocess.check_output(
                command, text=True, cwd=folder, env=environment(folder), timeout=900
            )
            assert output.split() == ["hello"] * len(ids), output

        first, again, rival = (measure.cpu_of_command(run) for run in (ours, ours, theirs))
    name = "Client CPU for one command on 200 SSH devices"
    return [
        compared(f"{name}, cold", first, "Nornir with paramiko", rival, "s", 3),
        compared(
            f"{name}, with the driver already compiled", again, "Nornir with paramiko", rival, "s"
        ),
    ]
