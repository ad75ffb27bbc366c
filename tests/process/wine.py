"""The Windows build, under Wine. `make test-wine` runs this; the ordinary suite does not."""

import json
import os
import subprocess

import pytest
from harness.process import Process
from harness.util import require, wait_for

EXE = os.environ.get("PROXYHOST_EXE", "")


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    def __init__(self, folder):
        self.dir = folder
        self.env = os.environ | {"WINEPREFIX": str(folder / "prefix"), "WINEDEBUG": "-all"}

    def run(self, *words):
        # To a file, since Wine's own services would hold a pipe open.
        with (self.dir / "output").open("w+", errors="replace") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            code = subprocess.run(["wine", *words], env=self.env, timeout=300, **streams).returncode
            output.seek(0)
            text = output.read()
        print(words, code, text)
        return code, text

    def call(self, *words):
        text = self.run(EXE, "call", "--out", "json", *words)[1]
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0] if "{" in text else {}


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    require("wine"), require(EXE)
    wine = Wine(tmp_path_factory.mktemp("wine"))
    (wine.dir / "prefix").mkdir()
    # The boot that fills a prefix cannot start services, so that one ends first.
    wine.run("wineboot", "--init")
    subprocess.run([require("wineserver"), "--wait"], env=wine.env, timeout=120, check=True)
    server = Process([require("wineserver"), "-f", "-p"], wine.dir / "server.log", env=wine.env)
    # Rust's standard library needs this one function, which Wine 8 lacks.
    library = wine.dir / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():
        exports = wine.dir / "random.def"
        exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        build = [require("x86_64-w64-mingw32-gcc"), "-shared", "-o", library, exports]
        subprocess.run(build, check=True)
    yield wine
    # SIGINT has the server end its prefix's processes.
    server.send_signal(2)
    server.wait(60)


@pytest.fixture
def config(wine, master, tmp_path):
    """The flags for a dummy device on the master."""

    def config(id):
        master.set_pillar(id, {"proxy": {"proxytype": "dummy"}})
        folders = {"root_dir": windows(tmp_path), "compiled_dir": windows(wine.dir / "compiled")}
        (tmp_path / "proxy").write_text(json.dumps(master.proxy_config() | folders | {"id": id}))
        return ["-c", windows(tmp_path)]

    return config


def test_version(wine):
    assert "proxyhost " in wine.run(EXE, "--version")[1]


def test_call_runs_a_driver_and_commands(wine):
    dummy = ["--proxytype", "dummy", "dummy"]
    assert "coreutils" in wine.call(*dummy, "pkg.list_pkgs")["dummy"]
    got = wine.call(*dummy, "cmd.run_all", 'echo "a b"& exit 3')["dummy"]
    assert (got["stdout"], got["retcode"]) == ('"a b"', 3)
    assert "Timed out" in wine.call(*dummy, "cmd.run", "ping -n 30 127.0.0.1", "timeout=1")["dummy"]


def test_at_a_console(wine, master, config, tmp_path):
    flags, since = config("wine-console"), master.mark()
    host = Process(["wine", EXE, "run", *flags], tmp_path / "log", env=wine.env)
    try:
        master.wait_event("salt/minion/wine-console/start", since, timeout=180)
        assert master.job("wine-console", "test.ping")["wine-console"]["return"] is True
        assert wine.call(*flags, "wine-console", "test.echo", "pipe") == {"wine-console": "pipe"}
        assert "already running" in wine.run(EXE, "run", *flags)[1]
        assert master.job("wine-console", "minion.kill")["wine-console"]["return"]["retcode"] == 0
        assert host.wait(60) == 0
    finally:
        host.end()
        print((tmp_path / "log").read_text())


def test_as_a_service(wine, master, config):
    id, since = "wine-service", master.mark()
    line = subprocess.list2cmdline([windows(EXE), "run", *config(id)])
    assert wine.run("sc", "create", "edge", "binpath=", line)[0] == 0
    assert wine.run("net", "start", "edge")[0] == 0
    master.wait_event(f"salt/minion/{id}/start", since, timeout=180)
    since = master.mark()
    got = master.job(id, "minion.restart")[id]["return"]
    assert got["comment"] == [
        "Using windows service manager to restart edge",
        "Service restart successful",
    ]
    master.wait_event(f"salt/minion/{id}/start", since, timeout=180)
    assert wine.run("net", "stop", "edge")[0] == 0
    wait_for(lambda: wine.call(*config(id), id, "test.ping") == {})
