"""The host renders the configs of every driver, with the whole pillar."""

import contextlib
import shutil

import pytest
from harness.guests import guest
from harness.host import proxyhost
from harness.lab import Lab
from harness.scripted import ENABLE_PASSWORD, Eos, Junos, Nexus
from harness.toy import Toy

SECRET = "n0t-public-7Qx"
TEMPLATE = "set community {{ salt['pillar.get']('snmp:community', 'public') }} {{ pillar.note }}"
# What pillar brings is text, whatever it looks like.
PILLAR = {"snmp": {"community": SECRET}, "note": "{{x}}"}
LINE = f"set community {SECRET} {{{{x}}}}"

# A device, a function, the keyword for its file, and the server that gets the config.
PUSHES = [
    ("nxos", "nxos.config", "config_file", "nexus"),
    ("nxos_api", "nxos_api.config", "config_file", "nexus"),
    ("pyeapi", "pyeapi.config", "config_file", "eos"),
    ("junos", "junos.install_config", "path", "junos"),
    ("netconf", "netconf.load_config", "source", "junos"),
    ("napalm", "net.load_template", "template_name", "junos"),
    ("netmiko", "netmiko.send_config", "config_file", "terminal"),
]
EACH_DRIVER = pytest.mark.parametrize(("device", "function", "key", "server"), PUSHES)


class Terminal(Toy):
    """As much of IOS as a push needs."""

    def __init__(self):
        super().__init__(self._answer)
        self.prompt, self.running = "toy#", []

    def _answer(self, line):
        if line.startswith("conf"):
            self.prompt = "toy(config)#"
        elif line == "end":
            self.prompt = "toy#"
        elif "bogus" in line:
            return f"% Invalid input detected at '^' marker.\r\n{self.prompt}"
        elif line.startswith("set"):
            self.running.append(line)
        return self.prompt


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("templates")
    (folder / "drivers").mkdir()
    shutil.copy(guest("composer"), folder / "drivers")
    with contextlib.ExitStack() as stack:
        servers = {"eos": Eos(), "nexus": Nexus(), "junos": Junos(), "terminal": Terminal()}
        eos, nexus, junos, terminal = map(stack.enter_context, servers.values())
        devices = {
            "nxos": nexus.settings("nxos", connection="nxapi"),
            "nxos_api": nexus.settings("nxos_api"),
            "pyeapi": eos.settings("pyeapi", enablepwd=ENABLE_PASSWORD),
            "junos": junos.sshd.settings(proxytype="junos"),
            "netconf": junos.sshd.settings(proxytype="netconf"),
            "napalm": junos.sshd.settings(proxytype="napalm", driver="junos"),
            "netmiko": terminal.settings("cisco_ios"),
            "other": {"proxytype": "composer"},
        }
        devices = {id: settings | {"pillar": PILLAR} for id, settings in devices.items()}
        lab = stack.enter_context(Lab(folder, devices, plugins_dir=str(folder / "drivers")))
        lab.servers = servers
        yield lab.wait_ready(timeout=300)


@pytest.fixture
def lab(shared):
    shared.servers["junos"].reset()
    for name in ("eos", "nexus", "terminal"):
        shared.servers[name].running = ["hostname one"]
    return shared


def serve(lab, device, text):
    """The URL of a file with this line, in the form that the device's driver takes."""
    (lab.files / "config.j2").write_text(f"<line>{text}</line>" if device == "netconf" else text)
    return "salt://config.j2"


@EACH_DRIVER
def test_a_template_gets_the_true_pillar_and_is_rendered_once(lab, device, function, key, server):
    lab.ok(device, function, **{key: serve(lab, device, TEMPLATE)})
    assert LINE in lab.servers[server].running


@EACH_DRIVER
def test_a_failure_sends_nothing_and_shows_no_secret(lab, device, function, key, server):
    before = list(lab.servers[server].running)
    for text, cause in [
        (f"{TEMPLATE} bogus", "bogus"),
        ("set a\nset password {{ '<' }}removed>", "Line 2 of the config holds <removed>"),
        ("set {{ pillar[pillar.snmp.community] }}", "line 1 of config.j2"),
    ]:
        said = lab.fails(device, function, **{key: serve(lab, device, text)})
        assert cause in said and SECRET not in said
    assert "not found" in lab.fails(device, function, **{key: "salt://absent.j2"})
    assert lab.servers[server].running == before and SECRET not in lab.log()


@EACH_DRIVER
def test_no_engine_leaves_the_text_as_it_is(lab, device, function, key, server):
    url = serve(lab, device, "set a {{ 6*7 }}")
    lab.ok(device, function, **{key: url}, template_engine=None)
    assert "set a {{ 6*7 }}" in lab.servers[server].running


@EACH_DRIVER
def test_no_push_passes_over_sanitized(lab, device, function, key, server):
    before = list(lab.servers[server].running)
    said = lab.fails(device, function, **{key: serve(lab, device, TEMPLATE)}, sanitized=True)
    assert "sanitized" in said and lab.servers[server].running == before


@pytest.mark.parametrize(
    "text",
    [
        "<line>a {{ '<removed>' | e }}</line>",
        "<line>a &#60;removed&#x3E;</line>",
        "<line><![CDATA[a <removed>]]></line>",
        "<removed></removed><line>a &lt;removed></line>",
        "<line>no a</line><line name='&lt;removed&gt;'/>",
        "<line operation='delete'>a</line><line>a &lt;removed&gt;</line>",
        '{"a": {{ "<removed>" | tojson }} }',
    ],
)
def test_an_escaped_mask_is_refused(lab, text):
    (lab.files / "masked.xml").write_text(f"\n{text}")
    said = lab.fails("netconf", "netconf.load_config", "salt://masked.xml")
    assert "Line 2 of the config holds <removed>" in said


def test_a_mask_that_is_on_the_device_can_be_removed(lab):
    for text in [
        "<line>a</line><a operation='remove'><name>&lt;removed&gt;</name></a>",
        "<line>a</line><removed>true</removed>",
    ]:
        lab.ok("netconf", "netconf.load_config", text=text, test=True)
    line = "no snmp-server community <redacted>"
    preview = lab.ok("netmiko", "netmiko.send_config", config_commands=[line], test=True)
    assert preview["commands"] == [line]


EACH_STATE = pytest.mark.parametrize(
    ("device", "function", "key"),
    [
        ("junos", "junos.install_config", "name"),
        ("netconf", "netconf.managed", "source"),
        ("napalm", "netconfig.managed", "template_name"),
    ],
)


@EACH_STATE
@pytest.mark.parametrize("engine", [None, "None"])
def test_a_state_with_no_engine_renders_nothing(lab, device, function, key, engine):
    url = serve(lab, device, "set a {{ 6*7 }}")
    assert lab.state(device, function, {key: url, "template_engine": engine})["result"] is True
    assert "set a {{ 6*7 }}" in lab.servers["junos"].running


def test_junos_loads_a_candidate_with_no_engine(lab):
    lab.ok("junos", "junos.load", serve(lab, "junos", "set a {{ 6*7 }}"), template_engine=None)
    lab.ok("junos", "junos.commit")
    assert "set a {{ 6*7 }}" in lab.servers["junos"].running


@EACH_STATE
def test_a_state_gets_the_pillar_of_its_run(lab, device, function, key):
    url, own = serve(lab, device, TEMPLATE), {"snmp": {"community": "of-this-run"}}
    assert lab.state(device, function, {key: url}, pillar=own)["result"] is True
    assert "set community of-this-run {{x}}" in lab.servers["junos"].running
    url = serve(lab, device, f"{TEMPLATE} bogus")
    refused = lab.state(device, function, {key: url}, pillar=own)
    assert refused["result"] is False and "of-this-run" not in refused["comment"]
    absent = lab.state(device, function, {key: "salt://absent.j2"})
    assert absent["comment"] == "Source file salt://absent.j2 not found"


def test_junos_keeps_its_variables_and_the_shape_of_its_failures(lab):
    url = serve(lab, "junos", "set name {{ template_vars.name }}")
    lab.ok("junos", "junos.load", url, template_vars={"name": "a"})
    lab.ok("junos", "junos.commit")
    assert "set name a" in lab.servers["junos"].running
    failure = {"message": "Source file salt://absent.j2 not found", "out": False}
    assert lab.job("junos", "junos.load", "salt://absent.j2") == (False, failure)


def test_a_template_that_gives_nothing_replaces_nothing(lab):
    arguments = {"text": "{% for _ in [] %}a{% endfor %}", "default_operation": "replace"}
    assert "The config is empty" in lab.fails("netconf", "netconf.load_config", **arguments)


def test_another_driver_gets_only_the_result(lab, tmp_path):
    def push(*args, **kwargs):
        return lab.ok("other", "composer.push", *args, **kwargs)

    assert push(lines=TEMPLATE) == push(file=serve(lab, "other", TEMPLATE)) == LINE
    assert push(lines=["{{ a }}", "{{ b }}"], context={"a": 1}, defaults={"a": 2, "b": 3}) == "1\n3"
    assert push(lines="{{ a }}", engine=None) == "{{ a }}"
    assert push(lines="{{ salt['composer.serial']() }}") == "SN-1"
    (tmp_path / "local").write_bytes("{{ 1 }}\r\n".encode("utf-16"))
    assert push(file=[str(tmp_path / "local"), "salt://config.j2"]) == f"1\n{LINE}"
    previewed = lab.ok("other", "composer.preview", text="{{ a }}", context={"a": 1, "b": 2})
    assert previewed == ["1", None, None]
    assert lab.state("other", "composer.managed", {"source": "salt://config.j2"})["comment"] == LINE


def test_what_cannot_be_a_config_is_refused(lab, tmp_path):
    (tmp_path / "latin").write_bytes(b"a\nZ\xfcrich")
    for arguments, cause in [
        ({}, "Give the config as file or as lines"),
        ({"lines": "a", "file": "salt://config.j2"}, "not both"),
        ({"lines": {"description a": "b"}}, "'lines' must be text"),
        ({"lines": "a", "engine": "mako"}, "mako is not supported"),
        ({"file": str(tmp_path / "latin")}, "line 2 is not UTF-8"),
    ]:
        assert cause in lab.fails("other", "composer.push", **arguments)
    succeeded, returned = lab.job("other", "net.load_config", text="{{ absent }}")
    assert not succeeded and returned["done"] is False and "'absent'" in returned["why"]


def test_a_secret_among_the_variables_stays_out_of_errors(lab):
    arguments = {"lines": "bogus {{ password }}", "context": {"password": "from-the-caller"}}
    said = lab.fails("other", "composer.push", **arguments)
    assert "rejected: bogus" in said and "from-the-caller" not in said


def test_load_template_is_not_rendered_again_by_a_load_config_that_renders(lab):
    assert lab.ok("other", "net.load_template", template_source=TEMPLATE)["comment"] == LINE


def test_a_plugins_own_template_sees_only_what_the_plugin_may(lab, tmp_path):
    (tmp_path / "local").write_text("of this machine")
    for function, key in [("composer.push", "lines"), ("composer.preview", "text")]:
        relay = {"function": function, "keywords": {key: "{{ 1 + 1 }}"}}
        assert "2" in lab.ok("other", "composer.relay", **relay)
        relay["keywords"] = {key: "{{ pillar.snmp.community | list | join('.') }}"}
        assert ".".join(SECRET) not in lab.fails("other", "composer.relay", **relay)
    local = {"function": "composer.push", "keywords": {"file": str(tmp_path / "local")}}
    assert "only name salt://" in lab.fails("other", "composer.relay", **local)


def test_a_script_renders_as_the_host_does(tmp_path):
    script = tmp_path / "script.yaml"
    script.write_text("""
        pillar: {password: hunter2-long}
        files: {a.j2: "key {{ pillar.password }} {% include 'b.j2' %}", b.j2: "{{ grains.id }}"}
        steps:
          - {call: composer.push, kwargs: {file: "salt://a.j2"}, returns: key hunter2-long device}
          - {call: composer.push, kwargs: {file: "salt://c.j2"}, fails: not found}
    """)
    done = proxyhost("plugin", "test", script, "--plugin", guest("composer"), home=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_plugin_reads_and_writes_its_callers_file_and_not_its_default(lab, tmp_path):
    assert lab.ok("other", "junos.cli", dest=str(tmp_path / "reply")) is True
    assert lab.ok("other", "composer.read", tmp_path / "reply") == "reply"
    assert "no job or state has named this file" in lab.fails("other", "junos.cli")
    assert "may only read a local file that" in lab.fails("other", "composer.read")


def test_a_second_parameter_of_one_name_brings_in_no_template(lab):
    assert "two parameters called 'text'" in lab.fails("other", "composer.twice")
