"""Serves many scripts on loopback, by SSH or telnet. It needs the Python that has paramiko.

It reads `{name: class name}` as a line of JSON, and prints `{name: port}`. For each further line,
it prints what was typed in the last session of each.
"""

import contextlib
import json
import selectors
import socket
import sys
import threading

import paramiko

from .device import PASSWORD, Session
from .scripts import OTHER_RELEASES, script_for
from .telnet import converse

METHODS = {"password": "password", "none": "none", "consent": "password,keyboard-interactive"}


class Gate(paramiko.ServerInterface):
    def __init__(self, script):
        self.script, self.has_shell = script, threading.Event()

    def _verdict(self, user, auth, is_right=True):
        is_right &= (user, auth) == (self.script.ssh_user, self.script.auth)
        return paramiko.AUTH_SUCCESSFUL if is_right else paramiko.AUTH_FAILED

    def get_allowed_auths(self, _):
        return METHODS[self.script.auth]

    def check_auth_none(self, user):
        return self._verdict(user, "none")

    def check_auth_password(self, user, password):
        return self._verdict(user, "password", password == PASSWORD)

    def check_auth_interactive(self, user, _):
        self.user = user
        consent = ("Do you accept and acknowledge the statement above ? (yes/no) : ", True)
        return paramiko.InteractiveQuery("", "", consent, ("Password: ", False))

    def check_auth_interactive_response(self, answers):
        return self._verdict(self.user, "consent", answers == ["yes", PASSWORD])

    def check_channel_request(self, *_):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_pty_request(self, *_):
        return True

    def check_channel_shell_request(self, _):
        self.has_shell.set()
        return True


def serve(peer, session, is_telnet, key):
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if is_telnet:
        return converse(session, peer)
    with contextlib.suppress(paramiko.SSHException, EOFError, OSError):
        transport, gate = paramiko.Transport(peer), Gate(session.script)
        # It would otherwise wake ten times a second.
        peer.settimeout(5)
        transport.add_server_key(key)
        transport.start_server(server=gate)
        if (channel := transport.accept(120)) and gate.has_shell.wait(120):
            converse(session, channel)
    return None


def listen(listeners, sessions):
    key = paramiko.ECDSAKey.generate()
    while True:
        for ready, _ in listeners.select():
            name, script = ready.data
            is_telnet = name.endswith("_telnet")
            sessions[name] = Session(script, is_telnet)
            args = [ready.fileobj.accept()[0], sessions[name], is_telnet, key]
            threading.Thread(target=serve, args=args, daemon=True).start()


def main():
    listeners, ports, sessions = selectors.DefaultSelector(), {}, {}
    for name, class_name in json.loads(sys.stdin.readline()).items():
        listener = socket.create_server(("127.0.0.1", 0))
        script = OTHER_RELEASES.get(name) or script_for(class_name)
        listeners.register(listener, selectors.EVENT_READ, (name, script))
        ports[name] = listener.getsockname()[1]
    threading.Thread(target=listen, args=[listeners, sessions], daemon=True).start()
    print(json.dumps(ports), flush=True)
    for _ in sys.stdin:
        print(json.dumps({name: it.log for name, it in list(sessions.items())}), flush=True)


if __name__ == "__main__":
    main()
