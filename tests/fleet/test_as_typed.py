"""Inventories, logins and files reach a device as they were typed, or are refused by name."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from harness.host import Host, proxyhost

WORDS = ["65000:10", "52:54:00:12:34:56", "15.10", "0123", "1e5", "1_000", "0x1F", "2024-01-01"]
WORDS += ["NO", "ON", "+47", "12:30", ".5", "1.", "1e+5", ".inf", "=", "1" * 30]
PASSWORDS = ["0123", "12:30", "1.10", "0x1F", "1_000", "yes", "false", "2024-01-01", "123", "="]


@pytest.fixture
def call(tmp_path):
    """Writes files, and calls a function on all devices with no master."""

    def run(files, *args, config=None):
        roots = {name + "_roots": {"base": [str(tmp_path / name)]} for name in ("pillar", "file")}
        config = yaml.safe_dump({"file_client": "local"} | roots) + (config or "")
        for name, text in (files | {"conf/proxy": config}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        inventory = [f"--inventory={name}" for name in files if name.startswith("devices")]
        command = ["call", "-c", "conf", "--out", "json", *inventory, *args]
        done = proxyhost(*command, home=tmp_path, cwd=tmp_path)
        done.returns = json.loads(done.stdout or "{}")
        return done

    return run


@pytest.fixture
def device():
    """Notes each login, and answers in JSON with a byte order mark."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.logins.add(base64.b64decode(self.headers["Authorization"][6:]).decode())
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write('{"ret": true}'.encode("utf-8-sig"))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.logins, server.url = set(), f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("form", ["yaml", "csv", "set"])
def test_values_are_read_as_typed(call, form):
    typed = {f"k{number}": word for number, word in enumerate([*WORDS, "22", "2.5", "true"])}
    keys, args = [f"pillar.v.{key}" for key in typed], []
    pairs = list(zip(keys, typed.values(), strict=True))
    if form == "yaml":
        lines = "".join(f"  {key}: {word}\n" for key, word in pairs)
        files = {"devices.yaml": f"007:\n  proxytype: dummy\n{lines}"}
    elif form == "csv":
        header, row = ",".join(keys), ",".join(typed.values())
        files = {"devices.csv": f"id,proxytype,{header}\n007,dummy,{row}\n"}
    else:
        files, args = {}, ["--proxytype=dummy", "--proxyid=007"]
        args += [f"--set={key}={word}" for key, word in pairs]
    got = call(files, *args, "*", "pillar.get", "v").returns["007"]
    assert [got[key] for key in typed] == [*WORDS, 22, 2.5, True]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("csv", "Name,Status,Rack,Serial No.,IP Address,Proxy Type\nr1,Up,A1,7,192.0.2.1/24,dummy"),
        ("csv", "Caption;IP_Address;Vendor;Notes;Proxy Type\nr1;192.0.2.1;Cisco;[PROD];dummy"),
        ("csv", "Name,Hostname,Proxy Type\nr1,192.0.2.1,dummy"),
        ("csv", "Host Name,IP Address,Proxy Type\nr1,192.0.2.1,dummy"),
        ("csv", "Name,IPv6 Address,IP,Proxy Type\nr1,2001:db8::1,192.0.2.1,dummy"),
        ("csv", "id,ip,mgmt_ip,proxytype\nr1,192.0.2.1,192.0.2.9,dummy"),
        ("yaml", "r1: {proxytype: dummy, hostname: 192.0.2.1, ipv4_address: 192.0.2.9}"),
        ("yaml", "defaults: {proxytype: dummy}\ndevices:\n  r1: {host: 192.0.2.1}"),
        ("yaml", "devices:\n  - {name: r1, ip: 192.0.2.1, proxytype: dummy}"),
        ("json", '{"devices": [{"Name": "r1", "IP Address": "192.0.2.1", "Proxy Type": "dummy"}]}'),
    ],
)
def test_an_export_names_the_device_and_its_address(call, name, text):
    done = call({f"devices.{name}": text}, "*", "pillar.get", "proxy:host")
    assert (done.returns, done.returncode) == ({"r1": "192.0.2.1"}, 0), done.stderr


def test_a_near_miss_of_a_setting_is_refused_and_a_sites_own_column_is_kept(call, device):
    text = "Name,Proxy Type,SSH Port,Pasword,Rack,Notes,URL,User\nr1,ssh,22\nr2,ssh,,x\n"
    text += f"r3,rest_sample,,,A4,spare,{device.url},u\n"
    got = call({"devices.csv": text}, "*", "test.ping").returns
    assert "did you mean 'port'" in got["r1"] and "did you mean 'password'" in got["r2"]
    assert got["r3"] is True


def test_no_row_vanishes_as_a_comment(call):
    text = 'pillar.tag,id,proxytype\n#abc,r1,dummy\n"#abc",r2,dummy\n[PROD],r3,dummy\n'
    done = call(
        {"devices.csv": text + "# A note, or two\n#x,#r4,dummy\n"}, "*", "pillar.get", "tag"
    )
    assert done.returns == {"r2": "#abc", "r3": "[PROD]"} and done.returncode != 0
    assert "devices.csv: line 2: device 'r1': the row starts with '#'" in done.stderr
    assert "r4" not in done.stderr

    done = call({"devices.csv": "id,proxytype\n#r1,dummy\n# r2,dummy\nr3,dummy"}, "*", "test.ping")
    assert (done.returns, done.returncode) == ({"r3": True}, 0)
    assert "line 2: '#r1' is taken for a comment" in done.stderr and "r2" not in done.stderr


@pytest.mark.parametrize(
    "sls",
    [
        "proxy:\n  username: 007\n  password: WORD",
        "word: &word WORD\nproxy:\n  username: 007\n  password: *word",
        "{% load_yaml as data %}\nproxy:\n  username: 007\n  password: WORD\n{% endload %}"
        "{{ data | yaml(False) }}",
    ],
    ids=["plain", "anchor", "load_yaml"],
)
def test_a_login_in_pillar_is_sent_as_typed(call, device, sls):
    words = dict(enumerate(word for word in PASSWORDS if word != "=" or "&" not in sls))
    entry = {"proxytype": "rest_sample", "url": device.url}
    files = {f"pillar/d{number}.sls": sls.replace("WORD", word) for number, word in words.items()}
    files["pillar/top.sls"] = "base: {'*': [{{ grains.id }}]}"
    files["devices.json"] = json.dumps({f"d{number}": entry for number in words})
    assert list(call(files, "*", "test.ping").returns.values()) == [True] * len(words)
    assert device.logins == {f"007:{word}" for word in words.values()}


def test_a_login_is_sent_as_typed_from_an_import_an_include_and_the_config(call, device, tmp_path):
    proxy = f"proxy:\n  proxytype: rest_sample\n  url: {device.url}\n"
    files = {
        "pillar/top.sls": "base: {'*': [{{ grains.id }}]}",
        "pillar/data.yaml": "username: 01\npasswords: {core: 12:30}",
        "pillar/imported.sls": "{% import_yaml 'data.yaml' as data %}\n"
        + proxy
        + "  username: {{ data.username }}\n  password: '{{ data.passwords.core }}'",
        "pillar/login.sls": "username: 02\npassword: 1.10",
        "pillar/included.sls": "include: [{login: {key: proxy}}]\n" + proxy,
    }
    for name in ("imported", "included"):
        args = ["--proxytype=rest_sample", "--proxyid", name, "*", "test.ping"]
        assert call(files, *args).returns == {name: True}
    host = Host(tmp_path / "host", "--proxyid", "r1", config={})
    (host.config_dir / "proxy.d").mkdir(exist_ok=True)
    (host.config_dir / "proxy.d/login.conf").write_text(proxy + "  username: 03\n  password: 0x1F")
    with host:
        assert host.wait_ready().call("r1", "test.ping") == {"r1": True}
    assert device.logins == {"01:12:30", "02:1.10", "03:0x1F"}


@pytest.mark.parametrize(
    ("password", "cause"),
    [("{{ data.core }}", "an imported file spells another way"), ("#abc", "put it in quotes")],
)
def test_a_password_whose_spelling_is_lost_is_not_sent(call, device, password, cause):
    files = {
        "pillar/top.sls": "base: {'*': [login]}",
        "pillar/data.yaml": "core: 0123",
        "pillar/login.sls": "{% import_yaml 'data.yaml' as data %}\nproxy:\n"
        f"  proxytype: rest_sample\n  url: {device.url}\n  username: u\n  password: {password}",
    }
    args = ["--proxytype=rest_sample", "--proxyid=r1", "*"]
    assert call(files, *args, "test.ping").returns != {"r1": True} and not device.logins
    assert cause in call(files, *args, "pillar.items").stdout


@pytest.mark.parametrize("text", ["ntp:\n  server:\xa0a", "ntp:\n\xa0\xa0server: a"])
def test_a_no_break_space_does_not_silently_change_pillar(call, text):
    files = {"pillar/top.sls": "base: {'*': [data]}", "pillar/data.sls": text}
    done = call(files, "--proxytype=dummy", "*", "pillar.items")
    assert "no-break space" in done.stdout + done.stderr


def test_a_template_gets_secrets_as_typed_and_other_pillar_as_in_salt(call):
    files = {
        "devices.yaml": "r1: {proxytype: dummy}",
        "pillar/top.sls": "base: {'*': [data]}",
        "pillar/data.sls": "text: {enable_secret: 0123, community: 1.10, md5_key: 0x1F, psk: yes}\n"
        "salt: {mode: 0644, up: yes, key: 1, use_password: no, secret: false, host_key: off}",
        "file/line.j2": "{{ pillar.text.values() | join('|') }} {{ pillar.salt.values() | list }}",
    }
    rendered = call(files, "*", "slsutil.renderer", "salt://line.j2", "default_renderer=jinja")
    assert rendered.returns == {"r1": "0123|1.10|0x1F|yes [644, True, 1, False, False, False]"}


def test_a_password_that_is_named_for_its_owner_is_read_as_typed(call):
    files = {
        "pillar/top.sls": "base: {'*': [data]}",
        "pillar/data.sls": "a: {password_mgmt: 0123, secret_level_15: 12:30, password_level: 07}\n"
        "b: {password_level: 7, password_recovery: no}",
    }
    found = call(files, "--proxytype=dummy", "--proxyid=r1", "*", "pillar.item", "a", "b").returns
    assert list(found["r1"]["a"].values()) == ["0123", "12:30", "07"]
    assert list(found["r1"]["b"].values()) == [7, False]


def test_a_mark_gives_the_encoding_and_nothing_is_guessed(call, tmp_path):
    text = "id,proxytype,pillar.site\r\nr1,dummy,Zürich\r\n"
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        data = ("\ufeff" + text).encode(encoding)
        files = {"devices.csv": data, "file/copy": data}
        assert call(files, "*", "pillar.get", "site").returns == {"r1": "Zürich"}
        assert call(files, "*", "cp.get_file_str", "salt://copy").returns == {"r1": text}
    for data, line in ((text.encode("cp1252"), 2), ("id,proxytype".encode("utf-16-le"), 1)):
        error = call({"devices.csv": data}, "*", "test.ping").stderr
        assert f"devices.csv: line {line} is not UTF-8 text; save the file as UTF-8" in error

    files = {"devices.csv": text, "latin": text.encode("cp1252")}
    assert "line 2 is not UTF-8" in call(files, "*", "file.read", tmp_path / "latin").stdout


def test_a_flag_that_is_off_in_a_yaml_inventory_is_false(call):
    files = {"devices.yaml": "r1: {proxytype: dummy, pillar: {up: [no, off, Off, OFF, on, YES]}}"}
    assert call(files, "*", "pillar.get", "up").returns == {"r1": [False] * 4 + [True] * 2}


@pytest.mark.parametrize("source", ["pillar", "inventory"])
def test_a_switch_that_only_mentions_a_login_is_a_flag(call, source):
    keys = ["password_authentication", "PermitEmptyPasswords", "nopassword", "large_community"]
    keys += ["community", "hostname"] if source == "pillar" else []
    data = "{site: {" + ", ".join(f"{key}: no" for key in keys) + "}}"
    files = {"devices.yaml": f"r1: {{proxytype: dummy, pillar: {data}}}"}
    if source == "pillar":
        files = {"devices.yaml": "r1: {proxytype: dummy}", "pillar/data.sls": data}
        files["pillar/top.sls"] = "base: {'*': [data]}"
    assert call(files, "*", "pillar.get", "site").returns == {"r1": dict.fromkeys(keys, False)}


def test_call_takes_the_configs_settings_only_for_the_device_that_they_describe(call, device):
    config = f"proxy: {{proxytype: rest_sample, url: '{device.url}', username: u, password: p}}"
    one = ["--proxytype=rest_sample", "--proxyid=r1"]
    done = call({}, *one, "--set=username=v", "*", "test.ping", config=config)
    assert done.returns == {"r1": True} and device.logins == {"v:p"}

    other = [*one, f"--set=url={device.url}other/", "--set=skip_connect_on_init=true"]
    for files, args in [
        ({}, other),
        ({}, ["--proxytype=dummy", "--proxyid=r1"]),
        ({"devices.csv": "id,proxytype\nr1,dummy"}, []),
    ]:
        done = call(files, *args, "*", "config.get", "proxy:username", config=config)
        assert done.returns == {"r1": ""} and "The config's 'proxy'" in done.stderr


def test_the_number_of_a_key_is_a_number_and_a_secret_is_text(call):
    pillar = "{k: {ntp: {trusted_key: 10}, lacp_key: 12, tacacs: {key: 12345}}}"
    expected = {"ntp": {"trusted_key": 10}, "lacp_key": 12, "tacacs": {"key": "12345"}}
    files = {"devices.yaml": f"r1: {{proxytype: dummy, pillar: {pillar}}}"}
    assert call(files, "*", "pillar.get", "k").returns == {"r1": expected}


@pytest.mark.parametrize(("column", "meant"), [("SSH Port", "port"), ("Pasword", "password")])
def test_a_misspelt_column_is_found_even_with_the_dummy_driver(call, column, meant):
    files = {"devices.csv": f"Name,Proxy Type,Rack,{column}\nr1,dummy,A1,22\nr2,dummy,A2,\n"}
    returns = call(files, "*", "test.ping").returns
    assert f"did you mean '{meant}'" in returns["r1"] and returns["r2"] is True
