"""A device's settings are checked before any login, and a guard is honoured or refused."""

import base64
import json
import shutil
from pathlib import Path

import pytest
import yaml
from harness.doctor import examine
from harness.guests import bundled
from harness.host import Host, proxyhost
from harness.lab import Lab
from harness.python import PythonLab, serving
from harness.sshd import Sshd, keygen
from harness.toy import Toy
from harness.util import ROOT, wait_for
from harness.vendors import vendors

pytestmark = pytest.mark.timeout(1200)

PIN = "SHA256:" + "A" * 43
REFERENCES = [
    "sdb://vault/marker",
    "secret:env:marker",
    "-----BEGIN PGP MESSAGE-----\n\nmarker\n-----END PGP MESSAGE-----\n",
    "NACL[marker]",
    "ENC[AES256_GCM,data:marker]",
    "$ANSIBLE_VAULT;1.1;AES256\nmarker",
    "{{ marker }}",
]


def answers(directory, devices, *call, pillar=None, config=None):
    """What each device returns, with no host running. `pillar` has each one's further settings."""
    (directory / "etc").mkdir(exist_ok=True)
    (directory / "pillar").mkdir(exist_ok=True)
    roots = {"file_client": "local", "pillar_roots": {"base": [str(directory / "pillar")]}}
    (directory / "etc/proxy").write_text(json.dumps(roots | (config or {})))
    top = {name: [name] for name in pillar or {}}
    (directory / "pillar/top.sls").write_text(json.dumps({"base": top}))
    for name, settings in (pillar or {}).items():
        (directory / f"pillar/{name}.sls").write_text("#!yaml\n" + json.dumps({"proxy": settings}))
    (directory / "devices.json").write_text(json.dumps(devices))
    words = ["call", "-c", "etc", "--inventory", "devices.json", "--out", "json", "*"]
    done = proxyhost(*words, *(call or ["test.ping"]), cwd=directory, home=directory, timeout=600)
    assert done.stdout.startswith("{"), done.stderr
    assert "marker" not in done.stdout + done.stderr
    return json.loads(done.stdout)


def rest(server, **changes):
    return {"proxytype": "rest_sample", "url": f"http://{server.address}/"} | changes


def passwords(server):
    sent = (headers.get("Authorization", "Basic ") for _, _, headers, _ in server.seen)
    return {base64.b64decode(header[6:]).decode().partition(":")[2] for header in sent}


@pytest.fixture(scope="module")
def sshd():
    with Sshd() as server:
        yield server


@pytest.fixture
def web():
    with serving(lambda *_: {"ret": True}) as server:
        yield server


def test_a_wrong_setting_stops_its_device_before_a_login(tmp_path, sshd):
    jump = {"jump_host": f"127.0.0.1:{sshd.port}"}
    faults = [
        ({"host_key_fingerprints": PIN}, "did you mean 'host_key_fingerprint'"),
        ({"strict_host_key": True}, "did you mean 'strict_host_keys'"),
        ({"StrictHostKeyChecking": "yes"}, "did you mean 'strict_host_keys'"),
        ({"pasword": "marker"}, "'pasword' is not a setting; did you mean 'password'"),
        ({"sudo-user": "nobody"}, "did you mean 'sudo_user'"),
        ({"shel": "/bin/bash"}, "did you mean 'shell'"),
        ({"always_alve": False}, "did you mean 'always_alive'"),
        ({"optional_args": {"ssh_strcit": True}}, "optional_args: 'ssh_strcit'"),
        ({"optional-args": {"ssh_strict": True}}, "did you mean 'optional_args'"),
        (jump | {"jump_settings": {"Password": "marker"}}, "jump_settings: 'Password'"),
        ({"strict_host_keys": "maybe"}, "'strict_host_keys' must be true or false"),
        ({"timeout": "soon"}, "'timeout' must be a number"),
        ({"strict_host_keys": False, "ssh_strict": True}, "contradicts 'ssh_strict'"),
        ({"disabled_algorithms": {"cipher": ["aes128-ctr"]}}, "disabled_algorithms has 'cipher'"),
        ({"proxy_command": "nc %h %p"}, "'proxy_command' is not supported"),
        ({"ssh_args": "-D 1080"}, "ssh_args: only"),
    ]
    devices = {f"d{at}": sshd.settings(**changes) for at, (changes, _) in enumerate(faults)}
    own = {"site": "ams", "role": "edge", "ports": 48, "users": ["a"], "id": 7, "host_name": "x"}
    own |= {"password2": "other", "ssh_port": sshd.port, "timeouts": 1, "site_keys": ["timeouts"]}
    before = sshd.logins()
    got = answers(tmp_path, devices | {"sound": sshd.settings()}, pillar={"sound": own})
    assert got.pop("sound") is True
    for at, (_, expected) in enumerate(faults):
        assert expected in got[f"d{at}"]
    assert sshd.logins() == before + 1


def test_the_keys_of_real_pillars_are_no_near_misses(tmp_path):
    netmiko = dict.fromkeys(["verbose", "fast_cli", "use_keys", "allow_agent", "ssh_strict"], False)
    netmiko |= dict.fromkeys(["conn_timeout", "banner_timeout", "auth_timeout", "keepalive"], 5)
    netmiko |= {"global_delay_factor": 2, "session_timeout": 60, "blocking_timeout": 20}
    netmiko |= {"session_log": "/dev/null", "encoding": "ascii", "sock": None, "secret": ""}
    salt = {"multiprocessing": False, "always_alive": True, "connection_timeout": 300}
    napalm = {"config_lock": False, "dest_file_system": "flash:", "inline_transfer": True}
    napalm |= {"transport": "telnet", "auto_rollback_on_error": True, "canonical_int": False}
    with Toy(lambda _: "toy#") as toy:
        ios = toy.settings("cisco_ios", proxytype="napalm", driver="ios", provider=None)
        devices = {
            "netmiko": toy.settings("cisco_ios", **netmiko, **salt),
            "napalm": ios | salt | {"optional_args": netmiko | napalm},
            "nxos": toy.settings(
                "cisco_nxos", proxytype="nxos", prompt_name="toy", key_accept=True
            ),
        }
        assert answers(tmp_path, devices) == dict.fromkeys(devices, True)


def test_a_reference_is_never_sent(tmp_path, web, sshd):
    pillar = {f"p{at}": {"password": text} for at, text in enumerate(REFERENCES)}
    devices = dict.fromkeys(pillar, rest(web, username="u"))
    snmp = {"proxytype": "snmp", "host": "127.0.0.1", "port": web.server_port}
    for key, device in {
        "token": rest(web),
        "passphrase": sshd.key_settings(),
        "sudo_password": sshd.settings(),
        "enable_password": sshd.settings(proxytype="netmiko", device_type="linux"),
        "community": snmp,
        "auth_password": snmp | {"username": "u"},
    }.items():
        devices[key], pillar[key] = device, {key: REFERENCES[0]}
    devices["url"], pillar["url"] = (
        {"proxytype": "restconf"},
        {"url": f"http://u:${{marker}}@{web.address}"},
    )
    before = sshd.logins()
    for name, answer in answers(tmp_path, devices, pillar=pillar).items():
        (key,) = pillar[name]
        assert f"'{key}' holds a reference" in answer
    assert (web.seen, sshd.logins()) == ([], before)


def test_a_password_may_really_look_like_a_reference(tmp_path, web):
    devices = {"typed": rest(web, username="u", password="secret:text:secret:one")}
    devices["listed"] = rest(web, username="u")
    pillar = {"listed": {"password": "sdb://two", "literal_values": ["password"]}}
    assert answers(tmp_path, devices, pillar=pillar) == {"typed": True, "listed": True}
    assert passwords(web) == {"secret:one", "sdb://two"}


def test_a_password_whose_spelling_a_master_has_lost_is_not_guessed(tmp_path, master, web):
    typed = {"spelt-fraction": "1.10", "spelt-flag": "yes", "spelt-whole": "77"}
    for name, text in typed.items():
        proxy = f"{{proxytype: rest_sample, url: 'http://{web.address}/', user: u, pass: {text}}}"
        master.set_pillar(name, f"proxy: {proxy}")
    master.set_pillar("spelt", {"proxy": {"proxytype": "deltaproxy", "ids": list(typed)}})
    with Host(tmp_path, "--proxyid", "spelt", master=master) as host:
        host.wait_ready("spelt-whole")
        for kind in ("float", "bool"):
            wait_for(lambda kind=kind: f"'pass' was read as a {kind}" in host.log())
    assert passwords(web) == {"77"}


def test_the_users_own_host_keys_are_honoured(tmp_path, sshd):
    def record(path, key):
        public = " ".join(Path(f"{key}.pub").read_text().split()[:2])
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"[127.0.0.1]:{sshd.port} {public}\n")
        return str(path)

    wrong = record(tmp_path / ".ssh/known_hosts", keygen(tmp_path / "other"))
    right = record(tmp_path / "right", sshd.host_keys[0])
    empty = tmp_path / "empty"
    devices = {
        "system": sshd.settings(system_host_keys=True),
        "alt": sshd.settings(alt_host_keys=True, alt_key_file=wrong),
        "nxos": sshd.settings(key_accept=False),
        "args": sshd.settings(
            ssh_args=f"-o StrictHostKeyChecking=yes -oUserKnownHostsFile={empty}"
        ),
        "right": sshd.settings(alt_host_keys=True, alt_key_file=right, ssh_strict=True),
        "unlisted": sshd.settings(alt_host_keys=True, alt_key_file=str(empty)),
    }
    got = answers(tmp_path, devices)
    assert all("the host key has changed" in got[name] for name in ("system", "alt", "nxos"))
    assert "strict_host_keys is set" in got["args"]
    assert (got["right"], got["unlisted"]) == (True, True)
    assert not empty.exists()


def test_a_jump_host_is_never_gone_around(tmp_path, web, sshd):
    got = answers(
        tmp_path, {"api": rest(web, proxytype="restconf", jump_host=f"127.0.0.1:{sshd.port}")}
    )
    assert "jump_host does not work with HTTP" in got["api"]
    assert web.seen == []
    assert answers(tmp_path, {"api": rest(web, jump_host="none")}) == {"api": True}


def test_a_terminals_encoding_is_honoured_or_refused(tmp_path):
    with Toy(lambda line: ("Z\udcfcrich\n" if line == "show site" else "") + "toy#") as toy:
        devices = {it: toy.settings("generic", encoding=it) for it in ("latin-1", "utf-16")}
        got = answers(tmp_path, devices, "netmiko.send_command", "show site")
    assert got["latin-1"] == "Zürich"
    assert "unknown encoding 'utf-16'" in got["utf-16"]


def test_force_no_enable_holds_for_eapi(tmp_path):
    def answer(_method, _path, _headers, body):
        return {"result": [{} for _ in json.loads(body)["params"]["cmds"]]}

    with serving(answer) as server:
        device = {"proxytype": "napalm", "driver": "eos", "url": f"http://{server.address}"}
        device["optional_args"] = {"force_no_enable": True}
        assert answers(tmp_path, {"eos": device}) == {"eos": True}
    assert not any("enable" in json.loads(body)["params"]["cmds"] for *_, body in server.seen)


def test_a_released_driver_keeps_its_own_keys(tmp_path):
    (tmp_path / "plugins").mkdir()
    shutil.copy(ROOT / "tests/compat/v1.0/survey.wasm", tmp_path / "plugins")
    survey = {"proxytype": "survey", "colour": "red"}
    # Its code holds the word `secrets`.
    devices = {"own": survey | {"secrets": "x"}, "slip": survey | {"strict_host_key": True}}
    got = answers(tmp_path, devices, config={"plugins_dir": str(tmp_path / "plugins")})
    assert got["own"] is True
    assert "did you mean 'strict_host_keys'" in got["slip"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"verify-ssl": True}, "endpoints:webhook: 'verify-ssl' is not a setting"),
        ({"token": REFERENCES[0]}, "'token' holds a reference"),
    ],
)
def test_a_granted_endpoint_is_checked(tmp_path, web, changes, expected):
    grants = {"webhook": {"endpoints": {"webhook": {"url": f"http://{web.address}"} | changes}}}
    devices = {"dev": {"proxytype": "dummy", "pillar": {"plugin_grants": grants}}}
    with Lab(tmp_path, devices, engines=[{"webhook": {"tags": ["site/"]}}]) as lab:
        lab.wait_ready("dev").ok("dev", "event.fire", "{a: 1}", "site/a")
        wait_for(lambda: expected in lab.log(), timeout=120)
    assert web.seen == []


@pytest.mark.slow
def test_python_keeps_its_own_keys_and_gets_no_reference(tmp_path):
    driver = """
        __proxyenabled__ = ["acme"]
        def init(opts): opts["proxy"].get("verifySSL")
        def initialized(): return True
        def ping(): return True
        def shutdown(opts): pass
    """
    module = """
        def wait(timeout=5, interface=None, **kwargs):
            return [timeout, kwargs.get("timeout_s")]
    """
    acme = {"proxytype": "acme"}
    devices = {
        "own": acme | {"verifySSL": True, "user_name": "a", "timeout": [3, 10], "port_": 1},
        "slip": acme | {"ca_bundel": "/ca.pem"},
        "reference": acme | {"api_key": REFERENCES[0]},
    }
    files = {"_proxy/acme.py": driver, "_modules/site.py": module}
    grants = {"acme": {"secrets": ["api_key"]}}
    with PythonLab(tmp_path, devices, files, plugin_grants=grants) as lab:
        lab.wait_ready("own")
        assert "did you mean 'ca_bundle'" in lab.fails("slip", "test.ping")
        assert "'api_key' holds a reference" in lab.fails("reference", "test.ping")
        assert "did you mean 'timeout'" in lab.fails("own", "site.wait", timout=1)
        assert lab.ok("own", "site.wait", timeout_s=1, interfaces=["a"]) == [5, 1]


def test_doctor_and_inspect_know_the_declarations(tmp_path):
    settings = {"proxytype": "netmiko", "device_type": "linux", "pasword": "x", "timeout": "soon"}
    settings |= {"fast_cli": True, "site": "ams", "optional_args": {"ssh_strcit": True}}
    pillar = yaml.safe_dump({"proxy": settings}, sort_keys=False) + "  port: {{ grains.port }}\n"
    files = {"pillar/sw1.sls": pillar, "pillar/all.sls": "proxy:\n  user_name: a\n"}
    files["salt/ntp.sls"] = "one:\n  cmd.run:\n    - run_as: nobody\n    - onlyIf: 'false'\n"
    assert examine(tmp_path, files) == {
        "blocker sw1.sls:4 setting pasword",
        "blocker sw1.sls:5 setting timeout",
        "warning sw1.sls:6 setting fast_cli",
        "blocker sw1.sls:9 setting ssh_strcit",
        "warning all.sls:2 setting user_name",
        "blocker ntp.sls:3 argument run_as",
        "blocker ntp.sls:4 argument onlyIf",
    }
    shown = proxyhost("plugin", "inspect", bundled("ssh")).stdout
    assert "setting    shell: text = '/bin/sh'  The shell of `cmd.run`." in shown


@pytest.mark.parametrize(("wanted", "port"), [(False, "Gi1/1"), (True, "GigabitEthernet1/1")])
def test_canonical_int_spells_out_the_ports_of_the_mac_table(tmp_path, wanted, port):
    table = "  vlan   mac address     type    learn  age   ports\n------+-----+-----+-----+-----\n"
    table += "*   10  0200.0000.0002   dynamic  Yes     5   Gi1/1"
    with vendors() as (devices, inventory):
        devices["ios"].reset("hostname sw").hooks["show mac address-table"] = lambda: table
        devices["ios"].hooks["show mac-address-table"] = lambda: table
        inventory["ios"]["optional_args"]["canonical_int"] = wanted
        with Lab(tmp_path, {"ios": inventory["ios"]}) as lab:
            (row,) = lab.wait_ready(timeout=300).ok("ios", "net.mac")["out"]
    assert row["interface"] == port
