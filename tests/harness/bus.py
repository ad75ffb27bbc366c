"""The test's end of `bus_helper.py`."""

import fnmatch
import pickle
import queue
import subprocess
import threading
import time
from pathlib import Path

from .process import Process


class Bus:
    """Every event that one master has fired, as `(tag, data)`, and a way to publish jobs."""

    def __init__(self, python, config_file, log):
        self.events = []
        self._arrived = threading.Condition()
        self._replies = queue.Queue()
        self._asking = threading.Lock()
        # -I keeps this folder, whose salt.py would hide Salt, off the helper's path.
        command = [python, "-I", Path(__file__).with_name("bus_helper.py"), config_file]
        self._helper = Process(command, log, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        while True:
            try:
                kind, *message = pickle.load(self._helper.stdout)
            except (EOFError, pickle.UnpicklingError):
                self._replies.put((None, "the bus helper has ended"))
                return
            if kind == "reply":
                self._replies.put(message)
                continue
            with self._arrived:
                self.events.append(tuple(message))
                self._arrived.notify_all()

    def ask(self, method, *args):
        """Call a method of the helper's `Requests`."""
        with self._asking:
            pickle.dump((method, args), self._helper.stdin)
            self._helper.stdin.flush()
            reply, error = self._replies.get(timeout=180)
        if error:
            raise RuntimeError(f"{method} failed: {error}")
        return reply

    def follow(self, pattern, since, timeout):
        """Yield the data of events whose tag matches, from index `since` until the time is up."""
        deadline = time.monotonic() + timeout
        while True:
            with self._arrived:
                if since >= len(self.events):
                    self._arrived.wait(max(deadline - time.monotonic(), 0))
                batch = self.events[since:]
            since += len(batch)
            yield from (data for tag, data in batch if fnmatch.fnmatchcase(tag, pattern))
            if time.monotonic() >= deadline:
                return

    def close(self):
        self._helper.end()
