"""Runs real netmiko against each script, and prints what it typed as JSON.

It needs the Python that has netmiko. The device answers within netmiko's own thread, on a clock
that only `sleep` moves, so nothing races and nothing waits.
"""

import json
import sys
import time
import types

from .device import PASSWORD, SECRET, SHOW, USER, Session
from .scripts import OTHER_RELEASES, script_for

LINES = ["first line", "second line"]


def stop_the_clock():
    now = [time.time()]
    time.time = lambda: now[0]
    time.sleep = lambda seconds: now.__setitem__(0, now[0] + seconds)


class Wire:
    """Stands for a socket, and for a channel of SSH."""

    def __init__(self, session):
        self.session, self.unread = session, session.feed().encode()
        self.transport = types.SimpleNamespace(is_active=lambda: not session.is_over)

    def sendall(self, data):
        if self.session.is_over:
            raise OSError("the device has hung up")
        self.unread += self.session.feed(data.decode(errors="ignore")).encode()

    def recv_ready(self):
        return bool(self.unread)

    def recv(self, count):
        data, self.unread = self.unread[:count], self.unread[count:]
        return data

    def settimeout(self, _):
        pass

    def close(self):
        pass


def connect(driver, device_type, session, secret):
    import paramiko
    from netmiko._telnetlib import telnetlib

    wire = type("Channel", (Wire, paramiko.Channel), {})(session)
    telnetlib.Telnet.open = lambda telnet, *_: setattr(telnet, "sock", wire)
    telnetlib.Telnet.sock_avail = lambda _: wire.recv_ready()

    def build_client(connection):
        kind = type(connection._get_ssh_client_instance()).__name__
        auth = {"SSHClient_noauth": "none", "SSHClient_interactive": "consent"}.get(
            kind, "password"
        )

        def log_in(username, **_):
            assert (auth, username) == (session.script.auth, session.script.ssh_user)

        return types.SimpleNamespace(
            connect=log_in, invoke_shell=lambda **_: wire, close=wire.close
        )

    # The driver for AsterNOS reads `_cli_mode` before it has set it.
    changes = {"_build_ssh_client": build_client, "_cli_mode": "klish"}
    patched = type(driver.__name__, (driver,), changes)
    login = {"username": USER, "password": PASSWORD, "secret": secret}
    return patched(host="127.0.0.1", device_type=device_type, **login)


def outcome(method, *args, **kwargs):
    try:
        method(*args, **kwargs)
    except (NotImplementedError, AttributeError):
        return "unsupported"
    except Exception as error:
        return f"failed: {type(error).__name__}"
    return "done"


def run(name, driver):
    device_type = name.partition("+")[0]
    script = OTHER_RELEASES.get(name) or script_for(driver.__name__)
    session = Session(script, device_type.endswith("_telnet"))
    found = {"class": driver.__name__, "outcomes": {}, "typed": session.log, "logout": []}
    try:
        connection = connect(driver, device_type, session, "" if "no-secret" in name else SECRET)
    except Exception as error:
        return found | {"outcomes": {"login": f"failed: {error!r}"}}
    found["outcomes"] = {
        "enable": outcome(connection.enable),
        "push": outcome(connection.send_config_set, LINES, **script.push),
        "commit": outcome(connection.commit, **script.commit),
        "save": outcome(connection.save_config),
        "show": outcome(connection.send_command, SHOW),
    }
    outcome(lambda: connection.check_config_mode() and connection.exit_config_mode())
    found["typed"] = list(session.log)
    connection.disconnect()
    return found | {"logout": session.log[len(found["typed"]) :]}


def main():
    stop_the_clock()
    from netmiko.ssh_dispatcher import CLASS_MAPPER

    names = [name for name in CLASS_MAPPER if not name.endswith("_serial") and name != "autodetect"]
    found = {
        name: run(name, CLASS_MAPPER[name.partition("+")[0]]) for name in [*names, *OTHER_RELEASES]
    }
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
