"""A relay before a master's request port, which can hold up or cut off large requests."""

import contextlib
import socket
import threading

# A sign-in, a pillar request and a small return are each less than this.
LARGE = 30_000


class Relay:
    """Small requests always pass, so the master is healthy but for the large ones."""

    def __init__(self, master, large=LARGE):
        self._large = large
        self._target = ("127.0.0.1", master.config["ret_port"])
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._open = threading.Event()
        self._open.set()
        self._sockets = []
        self.cuts_large = False

    def hold(self):
        self._open.clear()

    def release(self):
        self._open.set()

    def close(self):
        """From now on the master takes no request at all."""
        for each in [self._listener, *self._sockets]:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
        self.release()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(self._target)
                self._sockets += [near, far]
                asked = [0]
                for ends in [(near, far, asked, True), (far, near, asked, False)]:
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, asked, is_request):
        """`asked` counts the bytes of the present request."""
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                asked[0] = asked[0] + len(data) if is_request else 0
                if asked[0] > self._large:
                    if self.cuts_large:
                        break
                    self._open.wait()
                sink.sendall(data)
        for each in (source, sink):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.close()
