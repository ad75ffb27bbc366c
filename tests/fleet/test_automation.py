"""The schedule, the mine, beacons, engines, returners, executors and matchers at work."""

import json
import shutil
import socket
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from harness.fleet import DUMMY, Fleet, values
from harness.guests import probe
from harness.host import Host
from harness.salt import Master
from harness.util import wait_for

ONE = {"d": {"proxytype": "dummy"}}


class Returns:
    """What the returner `rawfile_json` has written."""

    def __init__(self, folder):
        self.file = folder / "events"
        self.grant = {"rawfile_json": {"folders": {"output": {"path": str(folder), "write": True}}}}

    def __call__(self, **wanted):
        lines = self.file.read_text().splitlines() if self.file.exists() else []
        return [ret for ret in map(json.loads, lines) if wanted.items() <= ret.items()]


@pytest.fixture
def returns(tmp_path):
    (tmp_path / "out").mkdir()
    return Returns(tmp_path / "out")


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, url = [], f"http://127.0.0.1:{server.server_port}/hook"
        server.grant = {"webhook": {"endpoints": {"webhook": {"url": url}}}}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_fleet_reports_under_each_id_and_a_beacon_triggers_a_reactor(tmp_path, webhook):
    reactor = tmp_path / "restart.sls"
    reactor.write_text(
        "start:\n  local.service.start:\n    - tgt: {{ data['id'] }}\n    - arg: [apache]\n"
    )
    config = {"reactor": [{"salt/beacon/*/apache/matched": [str(reactor)]}], "job_cache": False}
    with Master(tmp_path / "master", **config) as master:
        options = {
            "mine_functions": {"name": {"mine_function": "grains.get", "key": "id"}},
            "schedule": {
                "who": {"function": "grains.get", "args": ["id"], "hours": 1, "run_on_start": True}
            },
            # Each device then needs one pillar, not two.
            "proxy_merge_grains_in_module": False,
            "engines": [{"webhook": {"tags": ["__master_dis"]}}],
            "plugin_grants": webhook.grant,
        }
        fleet = Fleet(tmp_path, [master], "auto", size=100, **options)
        watch = {
            "beacon_module": "watch",
            "function": "service.status",
            "args": ["apache"],
            "equals": False,
        }
        extra = {"beacons": {"apache": [watch]}, "mine_functions": ["test.true"]}
        master.set_pillar("auto-7", DUMMY | extra)
        with fleet:
            own = {id: id for id in [fleet.control, *fleet.ids]}

            def scheduled():
                events = master.events("salt/job/*/ret/*")
                return {it["id"]: it["return"] for it in events if it.get("schedule") == "who"}

            def mined(name):
                return values(master.job("auto-1", "mine.get", ["auto*", name]))["auto-1"]

            wait_for(lambda: scheduled() == own, 300)
            wait_for(lambda: mined("name") == own, 60)
            assert mined("test.true") == {"auto-7": True}

            master.job("auto-7", "service.stop", ["apache"])
            fired = master.wait_event("salt/beacon/auto-7/apache/matched")
            assert (fired["id"], fired["result"], fired["old"]) == ("auto-7", False, True)
            master.wait_event("salt/beacon/auto-7/apache/cleared", timeout=120)
            assert values(master.job("auto-7", "service.status", ["apache"])) == {"auto-7": True}

            master.job(
                "auto-2", "event.send", ["site/link"], {"port": "Gi0/1", "with_grains": ["os"]}
            )
            event = master.wait_event("site/link")
            assert (event["id"], event["data"]["port"], event["data"]["grains"]) == (
                "auto-2",
                "Gi0/1",
                {"os": "proxy"},
            )

            master.kill()
            (lost,) = wait_for(lambda: webhook.posts)
            assert (lost["id"], lost["tag"]) == ("auto", "__master_disconnected")


def test_each_kind_of_timing(tmp_path, returns):
    now = datetime.now()
    closed = {"start": str(now - timedelta(hours=1)), "end": str(now + timedelta(hours=1))}
    echo = {"function": "test.echo", "args": ["a=b"]}
    schedule = {
        "interval": echo | {"seconds": 0.2, "metadata": {"site": "x"}},
        "cron": echo | {"cron": "* * * * * *"},
        "start": echo | {"days": 1, "run_on_start": True},
        "skipped": echo | {"seconds": 0.2, "range": closed | {"invert": True}},
        "paused": echo | {"seconds": 0.2, "enabled": False},
        "slow": {"function": "test.sleep", "args": [600], "seconds": 0.2, "maxrunning": 2},
        "hidden": {
            "function": "test.sleep",
            "args": [600],
            "run_on_start": True,
            "jid_include": False,
        },
        "broken": echo | {"when": "whenever"},
    }
    config = {
        "schedule": schedule,
        "schedule_returner": "rawfile_json",
        "plugin_grants": returns.grant,
    }
    with Host(tmp_path, inventory=ONE, config=config | {"shutdown_timeout": 0}) as host:
        host.wait_ready()
        for name, form, more in [
            ("once", "%Y-%m-%dT%H:%M:%S", []),
            ("when", "%A %I:%M:%S%p", ["splay={start: 0, end: 1}"]),
        ]:
            soon = (datetime.now() + timedelta(seconds=8)).strftime(form)
            added = host.call(
                "d", "schedule.add", name, "function=test.true", f"{name}='{soon}'", *more
            )
            assert added["d"]["result"] is True
        wait_for(
            lambda: (
                returns(schedule="once")
                and returns(schedule="when")
                and len(returns(schedule="cron")) > 2
            ),
            60,
        )
        runs = {
            name: len(returns(schedule=name))
            for name in ("once", "when", "start", "skipped", "paused")
        }
        assert runs == {"once": 1, "when": 1, "start": 1, "skipped": 0, "paused": 0}
        ret = returns(schedule="interval")[1]
        assert (ret["id"], ret["return"], ret["fun_args"], ret["metadata"]["site"]) == (
            "d",
            "a=b",
            ["a=b"],
            "x",
        )

        running = [job["schedule"] for job in host.call("d", "saltutil.running")["d"]]
        assert (running.count("slow"), running.count("hidden")) == (2, 0)
        for name, reason in {
            "slow": "maxrunning",
            "skipped": "in_skip_range",
            "paused": "disabled",
        }.items():
            assert host.call("d", "schedule.job_status", name)["d"]["_skip_reason"] == reason
        assert (
            host.log().count("Ignoring schedule:broken: when: 'whenever' is not a date or a time")
            == 1
        )


def test_the_schedule_outlasts_a_restart_and_hides_no_change_to_the_config(tmp_path):
    def start(days):
        jobs = {name: {"function": "test.true", "days": days} for name in ("kept", "deleted")}
        return Host(tmp_path, inventory=ONE | {"e": ONE["d"]}, config={"schedule": jobs})

    def days(host, id):
        return {
            name: job["days"]
            for name, job in host.call(id, "schedule.list", "return_yaml=False")[id].items()
        }

    # As salt-proxy leaves it.
    salts = {
        "old": {"function": "test.true", "days": 7},
        "__mine_interval": {"function": "mine.update", "minutes": 5},
    }
    file = tmp_path / "etc/proxy.d/d/_schedule.conf"
    file.parent.mkdir(parents=True)
    file.write_text(yaml.safe_dump({"schedule": salts}))
    with start(1) as host:
        host.wait_ready().call("d", "schedule.add", "new", "function=test.true", "days=9")
        host.call("d", "schedule.delete", "deleted")
        host.call("d", "schedule.add", "passing", "function=test.true", "days=9", "persist=False")
    assert yaml.safe_load(file.read_text())["schedule"].keys() == {
        "kept",
        "old",
        "new",
        "__mine_interval",
    }
    with start(2) as host:
        assert days(host.wait_ready(), "d") == {"kept": 2, "old": 7, "new": 9}
        assert days(host, "e") == {"kept": 2, "deleted": 2}

        file.write_text("schedule: [")
        assert (
            str(file) in host.call("d", "schedule.add", "lost", "function=test.true", "days=1")["d"]
        )
        assert file.read_text() == "schedule: ["


def test_salts_own_entries_can_be_managed(tmp_path):
    (tmp_path / "plugins").mkdir()
    shutil.copy(probe(1), tmp_path / "plugins/probe.wasm")
    fleet = {
        "p": {
            "proxytype": "probe",
            "pillar": {"mine_interval": 5, "mine_functions": {"probe.version": []}},
        }
    }
    with Host(tmp_path, "--plugins-dir", tmp_path / "plugins", inventory=fleet | ONE) as host:
        listed = host.wait_ready().call("*", "schedule.list", "show_all=True", "return_yaml=False")
        assert {name: job["minutes"] for name, job in listed["p"].items()} == {
            "__mine_interval": 5,
            "__proxy_keepalive": 1,
        }
        assert listed["d"].keys() == {"__mine_interval"}
        wait_for(lambda: host.call("d", "mine.get", "*", "probe.version") == {"d": {"p": "1.0.0"}})

        def inits():
            return host.call("p", "probe.counts")["p"]["inits"]

        host.call("p", "schedule.modify", "__proxy_keepalive", "seconds=0.2")
        host.call("p", "probe.die")
        wait_for(lambda: inits() == 2)
        host.call("p", "schedule.disable_job", "__proxy_keepalive")
        host.call("p", "probe.die")
        host.call("p", "test.sleep", "1")
        assert inits() == 2


def test_an_engine_forwards_events_and_a_saved_beacon_comes_back(tmp_path, webhook):
    fleet = {"d": {"proxytype": "dummy", "password": "marker-5ecret"}}
    config = {
        "engines": [{"webhook": {"tags": ["salt/beacon/*", "site/"]}}],
        "plugin_grants": webhook.grant,
    }
    host = Host(tmp_path, inventory=fleet, config=config)
    with host:
        host.wait_ready().call("d", "event.send", "other/tag")
        host.call("d", "event.fire", "{note: it is marker-5ecret}", "site/note")
        assert wait_for(lambda: webhook.posts) == [
            {"id": "d", "tag": "site/note", "data": {"note": "it is <redacted>"}}
        ]

        refused = host.call("d", "beacons.add", "watch", "[{fuction: test.ping}]")["d"]
        assert not refused["result"] and "'fuction' is not one of" in refused["comment"]
        host.call(
            "d", "beacons.add", "watch", "[{function: grains.get, args: [role]}, {interval: 0.1}]"
        )
        assert host.call("d", "beacons.save")["d"]["result"]
    with host:
        host.wait_ready()
        roles = iter(range(1000))
        wait_for(lambda: host.call("d", "grains.setval", "role", next(roles)) and webhook.posts[1:])
        event = webhook.posts[1]
        assert (
            event["tag"] == "salt/beacon/d/watch/changed"
            and event["data"]["result"] != event["data"]["old"]
        )


def test_returners_get_the_return_and_one_that_fails_stops_no_other(tmp_path, returns):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as syslog:
        syslog.bind(("127.0.0.1", 0))
        syslog.settimeout(60)
        endpoint = dict(zip(("host", "port"), syslog.getsockname(), strict=True))
        grants = returns.grant | {"syslog": {"endpoints": {"syslog": endpoint}}}
        config = {"plugin_grants": grants, "syslog.facility": "LOG_LOCAL0", "syslog.tag": "net"}
        with Host(
            tmp_path, inventory={"d": {"proxytype": "dummy", "password": "lab"}}, config=config
        ) as host:
            host.wait_ready().call(
                "d", "pillar.items", flags=["--return", "nosuch,syslog,rawfile_json"]
            )
            head, body = syslog.recv(9000).decode().split(": ", 1)
            assert (head, [json.loads(body)]) == ("<134>net", returns(fun="pillar.items", id="d"))
            assert json.loads(body)["return"] == {
                "proxy": {"proxytype": "dummy", "password": "<redacted>"}
            }
            assert "The returner nosuch failed" in host.log()


def test_executors_stand_between_a_job_and_its_function(tmp_path):
    config = {
        "module_executors": ["splay", "direct_call"],
        "splaytime": 100_000,
        "shutdown_timeout": 0,
    }
    with Host(tmp_path, inventory=ONE, config=config) as host:

        def ping(executors):
            return host.call("d", "test.ping", flags=["--module-executors", executors])["d"]

        host.wait_ready()
        assert ping("direct_call") is True
        assert ping("nosuch") == "ERROR executing 'test.ping': Executor 'nosuch' is not available"
        assert host.call("d", "test.ping", flags=["-t", "2"]) != {"d": True}
        assert [job["fun"] for job in host.call("d", "saltutil.running")["d"]] == ["test.ping"]
    with Host(tmp_path, inventory=ONE, config=config | {"splaytime": 1}) as host:
        assert host.wait_ready().call("d", "test.ping") == {"d": True}


def test_a_matcher_plugin_adds_a_target_type(tmp_path):
    releases = {"old": "17.9.4", "new": "17.10.1a", "unknown": "proxy"}
    fleet = {id: {"proxytype": "dummy", "grains": {"osrelease": it}} for id, it in releases.items()}
    with Host(tmp_path, inventory=fleet) as host:
        host.wait_ready()
        assert host.call("osrelease<17.10", "test.ping", flags=["--tgt-type", "version"]) == {
            "old": True
        }
