"""Slots and Jinja tags run only where the site wrote them. What came in as data stays text."""

import json
import re

import pytest
from harness.life import DUMMY
from harness.site import Site, by_id

PRIVATE = "only the proxy can read this"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("slots")
    (directory / "private").write_text(PRIVATE)
    with Site(directory, {"d": DUMMY}) as host:
        host.slot = f"__slot__:salt:file.read({directory}/private)"
        host.tag = f"{{{{ salt['file.read']('{directory}/private') }}}}"
        host.output = directory / "output"
        # A function's result, as a command's output is.
        host.said = f"salt['file.read']('{host.output}')"
        yield host.wait_ready()


def shown(site, value, before=""):
    """The result of a state that shows one argument."""
    results = site.apply("d", f"{before}\na:\n  test.show_notification:\n    - text: {value}\n")
    assert isinstance(results, dict), results
    return results["a"]


@pytest.mark.parametrize(
    "value",
    [
        "{{ x }}",
        "{{ x | json }}",
        "{{ x | yaml }}",
        "'{{ x }}'",
        "{{ x | base64_encode | base64_decode }}",
        '"\\x5f{{ x[1:] }}"',
        "{{ salt['pillar.get']('nosuch', x) }}",
        "__slot__:salt:test.echo('{{ x }}')",
        "__slot__:salt:test.echo('') ~ {{ x }}",
        "__slot__:salt:file.read({{ output }})",
    ],
)
def test_a_functions_result_stays_text(site, value):
    site.output.write_text(site.slot)
    before = f"{{% set x, output = {site.said}, '{site.output}' %}}"
    assert shown(site, value, before)["comment"] == site.slot


def test_data_stays_text_at_any_depth_and_beside_the_same_slot_of_the_sites(site):
    site.output.write_text(site.slot)
    text = f"""
        {{% set x = {site.said} %}}
        own: {{test.show_notification: [text: "{site.slot}"]}}
        deep: {{module.run: [test.arg: {{{{ [x, {{'k': x}}] | json }}}}]}}
        named: {{test.succeed_without_changes: [names: {{{{ [x] | json }}}}]}}
        asked: {{test.nop: [onlyif: [{{fun: file.file_exists, path: "{{{{ x }}}}"}}]]}}
        inner:
          module.run:
            - state.single: [test.show_notification, a, text: "{{{{ x }}}}", concurrent: true]
    """
    results = site.apply("d", text)
    assert results.pop("own")["comment"] == PRIVATE
    assert PRIVATE not in json.dumps(results)
    given = results["deep"]["changes"]["test.arg"]
    assert (given["args"], given["kwargs"]) == ([site.slot], {"k": site.slot})
    assert results["named"]["name"] == site.slot
    assert "came in as data" in results["named"]["warnings"][0]
    assert by_id(results["inner"]["changes"]["state.single"])["a"]["comment"] == site.slot


def test_grains_and_pillar_stay_text(site):
    site.call("d", "grains.setval", "motd", site.slot)
    assert shown(site, "{{ grains.motd }}")["comment"] == site.slot
    text = "a: {test.show_notification: [text: {{ pillar.motd | json }}]}"
    results = site.apply("d", text, "pillar=" + json.dumps({"motd": site.slot}))
    assert results["a"]["comment"] == site.slot


def test_a_state_that_a_template_starts_fills_no_slots(site):
    site.output.write_text(site.slot)
    single = "salt['state.single']('test.show_notification', 'a', text=x, concurrent=True)"
    high = (
        "salt['state.high']({'a': {'test': ['show_notification', {'text': x}]}}, concurrent=True)"
    )
    for call in (single, high):
        value = f"{{{{ ({call}.values() | first).comment | json }}}}"
        assert shown(site, value, f"{{% set x = {site.said} %}}")["comment"] == site.slot


@pytest.mark.parametrize(
    ("before", "value"),
    [
        ("", "__slot__:salt:test.echo(hi)"),
        ("{% set word = 'hi' %}", "__slot__:salt:test.echo({{ word }})"),
        ("{% set fun = 'test.echo' %}", "{{ '__slot__:salt:' ~ fun ~ '(hi)' }}"),
        ("", "{{ '__slot__:salt:test.echo(%s)' % 'hi' | trim }}"),
        ("{% from 'lib.j2' import echo %}", "{{ echo('hi') | json }}"),
        ("{% import_yaml 'map.yaml' as map %}", "{{ map.text }}"),
        (
            "{% import_yaml 'map.yaml' as m %}",
            "{{ salt['grains.filter_by']({'default': m}).text }}",
        ),
        ("#!yaml", "__slot__:salt:test.echo(hi)"),
    ],
)
def test_the_sites_slots_run(site, before, value):
    (site.roots / "lib.j2").write_text(
        "{% macro echo(x) %}__slot__:salt:test.echo({{x}}){% endmacro %}"
    )
    (site.roots / "map.yaml").write_text("text: __slot__:salt:test.echo(hi)", encoding="utf-16")
    result = shown(site, value, before)
    assert (result["comment"], result.get("warnings")) == ("hi", None)


def test_slots_run_in_includes_names_conditions_and_reactions(site, tmp_path):
    (site.roots / "other.sls").write_text(
        "b: {test.succeed_with_changes: [name: '__slot__:salt:test.echo(id)']}"
    )
    text = f"""
        include: [other]
        held:
          test.fail_without_changes:
            - onlyif: [{{fun: test.echo, args: ['__slot__:salt:test.echo("")']}}]
        woken:
          module.wait:
            - file.write: [{tmp_path}/note, '__slot__:salt:test.echo(hi)']
            - listen: [test: '__slot__:salt:test.echo(id)']
    """
    results = site.apply("d", text)
    assert all(result["result"] for result in results.values()), results
    assert results["b"]["name"] == "id"
    assert (tmp_path / "note").read_text() == "hi\n"


def test_slots_run_on_the_command_line(site):
    slot = "__slot__:salt:test.echo(hi)"
    high = json.dumps({"a": {"test": ["show_notification", {"text": slot}]}})
    for job in (
        ["state.single", "test.show_notification", "a", f"text={slot}"],
        ["state.high", high],
    ):
        assert by_id(site.call("d", *job)["d"])["a"]["comment"] == "hi"


def test_the_mark_never_shows(site, tmp_path):
    slot = "__slot__:salt:test.echo(hi)"
    text = f"""
        {{% do salt['file.write']('{tmp_path}/called', '{slot}') %}}
        {tmp_path}/file:
          file.managed:
            - contents: >-
                see {slot} {{{{ '{slot}' | base64_encode }}}}
                {{{{ '{slot}'.startswith('__slot__:salt:') }}}}
        'x{slot}': {{test.nop: [name: '{slot}', require: [file: {tmp_path}/file]]}}
    """
    said = [site.apply("d", text)]
    said += [site.call("d", fun, "it") for fun in ("state.show_sls", "state.show_low_sls")]
    for broken in ("{{ nosuch }}", "[", f"include: ['{slot}']", f"'x{slot}': 1"):
        said.append(site.apply("d", f"a: {{test.nop: [name: '{slot}']}}\n{broken}"))
    assert slot in json.dumps(said) and not re.search(r"__slot__\D{0,9}\d", json.dumps(said))
    assert (tmp_path / "called").read_text() == f"{slot}\n"
    encoded = "X19zbG90X186c2FsdDp0ZXN0LmVjaG8oaGkp"
    assert (tmp_path / "file").read_text() == f"see {slot} {encoded} True\n"


@pytest.mark.parametrize(
    "state",
    [
        "file.managed: [contents: {{ x | json }}, template: jinja]",
        "file.managed: [contents: {{ ['header', x | trim] | json }}, template: jinja]",
        "file.managed: [contents: '__slot__:salt:file.read({{ output }})', template: jinja]",
        "netconfig.managed: [template_source: {{ x | json }}]",
        "module.run: [net.load_template: [template_source: {{ x | json }}]]",
    ],
)
def test_tags_in_data_are_not_rendered(site, tmp_path, state):
    site.output.write_text(site.tag)
    before = "" if "__slot__" in state else f"{{% set x = {site.said} %}}"
    text = f"{before}{{% set output = '{site.output}' %}}\n{tmp_path}/out: {{{state}}}"
    assert "holds Jinja tags" in json.dumps(site.apply("d", text))
    assert not (tmp_path / "out").exists()


def test_tags_in_data_can_be_stored_and_given_as_a_variable(site, tmp_path):
    site.output.write_text(site.tag)
    (site.roots / "note.j2").write_text("{{ note }}")
    text = f"""
        {{% set x = {site.said} %}}
        {tmp_path}/a: {{file.managed: [contents: {{{{ x | json }}}}, contents_newline: false]}}
        {tmp_path}/b:
          file.managed: [source: salt://note.j2, template: jinja, note: {{{{ x | json }}}}]
    """
    site.apply("d", text)
    assert [(tmp_path / name).read_text() for name in "ab"] == [site.tag] * 2


def test_tags_in_a_grain_are_not_rendered(site, tmp_path):
    site.call("d", "grains.setval", "banner", json.dumps(site.tag))
    for argument in ("contents_grains: banner", "contents: {{ grains.banner | json }}"):
        results = site.apply(
            "d", f"{tmp_path}/out: {{file.managed: [{argument}, template: jinja]}}"
        )
        assert "holds Jinja tags" in json.dumps(results)
    site.call("d", "grains.delkey", "banner")
    assert not (tmp_path / "out").exists()
