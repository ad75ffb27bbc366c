"""`proxyhost plugin`, from a copy of the binary outside the checkout, and trust in signatures."""

import json
import os
import re
import shutil
import subprocess
import textwrap

import pytest
from harness import guests
from harness.host import Host, binary, environment, proxyhost
from harness.sshd import USER, Sshd, keygen, require_isolation
from harness.util import CACHE, ROOT, require


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def shell(home):
    """Runs a script as a user who has installed the binary."""
    guests.guest("greeter")  # This installs the toolchain, if need be.
    (home / "bin").mkdir()
    shutil.copy(binary(), home / "bin/proxyhost")
    env = environment(home) | {
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PROXYHOST_CACHE": str(CACHE),
        # Only to spare building the SDK's dependencies again.
        "CARGO_TARGET_DIR": str(guests.TARGET),
    }

    def run(script, cwd, **variables):
        done = subprocess.run(
            ["bash", "-ec", script], cwd=cwd, env=env | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_tutorial_works_as_written(shell, tmp_path):
    require_isolation()
    script = []
    blocks = r"(?:Replace `(\S+)`:\n\n)?```(\w+)\n(.*?)```"
    for path, language, text in re.findall(
        blocks, (ROOT / "docs/extend/tutorial.md").read_text(), re.S
    ):
        assert path or language == "sh"
        script.append(f"cat > {path} <<'END'\n{text}END\n" if path else text)
    with Sshd() as server:
        login = {"DEVICE": "127.0.0.1", "PORT": str(server.port), "LOGIN": USER}
        output = shell("".join(script), tmp_path, KEY=str(server.key), **login)
    assert "acme.count(path='/')  Count the entries of a directory." in output
    assert "4 passed, 0 failed" in output
    assert re.search(r"127\.0\.0\.1:\n +[1-9]\d*\n", output)
    assert "acme.wasm.sig: signed by SHA256:" in output
    built = (tmp_path / "acme/acme.wasm").read_bytes()
    assert not any(os.fsencode(path) in built for path in (tmp_path, ROOT, "/registry/"))


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["", "--module"])
def test_a_new_project_builds_and_passes_its_test(shell, tmp_path, flag):
    script = f"""
        proxyhost plugin new lab_box {flag}
        proxyhost plugin build lab_box
        cd lab_box
        proxyhost plugin test"""
    assert re.search(r"[1-9] passed, 0 failed", shell(script, tmp_path))


def test_new_and_build_say_what_is_wrong(tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/work").write_text("mine")
    for args, message in [
        (["new", "My-Driver"], "cannot name a Salt module"),
        (["new", "taken"], "taken already exists"),
        (["build", "taken"], "taken has no Cargo.toml"),
        (["test"], "there is no .wasm here"),
    ]:
        done = proxyhost("plugin", *args, cwd=tmp_path)
        assert done.returncode == 1 and message in done.stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["taken", "work"]


def replay(home, tmp_path, plugin, script):
    (tmp_path / "script.yaml").write_text(textwrap.dedent(script))
    return proxyhost("plugin", "test", "--plugin", plugin, tmp_path / "script.yaml", home=home)


def test_a_script_plays_http_salt_files_and_secrets(home, tmp_path):
    script = """
        proxy: {password: hunter2-long}
        steps:
          - call: rogue.fetch
            args: [/a]
            device: [{http: GET /a, reply: {up: true}}]
            returns: '{"up": true}'
          - call: rogue.fetch
            args: [/a]
            device: [{http: GET /a, status: 503}]
            fails: status 503
          - call: rogue.fetch
            args: [/a]
            device: [{http: GET /a, error: cable cut}]
            fails: cable cut
          - call: rogue.call
            args: [mine.get, x]
            device: [{salt: mine.get, args: [x], returns: 7}]
            returns: 7
          - {call: rogue.write, args: [a.txt, text], returns: [a.txt]}
          - {call: rogue.type_secret, args: [password], device: [{write: hunter2-long}]}
          - {call: rogue.snoop, args: [[]], returns: [CONFIG, SEEN]}
          - {call: rogue.panic_fresh, args: [oh], fails: "panicked: oh"}
          - {call: test.ping, returns: true}
    """
    why = "may not use the secret proxy:password; add proxy:password to plugin_grants:rogue:pillar"
    proxy = {"password": f"<proxyhost_withheld: plugin rogue {why}>"}
    seen = [{"proxy": proxy}, {"id": "device", "proxy": proxy, "test": False}, {"id": "device"}]
    for mark, value in [("CONFIG", proxy), ("SEEN", seen)]:
        script = script.replace(mark, str(value).encode().hex())
    done = replay(home, tmp_path, guests.guest("rogue"), script)
    assert done.returncode == 0 and "11 passed, 0 failed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("{call: rogue.fetch, args: [/a]}", 'unplanned http "GET /a"'),
        (
            "{call: rogue.fetch, args: [/a], device: [{exec: ls}]}",
            'next in the script is exec "ls"',
        ),
        # The plugin swallows this error.
        ("{call: rogue.snoop, args: [[[cmd.run]]]}", 'unplanned salt "cmd.run"'),
        ("{call: test.ping, device: [{line: show}]}", 'it never got to write "show\\n"'),
        (
            "{call: rogue.call, args: [a.b, 1], device: [{salt: a.b, args: [2]}]}",
            "args is [1], not [2]",
        ),
        ("{call: test.ping, returns: false}", "it returned True, not False"),
        ("{call: test.ping, fails: oops}", "it was to fail, but returned True"),
        ("{call: rogue.nothing}", "'rogue.nothing' is not available"),
        ("{call: test.ping, return: false}", "script.yaml: step 1: unknown key 'return'"),
    ],
)
def test_a_departure_from_the_script_fails(home, tmp_path, step, message):
    done = replay(home, tmp_path, guests.guest("rogue"), f"steps: [{step}]")
    assert done.returncode == 1 and message in done.stdout + done.stderr


def test_inspect_describes_a_plugin(home):
    done = proxyhost("plugin", "inspect", guests.guest("greeter"), "--out", "json", home=home)
    report = json.loads(done.stdout)
    assert (report["name"], report["version"], report["driver"]) == ("greeter", "1.0.0", False)
    assert report["needs"]["calls"] == ["test.echo", "greeter.*", "rogue.*"]
    assert report["functions"][0]["params"] == [{"name": "name", "default": "world"}]


class Folder:
    """A plugins folder, and a config that trusts some keys."""

    def __init__(self, path):
        self.path = path
        self.plugin = path / "plugins/greeter.wasm"
        self.signature = path / "plugins/greeter.wasm.sig"
        self.plugin.parent.mkdir()
        shutil.copy(guests.guest("greeter"), self.plugin)

    def host(self, trusted):
        config = {"plugins_dir": str(self.plugin.parent), "plugin_trusted_keys": trusted}
        return Host(self.path, "--proxytype", "dummy", config=config)

    def error(self, trusted):
        """Why the plugin would not load, if it would not."""
        done = self.host(trusted).run(
            "call", "--proxytype", "dummy", "-l", "error", "*", "greeter.hello"
        )
        assert (done.returncode == 0) == ("Hello, world!" in done.stdout)
        return None if done.returncode == 0 else done.stderr

    def sign(self, key, **env):
        return proxyhost("plugin", "sign", "--key", key, self.plugin, env=env)

    def sign_with_openssh(self, key, namespace="proxyhost-plugin"):
        self.signature.unlink(missing_ok=True)
        command = [require("ssh-keygen"), "-qY", "sign", "-f", key, "-n", namespace, self.plugin]
        subprocess.run(command, check=True)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_signatures_agree_with_openssh(folder, tmp_path, kind):
    key = keygen(tmp_path / "key", kind)
    public = (tmp_path / "key.pub").read_text()
    folder.sign_with_openssh(key)
    assert folder.error([public]) is None

    folder.signature.unlink()
    assert folder.sign(key).returncode == 0
    (tmp_path / "signers").write_text(f"author {public}")
    verify = ["-Y", "verify", "-f", tmp_path / "signers", "-I", "author", "-n", "proxyhost-plugin"]
    command = [require("ssh-keygen"), *verify, "-s", folder.signature]
    subprocess.run(command, input=folder.plugin.read_bytes(), check=True)


def test_only_a_trusted_signature_lets_a_plugin_load(folder, tmp_path):
    key, stranger = keygen(tmp_path / "key", passphrase="open up"), keygen(tmp_path / "stranger")
    keys = tmp_path / "keys.pub"
    keys.write_text("\ufeff# Ours\r\n\r\n" + (tmp_path / "key.pub").read_text(), newline="")
    trusted = [str(keys)]
    assert folder.error(None) is None
    assert "no .sig file beside it, and plugin_trusted_keys is set" in folder.error(trusted)
    folder.sign(stranger)
    assert re.search(r"key SHA256:\S+ which is not in plugin_trusted_keys", folder.error(trusted))
    assert "not in plugin_trusted_keys" in folder.error([])
    folder.sign_with_openssh(stranger, namespace="git")
    assert 'for the namespace "git"' in folder.error([f"{stranger}.pub"])
    folder.signature.write_text("signed, honest")
    assert "is not an SSH signature" in folder.error(trusted)

    assert "wrong passphrase" in folder.sign(key, PROXYHOST_SIGN_PASSPHRASE="shut").stderr
    assert folder.sign(key, PROXYHOST_SIGN_PASSPHRASE="open up").returncode == 0
    folder.signature.write_bytes(folder.signature.read_bytes().replace(b"\n", b"\r\n"))
    assert folder.error(trusted) is None
    folder.plugin.write_bytes(folder.plugin.read_bytes().replace(b"Hello", b"Howdy"))
    assert "it has changed since it was signed" in folder.error(trusted)


def test_a_wrong_trusted_key_stops_the_start_without_being_quoted(folder, tmp_path):
    private = keygen(tmp_path / "key")
    for entry in (str(private), private.read_text(), "ssh-ed25519 AAAA", str(tmp_path / "absent")):
        error = folder.error([entry])
        assert "plugin_trusted_keys, entry 1" in error
        assert private.read_text().splitlines()[2] not in error


def test_list_shows_what_would_load_and_what_runs(folder):
    (folder.plugin.parent / "half.wasm").write_bytes(folder.plugin.read_bytes()[:5000])
    with folder.host(None) as host:
        host.wait_ready()
        options = {"home": host.home}
        report = json.loads(
            proxyhost("plugin", "list", "-c", host.config_dir, "--out", "json", **options).stdout
        )
        text = proxyhost("plugin", "list", "-c", host.config_dir, **options).stdout
    available = {row["name"]: row for row in report["available"]}
    assert available["greeter"]["version"] == available["ssh"]["version"] == "1.0.0"
    assert available["half"]["error"] == "it is truncated"
    assert {row["name"]: row["devices"] for row in report["running"]["dummy"]}["dummy"] == 1
    assert re.search(r"Running in dummy:\n(.*\n)*dummy +1\.0\.0 +1 +bundled dummy\.wasm\n", text)
