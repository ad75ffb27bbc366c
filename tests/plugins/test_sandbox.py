"""Guests that misbehave fail one job, say why, and leave the other devices alone."""

import http.server
import json
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from harness.guests import guest
from harness.host import Host
from harness.util import wait_for

PASSWORD = "planted-Pa55word"
COMMUNITY = "planted-c0mmunity"
DEEP = json.loads('{"a": ' * 90 + '"bottom"' + "}" * 90)

# Each limit, a value that the job goes past, one that lets it through, and the job with its return.
LIMITS = [
    ("cpu_seconds", 0.2, 30, ["rogue.spin", "0.6"], True),
    ("wall_seconds", 0.2, 60, ["rogue.sleep", "0.6"], True),
    ("wall_seconds", 0.2, 60, ["wasi.sleep", "0.6"], True),
    ("memory_mb", 64, 100, ["rogue.hog", "70"], 70),
    ("handles", 3, 4, ["rogue.hoard", "4"], 4),
    ("handles", 3, 4, ["wasi.hoard", "4"], 4),
    ("reply_mb", 0.1, 1, ["rogue.huge", "110"], "x" * (110 << 10)),
    ("reply_mb", 0.1, 1, ["rogue.huge", "900"], "x" * (900 << 10)),
    ("reply_mb", 0.1, 1, ["rogue.fetch", "/large"], "x" * 200_000),
    ("log_lines_per_second", 1, 10, ["rogue.flood", "chatter", "500"], 500),
]


class Server(http.server.ThreadingHTTPServer):
    """Stands for a device, or for an address that is none of the guest's business."""

    request_queue_size = 128

    def __init__(self, name, redirect=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.name, self.redirect, self.connections = name, redirect, 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def verify_request(self, *_):
        self.connections += 1
        return True


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = b"x" * 200_000 if self.path == "/large" else self.server.name.encode()
        self.send_response(302 if self.path == "/redirect" else 200)
        self.send_header("Location", str(self.server.redirect))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Lab:
    """One host, whose devices differ only in what they grant."""

    def __init__(self, directory):
        self.other = Server("other")
        self.device = Server("device", redirect=self.other.url)
        self.data, self.private = directory / "data", directory / "private.txt"
        self.data.mkdir()
        self.private.write_text("private")
        (self.data / "note.txt").write_text("shared")
        (self.data / "link").symlink_to(self.private)
        self.inventory = {"neighbour": {"proxytype": "dummy"}}
        self.add("plain")
        self.add("changing", folders={"data": str(self.data)})
        self.add("reader", folders={"data": str(self.data)})
        self.add("writer", folders={"data": {"path": str(self.data), "write": True}})
        self.add("linked", endpoints={"other": {"url": self.other.url}})
        self.udp = socket.socket(type=socket.SOCK_DGRAM)
        self.udp.bind(("127.0.0.1", 0))
        self.unix = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.unix.bind(str(directory / "log"))
        self.add(
            "udp", endpoints={"other": {"host": "127.0.0.1", "port": self.udp.getsockname()[1]}}
        )
        self.add("unix", endpoints={"other": {"path": self.unix.getsockname()}})
        self.add("deep")
        self.inventory["deep"]["pillar"] = DEEP
        self.add("pathed")
        self.inventory["pathed"] |= {"path": self.unix.getsockname(), "port": None}
        self.add("confided", secrets=["password"])
        self.add("caller", calls=["cp.cache_local_file", "grains.setval"])
        for number in range(3):
            self.add(f"spinner{number}", limits={"cpu_seconds": 600})
        for key, tight, loose, *_ in LIMITS:
            self.add(f"tight-{key}", limits={key: tight})
            self.add(f"loose-{key}", limits={key: loose})
        plugins = directory / "plugins"
        plugins.mkdir()
        for name, built in {"rogue": "rogue", "greeter": "greeter", "wasi": "wasi_user"}.items():
            shutil.copy(guest(built), plugins / f"{name}.wasm")
        config = {"plugins_dir": str(plugins), "webhook": {"token": COMMUNITY}}
        self.host = Host(directory, "-l", "info", config=config, inventory=self.inventory)

    def add(self, id, **grant):
        self.inventory[id] = {
            "proxytype": "rogue",
            "host": "127.0.0.1",
            "port": self.device.server_port,
            "url": self.device.url,
            "username": "lab",
            "password": PASSWORD,
            "pillar": {
                "plugin_grants": {"rogue": grant, "wasi": dict(grant)},
                "site": "visible-site",
                "snmp": {"community": COMMUNITY},
                "notes": [f"the login is lab/{PASSWORD}"],
                "backup": f"https://lab:{PASSWORD}@backup.example/",
            },
        }

    def call(self, id, *job):
        done = self.host.run("call", "--out", "json", id, *job)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)[id]

    def fails(self, id, *job):
        """The job's message, once it is clear that the device and its neighbour still answer."""
        done = self.host.run("call", "--out", "json", id, *job)
        assert done.returncode != 0, done.stdout[:1000]
        assert self.host.call(f"{id},neighbour", "test.ping", flags=["-L"]) == {
            id: True,
            "neighbour": True,
        }
        return json.loads(done.stdout)[id]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("sandbox"))
    with lab.host, lab.device, lab.other, lab.udp, lab.unix:
        lab.host.wait_ready(*lab.inventory)
        yield lab
        lab.device.shutdown()
        lab.other.shutdown()


@pytest.mark.parametrize(
    ("key", "job", "result"),
    [pytest.param(key, job, result, id="-".join(job)) for key, _, _, job, result in LIMITS],
)
def test_a_limit_names_the_setting_that_raises_it(lab, key, job, result):
    plugin = job[0].split(".")[0]
    assert f"raise plugin_grants:{plugin}:limits:{key}" in lab.fails(f"tight-{key}", *job)
    assert lab.call(f"loose-{key}", *job) == result


@pytest.mark.parametrize(
    ("id", "job", "message"),
    [
        ("tight-cpu_seconds", ["rogue.spin"], "plugin rogue computed for more than 0.2 s"),
        ("tight-wall_seconds", ["rogue.linger"], "plugin rogue did not finish within 0.2 s"),
        ("plain", ["rogue.hog", "2000"], "plugin rogue needs more than 64 MiB of memory"),
        ("plain", ["rogue.recurse", "native=true"], "plugin rogue overflowed its stack"),
        ("plain", ["rogue.recurse", "native=false"], "plugin rogue overflowed its stack"),
        ("plain", ["rogue.panic", "out of cheese"], "plugin rogue panicked: out of cheese ("),
        ("plain", ["rogue.panic_fresh", "no more"], "plugin rogue panicked: no more ("),
        ("plain", ["rogue.huge", "17000"], "plugin rogue passed a value of more than 16 MiB"),
        ("tight-reply_mb", ["rogue.many", "50000"], "raise plugin_grants:rogue:limits:reply_mb"),
        ("plain", ["rogue.nested", "500"], "nested more than 100 levels deep"),
        ("plain", ["rogue.hoard", "1000"], "plugin rogue needs more than 64 open handles"),
        ("plain", ["rogue.stash", "2000"], "more than 1 MiB in __context__"),
        ("plain", ["rogue.bounce"], "nested more than 32 deep: rogue.bounce -> "),
        ("plain", ["rogue.call_on_driver", "rogue.huge", "1"], "call the Rust function instead"),
        (
            "plain",
            ["rogue.call_on_driver", "greeter.call", "rogue.huge", "1"],
            "rogue.call_on_driver -> greeter.call -> rogue.huge",
        ),
        ("plain", ["wasi.exit"], "plugin wasi called exit"),
        ("plain", ["greeter.fetch", "/"], "must list http in needs.transports"),
        ("plain", ["greeter.call", "grains.items"], "must list grains.items in needs.calls"),
    ],
)
def test_a_fault_fails_one_job(lab, id, job, message):
    assert message in lab.fails(id, *job)


def test_plugins_call_each_other_and_themselves(lab):
    assert lab.call("plain", "greeter.call", "greeter.hello", "you") == "Hello, you!"
    assert lab.call("plain", "rogue.call", "greeter.whoami") == "plain"
    assert lab.call("plain", "rogue.call", "rogue.huge", "1") == "x" * 1024


def test_the_deepest_value_passes_through_an_import(lab):
    assert lab.call("deep", "rogue.call", "test.echo", json.dumps(DEEP)) == DEEP
    assert b"bottom".hex() in lab.call("deep", "rogue.snoop", "[]")[1]


def test_endless_loops_leave_room_for_a_neighbour_and_can_be_killed(lab):
    def running():
        jobs = lab.host.call("spinner*", "saltutil.running").values()
        return all(jobs) and next(iter(jobs))[0]["jid"]

    with ThreadPoolExecutor() as pool:
        spinning = pool.submit(lab.host.run, "call", "spinner*", "rogue.spin")
        jid = wait_for(running)
        try:
            assert lab.call("neighbour", "pkg.version", "apache") == "2.4"
            assert running() == jid
        finally:
            lab.host.call("spinner*", "saltutil.kill_job", jid)
        assert spinning.result().returncode != 0
    assert list(lab.host.call("spinner*", "test.ping").values()) == [True] * 3


def test_a_log_flood_is_cut_short(lab):
    message = lab.fails("plain", "rogue.flood", "deluge", "10000000")
    assert "plugin rogue logs more than 100 lines a second" in message
    assert 0 < lab.host.log().count("deluge ") < 2000
    assert "Dropping lines: plugin rogue logs more than 100" in lab.host.log()


def test_a_guest_cannot_forge_a_log_line(lab):
    lab.call("reader", "rogue.flood", r'"first\nforged\e[2J"', "1")
    lab.call("reader", "wasi.print", "through stdout")
    log = lab.host.log()
    assert r"first\nforged" in log and "\nforged" not in log and "\x1b" not in log
    assert "through stdout" in log


def test_a_guest_reaches_only_its_own_device(lab):
    before, port = lab.other.connections, lab.other.server_port
    assert lab.call("plain", "rogue.fetch", "/") == "device"
    assert "plugin_grants:rogue:endpoints:other" in lab.fails("plain", "rogue.fetch", "/", "other")
    assert "needs.endpoints" in lab.fails("linked", "rogue.dial", f"127.0.0.1:{port}")
    assert "unknown option 'port'" in lab.fails("plain", "rogue.dial", "device", f"port={port}")
    assert "access-denied" in lab.fails("plain", "wasi.dial", port)
    for path in (lab.other.url, f"//127.0.0.1:{port}/", f"@127.0.0.1:{port}/", "/redirect"):
        assert lab.host.call("plain", "rogue.fetch", path)["plain"] != "other"
    assert lab.other.connections == before
    assert lab.call("linked", "rogue.fetch", "/", "other") == "other"


def test_a_datagram_goes_only_to_a_granted_endpoint(lab):
    assert "plugin_grants:rogue:endpoints:other" in lab.fails("plain", "rogue.tell", "other", "no")
    assert "needs a host and a port" in lab.fails("pathed", "rogue.tell", "device", "no")
    for id, listener in {"udp": lab.udp, "unix": lab.unix}.items():
        lab.call(id, "rogue.tell", "other", "hello")
        listener.settimeout(10)
        assert listener.recv(100) == b"hello"


def test_files_are_reached_only_through_granted_folders(lab):
    assert "set plugin_grants:rogue:folders:data" in lab.fails("plain", "rogue.read", "note.txt")
    assert "needs.folders" in lab.fails("reader", "rogue.read", "private.txt", lab.private.parent)
    assert lab.call("reader", "rogue.read", "note.txt") == "shared"
    for path in ("../private.txt", lab.private, "link"):
        assert "leads out of the folder" in lab.fails("reader", "rogue.read", path)
        assert "not-permitted" in lab.fails("reader", "wasi.read", path)

    assert "write: true" in lab.fails("reader", "rogue.write", "new.txt", "text")
    assert "write: true" in lab.fails("reader", "rogue.remove", "note.txt")
    assert "leads out of the folder" in lab.fails("writer", "rogue.write", "../private.txt", "lost")
    assert lab.call("writer", "rogue.write", "a/new.txt", "text") == ["a", "link", "note.txt"]
    lab.call("writer", "rogue.append", "a/new.txt", "ile")
    assert (lab.data / "a/new.txt").read_text() == "textile"
    lab.call("writer", "rogue.append", "a/log", "text")
    (lab.data / "note.txt").chmod(0o640)
    lab.call("writer", "rogue.write", "note.txt", "shared")
    modes = [
        (lab.data / name).stat().st_mode & 0o777 for name in ("a/new.txt", "a/log", "note.txt")
    ]
    assert modes == [0o600, 0o600, 0o640]
    lab.call("writer", "rogue.remove", "a/log")
    assert "leads out of the folder" in lab.fails("writer", "rogue.append", "link", "lost")
    lab.call("writer", "rogue.remove", "a/new.txt")
    assert not list((lab.data / "a").iterdir())
    assert lab.private.read_text() == "private"


def test_wasi_shows_nothing_but_the_granted_folders(lab):
    nothing = {"environment": 0, "arguments": [], "folders": []}
    assert lab.call("plain", "wasi.surroundings") == nothing
    assert lab.call("reader", "wasi.surroundings") == nothing | {"folders": ["/data"]}
    assert lab.call("reader", "wasi.read", "note.txt") == "shared"


def test_a_changed_grant_takes_effect_in_the_running_driver(lab):
    assert lab.call("changing", "rogue.read", "note.txt") == "shared"
    assert len(lab.call("changing", "rogue.fetch", "/large")) == 200_000
    lab.add("changing", limits={"reply_mb": 0.1})
    lab.host.inventory.write_text(yaml.safe_dump(lab.inventory))
    lab.host.signal(signal.SIGHUP)
    wait_for(lambda: lab.call("changing", "pillar.get", "plugin_grants:rogue:limits"))
    assert "reply_mb" in lab.fails("changing", "rogue.fetch", "/large")
    assert "folders:data" in lab.fails("changing", "rogue.read", "note.txt")


def test_no_route_leads_to_a_password(lab):
    routes = [
        ["pillar.items"],
        ["pillar.raw"],
        ["pillar.data"],
        ["pillar.item", "proxy", "snmp", "notes", "backup"],
        ["config.items"],
        ["config.get", "proxy"],
        ["config.option", "proxy"],
        ["config.option", "snmp"],
        ["test.get_opts"],
        ["grains.items"],
        ["greeter.call", "test.echo", "x"],
        ["saltutil.running"],
        ["cp.get_file_str", str(lab.host.inventory)],
    ]
    seen = [
        bytes.fromhex(text).decode()
        for text in lab.call("plain", "rogue.snoop", json.dumps(routes))
    ]
    assert sum("visible-site" in text for text in seen) >= 2
    assert [text for text in seen if PASSWORD in text or COMMUNITY in text] == []
    for function, path in (
        ["pillar.get", "proxy:password"],
        ["pillar.get", "snmp:community"],
        ["config.get", "proxy:password"],
        ["config.get", "webhook:token"],
    ):
        message = lab.fails("plain", "rogue.snoop", json.dumps([[function, path]]))
        assert message.endswith(f"add {path} to plugin_grants:rogue:pillar")
    # Matching would otherwise give it away one guess at a time.
    for guess in (
        ["match.pillar", f"proxy:password:{PASSWORD}"],
        ["match.compound", "I@snmp:community:p*"],
    ):
        assert lab.call("plain", *guess) is True
        assert "may not use the secret" in lab.fails("plain", "rogue.call", *guess)


def test_a_secret_needs_its_grant_and_stays_out_of_errors_and_logs(lab):
    for function in ("rogue.secret", "rogue.type_secret"):
        message = lab.fails("plain", function, "password")
        assert "add password to plugin_grants:rogue:secrets" in message
    assert bytes.fromhex(lab.call("confided", "rogue.secret", "password")).decode() == PASSWORD
    assert lab.call("confided", "rogue.type_secret", "password") is True
    assert PASSWORD not in lab.fails("confided", "rogue.panic", f"it is {PASSWORD}")
    lab.call("confided", "rogue.flood", f"it is {PASSWORD}", "1")
    assert "it is <redacted>" in lab.host.log()
    assert PASSWORD not in lab.host.log()


def test_what_acts_on_the_proxys_machine_needs_a_grant(lab):
    for function, *args in (
        ["cp.cache_local_file", lab.private],
        ["grains.setval", "role", "core"],
    ):
        message = lab.fails("plain", "rogue.call", function, *args)
        assert f"add {function} to plugin_grants:rogue:calls" in message
        assert lab.call("caller", "rogue.call", function, *args)
    assert lab.host.call("plain,caller", "grains.get", "role", flags=["-L"]) == {
        "plain": "",
        "caller": "core",
    }
    for function in ("cp.get_file_str", "cp.hash_file", "cp.stat_file"):
        assert lab.call("plain", function, lab.private)
        lab.fails("plain", "rogue.call", function, lab.private)
    assert "may not call saltutil.sync_all" in lab.fails(
        "caller", "rogue.call", "saltutil.sync_all"
    )


def test_a_plugin_cannot_borrow_anothers_grant(lab):
    message = lab.fails("reader", "rogue.call", "wasi.read", "note.txt")
    assert "add wasi.read to plugin_grants:rogue:calls" in message
