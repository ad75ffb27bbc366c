"""No key of a device is passed over for its name or its place, and a site keeps its own keys."""

import json

import pytest
from harness.doctor import examine
from harness.host import proxyhost
from harness.sshd import Sshd


@pytest.fixture
def call(tmp_path):
    """Calls a function on each device of an inventory: a text, or data to write as JSON."""

    def run(inventory, *args, form="yaml", config=None, pillar=None):
        roots = {"file_client": "local", "pillar_roots": {"base": [str(tmp_path / "pillar")]}}
        files = {"conf/proxy": roots | (config or {}), f"devices.{form}": inventory}
        if pillar:
            files |= {"pillar/top.sls": {"base": {"*": ["all"]}}, "pillar/all.sls": pillar}
        for name, data in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(data if isinstance(data, str) else json.dumps(data))
        command = ["call", "-c", "conf", "--out=json", f"--inventory=devices.{form}", "*"]
        args = args or ["pillar.get", "proxy"]
        done = proxyhost(*command, *args, home=tmp_path, cwd=tmp_path, timeout=600)
        done.returns = json.loads(done.stdout or "{}")
        return done

    return run


@pytest.fixture(scope="module")
def sshd():
    with Sshd() as server:
        yield server


def test_a_device_logs_in_with_its_own_values_under_any_name(call, sshd):
    right = sshd.settings()
    wrong = {"host": "127.0.0.2", "username": "nobody", "password": "wrong"}
    defaults = right | wrong | {"optional_args": {"port": 1}}
    login = {"user": right["username"], "pass": right["password"], "port": sshd.port}
    keys = ["hostname", "fqdn", "ip"]
    devices = {key: login | {key: right["host"]} for key in keys}
    done = call({"defaults": defaults, "devices": devices}, "test.ping", form="json")
    assert done.returns == dict.fromkeys(keys, True)


def test_each_layer_displaces_the_other_names_of_what_it_sets(call):
    text = """
defaults: {proxytype: dummy, secret: d, driver: ios, jump_settings: {username: d, port: 22}}
.far: &far {username: far, host: 192.0.2.1, hostname: label}
.near: &near {<<: *far, user: near}
a: {<<: *near, enable_password: own, os: eos, jump_settings: {user: own}, passwd: own}
"""
    done = call(text, pillar={"proxy": {"password": "pillar", "rack": 4}})
    assert done.returns["a"] == {
        "proxytype": "dummy",
        "host": "192.0.2.1",
        "hostname": "label",
        "user": "near",
        "passwd": "own",
        "enable_password": "own",
        "os": "eos",
        "jump_settings": {"port": 22, "user": "own"},
        "rack": 4,
    }


@pytest.mark.parametrize(
    ("default", "own", "cause"),
    [
        ("host: 127.0.0.1", "ip_address: dhcp", "'ip_address' holds no address"),
        ("host: 127.0.0.1", "Mgmt IP: 127.0.0.2", "its 'mgmt_ip' is not the shared 'host'"),
        ("url: 'http://127.0.0.1:1'", "host: 127.0.0.2", "the 'url' of the defaults"),
    ],
)
def test_a_device_is_not_sent_to_a_shared_address(call, default, own, cause):
    done = call(f"defaults: {{proxytype: dummy, {default}}}\na: {{{own}}}\nb: {{}}", "test.ping")
    assert done.returns == {"b": True} and f"line 2: device 'a': {cause}" in done.stderr


def test_a_key_that_only_describes_a_device_displaces_no_setting(call):
    text = """
defaults: {proxytype: dummy, host: 127.0.0.1, driver: ios, site_keys: [mgmt_ip]}
a: {mgmt_ip: 127.0.0.2, os: IOS-XE 17.3, Device Type: cisco_ios}
"""
    got = call(text).returns["a"]
    assert (got["host"], got["driver"], got["device_type"]) == ("127.0.0.1", "ios", "cisco_ios")


def test_a_near_miss_is_refused_beside_the_setting_and_with_any_value(call, sshd):
    slips = {
        "port": {"ssh_port": 1, "ssh_ports": 1, "ssh_prot": 1},
        "username": {"ssh_user": "nobody"},
        "user": {"usre": "nobody"},
        "hostname": {"hostnme": "127.0.0.2"},
        "password": {"ssh_passwd": "x", "ssh_pasword": "x", "pasword": ["x"]},
        "jump_host": dict.fromkeys(["jump_hosts", "Jump_Host", "ProxyJumps"], ("127.0.0.1:1",)),
        "known_hosts_file": {"known_host_file": ["x"]},
        "strict_host_keys": {"strict_host_key_check": True, "StrictHostKeyCheck": True},
        "host_key_fingerprint": {"ssh_fingerprints": "x"},
    }
    devices = {key: {key: value} for keys in slips.values() for key, value in keys.items()}
    devices["own"] = {"ssh_port": sshd.port, "users": ["a"], "tokens": {"a": 1}}
    devices["own"]["Host Name"] = "127.0.0.1"
    before = sshd.logins()
    got = call({"defaults": sshd.settings(), "devices": devices}, "test.ping", form="json").returns
    assert got["own"] is True and sshd.logins() == before + 1
    for meant, keys in slips.items():
        for key in keys:
            assert f"'{key}' is not a setting; did you mean '{meant}'" in got[key]


def test_a_restriction_among_a_devices_settings_stops_its_jobs(call, tmp_path):
    guards = {"disable_modules": ["cmdmod"], "cmd_blacklist_glob": ["*"], "test": True}
    guards |= {"fips_mode": True, "master_finger": "aa", "file_states_on_proxy": False}
    guards |= {"Disable Modules": "cmd"}
    devices = {key: {key: value} for key, value in guards.items()}
    devices["test"]["skip_connect_on_init"] = True
    devices["own"] = {"test": "rack 4", "multiprocessing": False, "proxy_keep_alive": False}
    devices["listed"] = {"test": True, "site_keys": ["test"], "sudo_user": "a", "fips_mode": False}
    inventory = {"defaults": {"proxytype": "dummy"}, "devices": devices}
    got = call(inventory, "cmd.run", "echo ran", form="json").returns
    assert (got["own"], got["listed"]) == ("ran", "ran")
    for key in guards:
        assert f"'{key}' is an option of the host" in got[key]

    state = ["state.single", "file.managed", tmp_path / "made", "contents=a"]
    done = call("a: {proxytype: dummy}", *state, pillar={"proxy": {"test": True}})
    assert "top level of the config" in done.returns["a"] and not (tmp_path / "made").exists()


def test_doctor_finds_a_restriction_under_proxy(tmp_path):
    pillar = "proxy:\n  proxytype: dummy\n  master_finger: aa\n  always_alive: false\n"
    assert examine(tmp_path, {"pillar/a.sls": pillar}) == {"blocker a.sls:3 setting master_finger"}


def test_a_near_miss_of_an_inventorys_own_key_is_refused(call):
    slips = {"IP Adress": "ip_address", "Managment IP": "management_ip", "Nmae": "name"}
    slips |= {"Piller.role": "pillar", "pillars.role": "pillar", "grain.site": "grains"}
    own = ["RP Address", "Mgmt VIP", "Code Name", "Grain", "proxies.http"]
    columns = [*slips, *own]
    text = f"Hostname,Proxy Type,site_keys,{','.join(columns)}\nlisted,dummy,ip_adress,192.0.2.1\n"
    text += "".join(f"r{at},dummy,,{',' * at}192.0.2.1\n" for at in range(len(columns)))
    done = call(text, "pillar.get", "proxy:host", form="csv")
    loaded = ["listed", *(f"r{columns.index(column)}" for column in own)]
    assert done.returns == {name: name for name in loaded}
    for at, meant in enumerate(slips.values()):
        (line,) = [line for line in done.stderr.splitlines() if f"device 'r{at}'" in line]
        assert f"did you mean '{meant}'" in line


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("a: {proxytype: dummy, pilar: {role: core}}", "pillar"),
        ("default: {proxytype: dummy}\na: {proxytype: dummy}", "defaults"),
        ("Defualts: {strict_host_keys: true}\ndevices: {a: {proxytype: dummy}}", "defaults"),
        ("defaults: {proxytype: dummy}\ndevcies: {a: {port: 22}}", "devices"),
    ],
)
def test_a_near_miss_of_a_section_is_refused(call, text, meant):
    done = call(text)
    assert done.returns == {} and f"did you mean '{meant}'" in done.stderr


def test_a_device_may_be_named_like_a_section(call):
    text = "default: {id: default, proxytype: dummy}\ndevice: {proxytype: dummy}"
    assert call(text, "test.ping").returns == {"default": True, "device": True}


def test_only_an_address_becomes_the_host(call):
    rows = [({"ipv4": value}, "") for value in (True, {"addr": "192.0.2.1"}, ["192.0.2.1"], 4)]
    for remark in ("N/A", "-", "dhcp", "n.a.", "0.0.0.0", "to be set"):
        rows.append(({"Mgmt-IP": remark, "IP": "192.0.2.1"}, "192.0.2.1"))
    for address in ("r1.example", "[2001:db8::1]:830", "fe80::1%eth0", "localhost"):
        rows.append(({"Mgmt-IP": address, "IP": "192.0.2.1"}, address))
    rows.append(({"mgmt_ip": "192.0.2.1", "site_keys": ["mgmt_ip"]}, ""))
    devices = [{"name": f"r{at}", "proxytype": "dummy"} | row[0] for at, row in enumerate(rows)]
    got = call(devices, "pillar.get", "proxy:host", form="json").returns
    assert got == {f"r{at}": host for at, (_, host) in enumerate(rows)}


def test_a_sites_own_keys_keep_their_spelling(call):
    own = {"Name": "Core", "Serial No.": 7, "Device-Name": "x", "IP Address": "192.0.2.1"}
    got = call({"a": {"Proxy Type": "dummy"} | own}).returns
    assert got == {"a": own | {"proxytype": "dummy", "host": "192.0.2.1"}}

    got = call("id,proxytype,Host Name,hostname\na,dummy,x,y", form="csv").returns
    assert got == {"a": {"proxytype": "dummy", "host_name": "x", "hostname": "y", "host": "y"}}


def test_no_in_capitals_is_never_misread_in_silence(call):
    flags = {"enabled": "NO", "lldp_enabled": "ON", "use_bfd": "NO", "shutdown": "NO"}
    texts = {"country": "NO", "province": "ON", "country_code": "NO", "password": "NO"}
    pairs = ", ".join(f"{key}: {word}" for key, word in (flags | texts | {"cdp": "NO"}).items())
    entry = f"{{proxytype: dummy, pillar.v: {{{pairs}, quoted: 'NO'}}}}"
    done = call(f"a: {entry}\nb: {entry}", "pillar.get", "v")
    flags = {key: word == "ON" for key, word in flags.items()}
    assert done.returns["a"] == flags | texts | {"cdp": "NO", "quoted": "NO"}
    (note,) = [line for line in done.stderr.splitlines() if "is read as text" in line]
    assert "devices.yaml: line 1: 'cdp'" in note
