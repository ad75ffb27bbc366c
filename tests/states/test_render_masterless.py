"""Pillar compiled from `pillar_roots`, and the limits of rendering, with no master."""

import json
import shutil
import subprocess

import pytest
import yaml
from harness.guests import bundled, guest
from harness.host import Host
from harness.salt import program

TREE = {
    "base/top.sls": """
        include: [more_top]
        base:
          'sw*': [{order: 2}, late, 'parts.*']
          '*': [common, device]
          'site:{{ grains.site }}': [{match: grain}, sites.{{ grains.site }}]
          'G@site:fra or nobody': [absent]
          'sw1,sw2': [{match: list}, {ignore_missing: true}, maybe]
    """,
    "base/more_top.sls": "base: {'sw?': [extra]}",
    "base/device.sls": "proxy: {proxytype: dummy}",
    "base/common/init.sls": """
        {% from 'common/map.jinja' import zone %}
        include:
          - .ntp
          - users: {key: 'auth:local', defaults: {shell: zsh}}
        ntp: {zone: {{ zone }}, servers: [b]}
        who: {{ [grains.id, opts.id, salt['grains.get']('site'), sls, tpldir, saltenv] }}
    """,
    "base/common/map.jinja": "{% set zone = salt.grains.filter_by({'ams': 'CET'}, 'site') %}",
    "base/common/ntp.sls": "include: [common]\nntp: {zone: UTC, servers: [a], port: 123}",
    "base/users.sls": "ops: {shell: {{ shell }}}",
    "base/late.sls": "ntp: {servers: [c]}",
    "base/parts/b.sls": "part: b",
    "base/parts/a.sls": '#!json\n{"part": "a", "from_json": true}',
    "base/sites/ams.sls": "ntp: {site: ams}",
    "base/extra.sls": "{# nothing #}",
    "dev/top.sls": "dev: {'*': [device, only]}",
    "dev/device.sls": "proxy: {proxytype: dummy}",
    "dev/only.sls": "ntp: {env: {{ saltenv }}}",
}
FAULTY = {
    "base/top.sls": "base: {'*': [device, absent, undefined, list, include, fine]}",
    "base/device.sls": "proxy: {proxytype: dummy}",
    "base/undefined.sls": "password: hunter2\na: {{ nothing }}",
    "base/list.sls": "- a",
    "base/include.sls": "include: 5\nb: 1",
    "base/fine.sls": "c: 1",
}


def write(root, tree):
    for path, text in tree.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text.replace("\n        ", "\n").strip() + "\n")


def configured(directory, tree, **options):
    write(directory / "pillar", tree)
    roots = {env: [str(directory / "pillar" / env)] for env in ("base", "dev")}
    files = {"base": [str(directory / "files")]}
    return {"pillar_roots": roots, "file_roots": files, "grains": {"site": "ams"}} | options


def salts_pillar(directory, config):
    """What Salt's own compiler makes of a tree."""
    local = {"id": "sw1", "file_client": "local", "root_dir": str(directory / "salt")}
    (directory / "minion").write_text(yaml.safe_dump(config | local, sort_keys=False))
    script = """if True:
        import json, sys, salt.config, salt.pillar
        opts = salt.config.minion_config(sys.argv[1])
        grains = opts["grains"] | {"id": "sw1"}
        pillar = salt.pillar.Pillar(opts, grains, "sw1", None, pillarenv=opts["pillarenv"])
        print(json.dumps(pillar.compile_pillar()))
    """
    command = [program("3007.16", "python"), "-c", script, directory / "minion"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


@pytest.mark.parametrize(
    ("tree", "options"),
    [
        (TREE, {"env_order": ["dev", "base"], "pillar_merge_lists": True}),
        (TREE, {"pillarenv": "base", "pillar_includes_override_sls": True}),
        (TREE, {"env_order": ["base", "dev"], "pillar_source_merging_strategy": "overwrite"}),
        (FAULTY, {"pillar_safe_render_error": True}),
    ],
    ids=["merged", "pillarenv", "overwrite", "errors"],
)
def test_pillar_is_salts(tmp_path, tree, options):
    config = configured(tmp_path, tree, **options)
    with Host(tmp_path, "--proxyid", "sw1", config=config) as host:
        expected = salts_pillar(tmp_path, config)
        assert expected["proxy"] and ("_errors" in expected) == (tree is FAULTY)
        assert host.wait_ready().call("sw1", "pillar.items") == {"sw1": expected}
        assert "hunter2" not in host.log()


def test_a_fleet_comes_from_pillar_and_follows_it(tmp_path):
    tree = {
        "base/top.sls": "base: {control: [control], 'sw*': [device]}",
        "base/control.sls": "proxy: {proxytype: deltaproxy, ids: [sw1, sw2]}",
        "base/device.sls": "proxy: {proxytype: dummy}\nn: {{ grains.id[2:] | int * 10 }}",
    }
    config = configured(tmp_path, tree, metaproxy="deltaproxy")
    with Host(tmp_path, "--proxyid", "control", config=config) as host:
        assert host.wait_ready("sw1", "sw2").call("sw*", "pillar.get", "n") == {
            "sw1": 10,
            "sw2": 20,
        }
        # This would wait for the very compilation that it is part of.
        again = (
            "password: hunter2\n{{ salt['pillar.items']() }}{{ salt.saltutil.refresh_pillar() }}"
        )
        write(tmp_path / "pillar", {"base/device.sls": again})
        (error,) = host.call("sw1", "pillar.items")["sw1"]["_errors"]
        assert error.endswith("cannot call saltutil.refresh_pillar; line 2 of device.sls")


def test_files_as_people_save_them(tmp_path):
    config = configured(tmp_path, {"base/device.sls": ""})
    top = "base:\n  sw1: [{match: List}, device]\n  sw2: [{match: lst}, device]\n"
    (tmp_path / "pillar/base/top.sls").write_text(top, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "pillar/base/device.sls").write_text("proxy: {proxytype: dummy}", encoding="utf-16")
    with Host(tmp_path, "--proxyid", "sw1", config=config) as host:
        error = "The top file's target 'sw2' matches nothing: unknown target type 'lst'; in top.sls"
        pillar = host.wait_ready().call("sw1", "pillar.items")["sw1"]
        assert pillar == {"proxy": {"proxytype": "dummy"}, "_errors": [error]}


def test_a_top_file_with_jinja_names_the_environments_of_plugins(tmp_path):
    top = "{% if grains.site == 'ams' %}dev{% else %}base{% endif %}: {'{{ grains.id }}': [x]}"
    write(tmp_path, {"files/top.sls": top, "dev/_proxy/README": ""})
    shutil.copy(bundled("dummy"), tmp_path / "dev/_proxy/acme.wasm")
    roots = {"base": [str(tmp_path / "files")], "dev": [str(tmp_path / "dev")]}
    config = configured(tmp_path, {}, file_roots=roots)
    with Host(tmp_path, config=config, inventory={"sw1": {"proxytype": "acme"}}) as host:
        assert host.wait_ready().call("sw1", "test.ping") == {"sw1": True}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    directory = tmp_path_factory.mktemp("limits")
    inventory = {f"sw{n}": {"proxytype": "dummy"} for n in range(80)}
    with Host(directory, config=configured(directory, {}), inventory=inventory) as host:
        yield host.wait_ready()


def render(host, target, template):
    write(host.dir / "files", {"t.jinja": template})
    return host.call(target, "slsutil.renderer", "salt://t.jinja", "default_renderer=jinja")


def test_more_nested_renders_than_threads_all_finish(fleet):
    inner = "{{ salt.test.sleep(0.2) }} {{ grains.id }}"
    rendered = render(fleet, "*", "{{ salt.slsutil.render_template('" + inner + "') }}")
    assert rendered == {f"sw{n}": f"True sw{n}\n" for n in range(80)}


def test_what_salt_lacks_under_slsutil_works(fleet):
    template = "{{ ifelse('G@site:fra', 1, 'G@site:ams', 2, 3) }} {{ proxy['dummy.ping']() }}"
    assert render(fleet, "sw1", template) == {"sw1": "2 True\n"}


def test_a_template_that_renders_itself_is_stopped(fleet):
    answer = render(fleet, "sw1", "{{ salt.slsutil.renderer('salt://t.jinja') }}")
    assert "calls are nested more than 32 deep" in answer["sw1"]


def test_the_devices_of_a_job_share_one_reading_of_a_file(fleet):
    files = fleet.dir / "files"
    write(files, {"value": "old", "next": "new"})
    # Each device overwrites the file once it has read it, and some start after others have ended.
    template = (
        f"{{% include 'value' %}}{{% do salt.cp.get_template('salt://next', '{files}/value') %}}"
    )
    assert set(render(fleet, "*", template).values()) == {"old\n"}
    assert render(fleet, "sw1", template) == {"sw1": "new\n"}


def test_a_plugins_template_stays_in_its_sandbox(tmp_path):
    (tmp_path / "plugins").mkdir()
    shutil.copy(guest("rogue"), tmp_path / "plugins/rogue.wasm")
    local, touched = tmp_path / "local.jinja", tmp_path / "touched"
    local.write_text("text")
    write(tmp_path / "files", {"run.jinja": f"{{{{ salt['cmd.run']('touch {touched}') }}}}"})
    inventory = {"sw1": {"proxytype": "rogue", "password": "planted-Pa55word", "pillar": {"a": 1}}}
    config = configured(tmp_path, {}, plugins_dir=str(tmp_path / "plugins"))
    with Host(tmp_path, config=config, inventory=inventory) as host:

        def as_plugin(*args):
            return host.call("sw1", "rogue.call_on_driver", *args)["sw1"]

        host.wait_ready()
        everything = (
            "= {{ pillar.a }} {{ [pillar, opts, salt.config.get('proxy'), show_full_context()] }}"
        )
        assert "planted" in host.call("sw1", "slsutil.render_template", everything)["sw1"]
        seen = as_plugin("slsutil.render_template", everything)
        assert "may not use the secret proxy:password" in seen and "planted" not in seen
        assert as_plugin("slsutil.render_template", "= {{ pillar.a }}") == "= 1"
        nested = "= {{ salt.slsutil.renderer('salt://run.jinja') }}"
        assert "may not call cmd.run" in as_plugin("slsutil.render_template", nested)
        assert not touched.exists()
        assert "may only name salt:// files" in as_plugin("slsutil.renderer", local)
