"""Pushes a file's lines with netmiko, and prints the seconds: `netmiko_client.py LOGIN FILE`."""

import json
import sys
import time
from pathlib import Path

from netmiko import ConnectHandler


def main(login: str, config: str) -> None:
    lines = Path(config).read_text().splitlines()
    with ConnectHandler(**json.loads(Path(login).read_text())) as device:
        began = time.monotonic()
        device.send_config_set(lines)
        print(time.monotonic() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
