"""Plugins built against WIT 1.0.0 must load in every later release.

The files in v1.0 are never rebuilt. If one of these tests fails, mend the host.
"""

import hashlib
from pathlib import Path

import pytest
from harness.host import Host, proxyhost

FIXTURES = Path(__file__).parent / "v1.0"
PINNED = {
    "greeter.wasm": "15f02c7c61155922c2c2afddbcc872cc4ee73b1cba6d803887ae2678743c13bd",
    "survey.wasm": "838dea304cc1fd41e8f5b4d3381441b22176d998c6ad66499acd194eebe69e8f",
    "wasi_user.wasm": "e47ea2672c568ad8f24bd5960bc61ff303c7f62b2970b146ff1e21cf785fc514",
}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    device = {
        "proxytype": "survey",
        "colour": "teal",
        "password": "hunter2",
        "pillar": {"site": "north"},
    }
    directory = tmp_path_factory.mktemp("compat")
    data = tmp_path_factory.mktemp("data")
    config = {
        "plugins_dir": str(FIXTURES),
        "compiled_dir": str(directory / "home/.cache/proxyhost/.compiled"),
        "plugin_grants": {
            "survey": {
                "secrets": ["password"],
                "folders": {"data": {"path": str(data), "write": True}},
            }
        },
    }
    with Host(directory, config=config, inventory={"sw1": device}) as running:
        yield running.wait_ready()


def test_the_fixtures_are_the_original_bytes():
    found = {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in FIXTURES.glob("*.wasm")
    }
    assert found == PINNED


@pytest.mark.parametrize(
    ("job", "result"),
    [
        (["test.ping"], True),
        (["status.proxy_reconnect", "survey"], True),
        (["grains.get", "wit"], "1.0.0"),
        (["survey.salt"], ["hi", "north", ["sw1", "sw1"], "teal", 7]),
        (["survey.system"], [True, True, 9]),
        (["survey.files"], ["one two", ["a"]]),
        (["greeter.hello", "name=you"], "Hello, you!"),
        (["greeter.call", "test.echo", "back"], "back"),
        (["wasi.sleep", "0.01"], True),
    ],
)
def test_they_serve_a_device(host, job, result):
    assert host.call("sw1", *job) == {"sw1": result}


def test_every_import_still_answers_as_it_did(host):
    files = ["--plugin", FIXTURES / "survey.wasm", FIXTURES / "survey.yaml"]
    done = proxyhost("plugin", "test", *files, home=host.home)
    assert done.stdout.endswith("11 passed, 0 failed\n"), done.stdout + done.stderr
