"""Runs in a master's own venv: publishes jobs and relays the event bus, as pickles on stdio.

The bus socket is read directly and without a timeout, because Salt's `get_event` reconnects
whenever it times out and loses what was sent meanwhile.
"""

import os
import pickle
import socket
import sys
import threading
import time

import msgpack
import salt.client
import salt.config
import salt.utils.args
import salt.utils.event

MSGPACK_MAP_OF_TWO = b"\x82"

output = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
output_lock = threading.Lock()


def send(*message):
    with output_lock:
        pickle.dump(message, output)
        output.flush()


def frames(stream):
    """Some releases put a length before each frame, and others do not."""
    if stream.peek(1)[:1] == MSGPACK_MAP_OF_TWO:
        unpacker = msgpack.Unpacker(raw=True)
        while chunk := stream.read1():
            unpacker.feed(chunk)
            yield from unpacker
    else:
        while length := stream.read(4):
            yield msgpack.unpackb(stream.read(int.from_bytes(length, "big")), raw=True)


def decode(event):
    """Into plain types only: the tests cannot import Salt's own."""
    tag, _, data = event.partition(b"\n\n")
    return tag.decode(), msgpack.unpackb(
        data,
        strict_map_key=False,
        unicode_errors="surrogateescape",
        ext_hook=lambda code, data: f"<extension {code}>",
    )


def relay(path):
    while True:
        try:
            with socket.socket(socket.AF_UNIX) as bus:
                bus.connect(path)
                for frame in frames(bus.makefile("rb")):
                    send("event", *decode(frame[b"body"]))
        except (OSError, ValueError):
            pass
        time.sleep(0.05)


class Requests:
    def __init__(self, opts):
        self.opts = opts
        self.client = None

    def probe(self):
        """Have a worker answer and the bus carry an event. A master's key is new at each start."""
        self.client = salt.client.LocalClient(mopts=self.opts, listen=False)
        self.client.pub(["nobody"], "test.true", tgt_type="list", listen=False, timeout=30)
        sockets = self.opts["sock_dir"]
        with salt.utils.event.get_master_event(self.opts, sockets, listen=False) as bus:
            bus.fire_event({}, "harness/probe")

    def publish(self, tgt, fun, arg, kwarg, tgt_type, options):
        if isinstance(fun, str):
            arg = salt.utils.args.condition_input(arg, kwarg)
        return self.client.pub(tgt, fun, arg, tgt_type=tgt_type, listen=False, **options)


def main():
    opts = salt.config.client_config(sys.argv[1])
    bus = os.path.join(opts["sock_dir"], "master_event_pub.ipc")
    threading.Thread(target=relay, args=(bus,), daemon=True).start()
    requests = Requests(opts)
    while True:
        try:
            method, args = pickle.load(sys.stdin.buffer)
        except EOFError:
            os._exit(0)
        try:
            send("reply", getattr(requests, method)(*args), None)
        except Exception as error:
            send("reply", None, repr(error))


main()
