"""Against a real OpenSSH server."""

import json
import subprocess
from pathlib import Path

from harness.host import environment, proxyhost
from harness.sshd import PASSWORD, USER, Sshd

from . import measure
from .hosts import RIVALS, Watched, cold
from .row import Row, compared, shown

MOST_KIB = 150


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
                rows.append(
                    Row(
                        name,
                        shown(each, "KiB"),
                        "",
                        f"{MOST_KIB} KiB",
                        each <= MOST_KIB,
                        figure=each,
                    )
                )
    return rows


def logins(folder: Path) -> list[Row]:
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

        def run_rival(script: str, *args: str) -> None:
            command = [str(RIVALS), "-I", str(Path(__file__).with_name(script)), str(file), *args]
            output = subprocess.check_output(
                [*command, "echo hello"],
                text=True,
                cwd=folder,
                env=environment(folder),
                timeout=900,
            )
            assert output.split() == ["hello"] * len(ids), output

        def parallel_ssh() -> None:
            file.write_text(json.dumps(server.settings()))
            run_rival("parallel_ssh_client.py", str(len(ids)))

        def nornir() -> None:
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
            run_rival("nornir_client.py")

        runs = (ours, ours, parallel_ssh, nornir)
        first, again, libssh2, paramiko = map(measure.cpu_of_command, runs)
    name = "Client CPU for one command on 200 SSH devices"
    compiled = f"{name}, with the driver already compiled"
    return [
        compared(compiled, again, "parallel-ssh", libssh2, "s", 2),
        compared(compiled, again, "Nornir with paramiko", paramiko, "s"),
        compared(f"{name}, cold", first, "Nornir with paramiko", paramiko, "s", 3),
    ]
