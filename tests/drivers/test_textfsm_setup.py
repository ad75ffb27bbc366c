"""With no TextFSM templates, an error names the command that installs them."""

import functools
import http.server
import re
import shlex
import subprocess
import sys
import threading

import pytest
from harness.fakenos import Fakenos
from harness.host import Host, proxyhost
from harness.life import DUMMY

NO_SETTING = {"NET_TEXTFSM": ""}
CLOCK = ["show clock", "cisco_ios", 'output="*18:57:38.347 UTC Mon Oct 19 2015"']


def command_in(message):
    return shlex.split(re.search(r"run `proxyhost (.*?)`", message)[1])


def test_the_error_names_the_folder_and_a_running_host_looks_there(tmp_path):
    plugins = tmp_path / "my plugins"
    plugins.mkdir()
    config = {"plugins_dir": str(plugins)}
    with Host(tmp_path, config=config, inventory={"r1": DUMMY}, env=NO_SETTING) as host:
        before = host.wait_ready().call("r1", "textfsm.index", *CLOCK)["r1"]
        if before["result"]:
            pytest.skip("this machine's Python has ntc-templates")
        command = command_in(before["comment"])
        assert command == ["plugin", "setup-textfsm", "--plugins-dir", str(plugins)]

        (tmp_path / "other.whl").write_text("something else")
        refused = proxyhost(*command, "--from", tmp_path / "other.whl")
        assert refused.returncode == 1 and "SHA-256" in refused.stderr
        assert not list(plugins.iterdir())

        (plugins / "ntc-templates").mkdir()
        (plugins / "ntc-templates/index").write_text("Template, Command\nclock.textfsm, show clock")
        template = "Value YEAR (\\d{4})\n\nStart\n  ^.* ${YEAR} -> Record\n"
        (plugins / "ntc-templates/clock.textfsm").write_text(template)
        assert host.call("r1", "textfsm.index", *CLOCK)["r1"]["out"] == [{"year": "2015"}]


@pytest.mark.slow
def test_the_named_command_makes_every_parser_work(tmp_path):
    with Fakenos(tmp_path, ["cisco_ios"]) as lab:
        netmiko = lab.settings("cisco_ios")
        napalm = {key: it for key, it in netmiko.items() if key != "device_type"}
        devices = {"netmiko": netmiko, "napalm": napalm | {"proxytype": "napalm", "driver": "ios"}}
        with Host(tmp_path / "host", config={}, inventory=devices, env=NO_SETTING) as host:

            def parse():
                return [
                    host.call("netmiko", "netmiko.send_command", "show clock", "use_textfsm=True"),
                    host.call("napalm", "net.cli", "show clock", "textfsm_parse=True"),
                    host.call("netmiko", "textfsm.index", *CLOCK),
                ]

            host.wait_ready()
            (command,) = {tuple(command_in(str(answer))) for answer in parse()}
            done = proxyhost(*command)
            assert done.returncode == 0, done.stderr
            by_netmiko, by_napalm, by_index = parse()
    assert by_netmiko["netmiko"][0]["year"]
    assert by_napalm["napalm"]["out"]["show clock"][0]["year"]
    assert by_index["netmiko"]["out"][0]["year"] == "2015"


@pytest.mark.slow
def test_a_machine_without_python_installs_from_a_url(tmp_path):
    words = f"-m pip download --no-deps --dest {tmp_path} ntc-templates==9.3.0"
    subprocess.run([sys.executable, *words.split()], capture_output=True, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{tmp_path.name}/{wheel.name}"
        command = ["plugin", "setup-textfsm", "--plugins-dir", tmp_path / "plugins", "--from", url]
        # The second run replaces the folder of the first.
        runs = [proxyhost(*command, env={"PYTHON": "/nosuch"}) for _ in range(2)]
        server.shutdown()
    assert [done.returncode for done in runs] == [0, 0], runs[0].stderr
    (folder,) = (tmp_path / "plugins").iterdir()
    assert {"index", "LICENSE", "cisco_ios_show_version.textfsm"} < {
        it.name for it in folder.iterdir()
    }

    (folder / "index").write_text("the site's own")
    again = proxyhost(*command[:-1], wheel)
    (kept,) = (tmp_path / "plugins").glob("ntc-templates.*")
    assert str(kept) in again.stdout
    assert (kept / "index").read_text() == "the site's own" != (folder / "index").read_text()
