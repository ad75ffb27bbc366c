"""Child processes that cannot outlive the test run, even if pytest is killed."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
from pathlib import Path

# Reads "+PGID" and "-PGID" lines. Its input ends when pytest does, however that happens.
_REAPER = """
import contextlib, os, signal, sys
groups = set()
for line in sys.stdin:
    (groups.add if line[0] == "+" else groups.discard)(int(line[1:]))
for group in groups:
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
"""


@functools.cache
def _reaper():
    return subprocess.Popen(
        [sys.executable, "-S", "-c", _REAPER],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )


class Process(subprocess.Popen):
    """A command in a process group of its own, with its output appended to `log`."""

    def __init__(self, command, log, **options):
        self._ended = False
        with Path(log).open("ab") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            arguments = [str(word) for word in command]
            super().__init__(arguments, start_new_session=True, **(streams | options))
        _reaper().stdin.write(b"+%d\n" % self.pid)

    def end(self, grace=0):
        """Send SIGTERM, wait `grace` seconds, then kill the whole group. Returns the exit code."""
        if not self._ended:
            self._ended = True
            if grace:
                self.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.wait(grace)
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            _reaper().stdin.write(b"-%d\n" % self.pid)
        return self.wait()
