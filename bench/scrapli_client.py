"""Times a command on a standing session: `scrapli_client.py LOGIN_FILE COMMAND`.

It reads a number of commands to run from each line of its input, and answers with their seconds.
"""

import json
import sys
import time
from pathlib import Path

from scrapli.driver.core import IOSXEDriver


def main(login_file: str, command: str) -> None:
    login = json.loads(Path(login_file).read_text())
    driver = IOSXEDriver(
        host=login["host"],
        port=login["port"],
        auth_username=login["username"],
        auth_password=login["password"],
        auth_strict_key=False,
        transport="ssh2",
    )
    with driver as session:
        for line in sys.stdin:
            times = []
            for _ in range(int(line)):
                began = time.perf_counter()
                response = session.send_command(command)
                times.append(time.perf_counter() - began)
                assert "FRRouting" in response.result, response.result
            print(json.dumps(times), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
