"""Runs one command on every host of a Nornir inventory: `nornir_client.py HOSTS_FILE COMMAND`."""

import sys

from nornir import InitNornir
from nornir_paramiko.plugins.tasks import paramiko_command


def main(hosts: str, command: str) -> None:
    nornir = InitNornir(
        inventory={"plugin": "SimpleInventory", "options": {"host_file": hosts}},
        runner={"plugin": "threaded", "options": {"num_workers": 64}},
        logging={"enabled": False},
    )
    for results in nornir.run(paramiko_command, command=command).values():
        print(results[0].exception or results[0].stdout.strip())
    nornir.close_connections()


if __name__ == "__main__":
    main(*sys.argv[1:])
