"""One command on a standing session with FRR, beside scrapli with libssh2."""

import json
import statistics
import subprocess
from pathlib import Path

from harness.frr import Frr
from harness.host import environment

from . import control
from .hosts import RIVALS, Watched
from .row import Row, compared, shown

COMMAND = "show version"
# The sides take turns, so that both meet the same machine.
TURNS, EACH = 10, 100


def session(folder: Path) -> list[Row]:
    """The median latency of one command, less that of a job that never reaches the driver."""
    ours: list[float] = []
    empty: list[float] = []
    theirs: list[float] = []
    with Frr() as router:
        (folder / "login.json").write_text(json.dumps(router.settings()))
        script = Path(__file__).with_name("scrapli_client.py")
        fleet = Watched(folder, inventory={"r1": router.settings()})
        with (
            fleet.host,
            subprocess.Popen(
                [RIVALS, "-I", script, folder / "login.json", COMMAND],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=environment(folder),
            ) as scrapli,
        ):
            assert scrapli.stdin and scrapli.stdout
            fleet.wait("ready", 1)
            path = control.socket_of(folder)
            for _ in range(TURNS):
                print(EACH, file=scrapli.stdin, flush=True)
                theirs += [seconds * 1000 for seconds in json.loads(scrapli.stdout.readline())]
                for _ in range(EACH):
                    returned, took = control.timed(path, "r1", "netmiko.send_command", COMMAND)
                    assert "FRRouting" in returned, returned
                    ours.append(took)
                empty += [control.timed(path, "r1", "test.true")[1] for _ in range(EACH)]
    own = statistics.median(empty)
    name = "One command on a standing FRR session, less the control socket's own time"
    command = statistics.median(ours) - own
    return [
        compared(name, command, "scrapli with libssh2", statistics.median(theirs), "ms", 1),
        Row("The control socket's own time", shown(own, "ms"), figure=own),
    ]
