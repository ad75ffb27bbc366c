"""Runs one command on many logins: `parallel_ssh_client.py LOGIN_FILE COUNT COMMAND`."""

import json
import sys
from pathlib import Path

from pssh.clients import ParallelSSHClient


def main(login_file: str, count: str, command: str) -> None:
    login = json.loads(Path(login_file).read_text())
    client = ParallelSSHClient(
        [login["host"]] * int(count),
        port=login["port"],
        user=login["username"],
        password=login["password"],
        pool_size=64,
        timeout=300,
        allow_agent=False,
        identity_auth=False,
    )
    outputs = client.run_command(command)
    client.join(outputs)
    for output in outputs:
        print(*output.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
