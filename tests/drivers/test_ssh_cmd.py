"""The ssh driver's cmd.*, sudo and grains, on real OpenSSH and beside Salt itself."""

import json
import random
import subprocess
from types import SimpleNamespace

import pytest
from harness import sshd
from harness.host import Host
from harness.salt import REFERENCE, program
from harness.sshd import PASSWORD, Sshd
from harness.util import wait_for

SCRIPTS = {
    "args.sh": "#!/bin/sh\nprintf '[%s]' \"$@\" \"$COLOUR\" 'it'\\''s'\n"
    "cat\necho oops >&2\nexit 3\n",
    "windows.sh": '\ufeff#!/bin/sh\r\necho "$0"\r\n',
}

# Each runs in Salt's own cmd module and on the device, and both must give the same.
CASES = [
    ("run", "echo one; echo two >&2; exit 4", {}),
    ("run", "printf 'a \\n\\n'", {"rstrip": False}),
    ("run", 'echo a | tr a b $X \'c  d\' "e\\"\\f" #g', {"python_shell": False}),
    ("run", ["printf", "%s|", "a b", "$HOME"], {"python_shell": False}),
    ("run", "cat", {"stdin": "one\\ntwo"}),
    ("run", "cat", {"stdin": "one\\ntwo", "stdin_raw_newlines": True}),
    ("run", "cat", {}),
    ("run", "pwd", {"cwd": "/usr"}),
    ("run", "pwd", {"cwd": "/no/such"}),
    ("run", "pwd", {"cwd": "usr"}),
    ("run", 'echo "$A,$B,$LC_TIME"; cat', {"env": {"A": "x\n'y", "B": 2}, "stdin": "rest"}),
    ("run", "echo $A$B", {"env": [{"A": "x"}, {"B": None}]}),
    ("run", "echo [$HOME] $A", {"clean_env": True, "env": {"A": 1}}),
    ("run", "echo ${PATH%%:*}", {"prepend_path": "/opt/x y"}),
    ("run", "umask", {"umask": "027"}),
    ("run", "umask", {"umask": "9"}),
    ("run", "echo $((2**3))", {"shell": "/bin/bash"}),
    ("run", "id", {"shell": "/no/such"}),
    ("run", "echo hidden", {"hide_output": True}),
    ("run", "echo why; exit 1", {"raise_err": True}),
    ("run", "printf 'a\\377b'", {}),
    ("run", "sleep 20", {"timeout": 0.5}),
    ("shell", "echo a | tr a b", {}),
    ("run_all", "echo out; echo err >&2; exit 3", {}),
    ("run_all", "echo out; echo err >&2", {"redirect_stderr": True}),
    ("run_all", "exit 3", {"success_retcodes": [2, 3]}),
    ("run_all", "exit 3", {"success_retcodes": "2,3"}),
    ("run_all", "exit 3", {"success_retcodes": "many"}),
    ("run_all", "exit 3", {"ignore_retcode": True}),
    ("run_all", "echo fine; exit 3", {"success_stdout": "fine"}),
    ("run_all", "kill -9 $$", {}),
    ("run_all", "exit 91", {}),
    ("run_stdout", "echo out; echo err >&2", {}),
    ("run_stderr", "echo out; echo err >&2", {}),
    ("retcode", "exit 7", {}),
    ("which", "no-such-program", {}),
    ("which_bin", ["no-such-program", "/bin/sh"], {}),
    ("has_exec", "sh", {}),
    ("exec_code", "sh", {"code": "echo $1", "args": "a b"}),
    (
        "script",
        "salt://args.sh",
        {"args": "one 'two words' $X", "env": {"COLOUR": "red"}, "stdin": "in"},
    ),
    ("script", "salt://absent.sh", {}),
]

IN_SALT = """
import json, sys, salt.config, salt.loader
root, cases = json.load(sys.stdin)
opts = salt.config.minion_config(None, minion_id="reference")
opts.update(file_client="local", master="127.0.0.1")
opts.update(cachedir=root + "/cache", file_roots={"base": [root]})
import salt.grains.core as core
core.__opts__ = opts
opts["grains"] = core.os_data()
context = {}
functions = salt.loader.minion_mods(opts, context=context, utils=salt.loader.utils(opts))
outcomes = []
for name, first, keywords in cases:
    context["retcode"] = 0
    job = {} if name.startswith(("which", "has")) else {"__pub_jid": "1"}
    try:
        value = functions["cmd." + name](first, **keywords, **job)
        outcomes.append([value, bool(context["retcode"])])
    except salt.exceptions.CommandExecutionError as error:
        outcomes.append([f"ERROR: {error}", True])
    except salt.exceptions.SaltInvocationError as error:
        outcomes.append([f"ERROR executing 'cmd.{name}': {error}", True])
print(json.dumps([outcomes, opts["grains"]]))
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cmd")
    files = directory / "files"
    files.mkdir()
    for name, text in SCRIPTS.items():
        (files / name).write_bytes(text.encode())
    free = 'echo "lab ALL=(nobody) NOPASSWD: ALL" >>/etc/sudoers' if sshd.can_isolate() else ""
    with Sshd(setup=free) as server:
        devices = {
            "box": server.settings(),
            "fenced": server.settings(pillar={"cmd_blacklist_glob": ["rm **"]}),
            "sudo": server.settings(sudo=True),
            "sudo-key": server.key_settings(sudo=True, sudo_password=PASSWORD),
            "sudo-free": server.settings(sudo_user="nobody"),
            "sudo-wrong": server.settings(sudo=True, sudo_password="wrong-9Tt"),
            "sudo-none": server.key_settings(sudo=True),
        }
        with Host(
            directory, config={"file_roots": {"base": [str(files)]}}, inventory=devices
        ) as host:

            def call(device, fun, *args, **keywords):
                """Gives the return, and whether the job failed."""
                # Salt leaves an argument with a # in it unparsed.
                words = [json.dumps(arg).replace("#", "\\u0023") for arg in args]
                words += [f"{name}={json.dumps(value)}" for name, value in keywords.items()]
                done = host.run("call", "--out", "json", device, fun, *words)
                return json.loads(done.stdout)[device], done.returncode != 0

            yield SimpleNamespace(host=host.wait_ready(), server=server, files=files, call=call)


@pytest.fixture(scope="module")
def reference(lab):
    command = [program(REFERENCE, "python"), "-c", IN_SALT]
    outcomes, grains = json.loads(
        subprocess.check_output(command, input=json.dumps([str(lab.files), CASES]), text=True)
    )
    return SimpleNamespace(outcomes=outcomes, grains=grains)


@pytest.fixture
def sudo(lab):
    sshd.require_isolation()
    return lab


@pytest.mark.parametrize(
    "case", range(len(CASES)), ids=[f"{name} {first}" for name, first, _ in CASES]
)
def test_same_as_salt(lab, reference, case):
    name, first, keywords = CASES[case]
    ours, failed = lab.call("box", f"cmd.{name}", first, **keywords)
    theirs, salt_failed = reference.outcomes[case]
    if isinstance(theirs, dict):
        assert bool(ours.pop("pid")) == bool(theirs.pop("pid"))
        # Salt reports success for a script that it could not find.
        salt_failed |= "cache_error" in theirs
    # And for a command that timed out.
    salt_failed |= "timeout" in keywords
    assert (ours, failed) == (theirs, salt_failed)


def test_grains_are_those_of_a_minion_on_the_device(lab, reference):
    grains, _ = lab.call("box", "grains.items")
    names = [
        "os",
        "os_family",
        "osfullname",
        "oscodename",
        "osrelease",
        "osrelease_info",
        "osmajorrelease",
        "osfinger",
        "osarch",
        "kernel",
        "kernelrelease",
        "kernelversion",
        "cpuarch",
        "num_cpus",
        "mem_total",
        "swap_total",
    ]
    assert {name: grains[name] for name in names} == {
        name: reference.grains[name] for name in names
    }
    assert grains["username"] == "lab"
    assert "127.0.0.1" in grains["ipv4"] and "127.0.0.1" in grains["ip4_interfaces"]["lo"]
    if lab.server.isolated:
        assert (grains["host"], grains["domain"], grains["fqdn"]) == (
            "box",
            "example",
            "box.example",
        )


@pytest.mark.parametrize("device", ["box", "sudo"])
def test_hostile_text_stays_text(lab, device):
    if device == "sudo":
        sshd.require_isolation()
    rng = random.Random(5)
    words = ["".join(rng.choices("a'\"\\$`!*?~#=;&|<>(){}[]% \t\né-", k=n % 9)) for n in range(200)]
    folder = lab.server.home / "it's $(id) `id`\n;x"
    folder.mkdir(exist_ok=True)
    show = 'printf "%s\\0" "$PWD" "$V" "$@"'
    options = {"cwd": str(folder), "env": {"V": "".join(words)}, "rstrip": False}
    shown, _ = lab.call(device, "cmd.run", ["sh", "-c", show, "sh", *words], **options)
    assert shown.split("\0")[:-1] == [str(folder), "".join(words), *words]


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"env": {"A;id": "x"}}, "not a valid name for a variable"),
        ({"env": {"A": "x\0y"}}, "NUL"),
        ({"cwd": "/x\0y"}, "NUL"),
        ({"template": "jinja"}, "does not support the argument 'template'"),
        ({"group": "root"}, "does not support the argument 'group'"),
        ({"timeout": "soon"}, "must be a number of seconds"),
    ],
)
def test_bad_arguments(lab, keywords, complaint):
    said, failed = lab.call("box", "cmd.run", "id", **keywords)
    assert failed and complaint in said


def test_the_command_blacklist_holds(lab):
    assert lab.call("fenced", "cmd.run", "rm a/b") == (
        'ERROR: The shell command "rm a/b" is not permitted',
        True,
    )
    said, failed = lab.call("fenced", "cmd.run", "r'm'  a/b", python_shell=False)
    assert failed and "is not permitted" in said
    assert lab.call("fenced", "cmd.run", "echo rm a") == ("rm a", False)


def test_pid_and_background(lab):
    done, _ = lab.call("box", "cmd.run_all", "echo $$")
    assert done["stdout"] == str(done["pid"])
    assert "cannot have a timeout" in lab.call("box", "cmd.run_bg", "true", timeout=5)[0]
    started, _ = lab.call("box", "cmd.run_bg", "exec sleep 71")
    wait_for(lambda: "sleep 71" in lab.server.commands())
    lab.call("box", "cmd.run", f"kill {started['pid']}")
    wait_for(lambda: "sleep 71" not in lab.server.commands())


def test_a_script_saved_on_windows_runs_and_is_removed(lab):
    done, failed = lab.call("box", "cmd.script", "salt://windows.sh", cwd=str(lab.server.home))
    assert not failed and done["stdout"].startswith(f"{lab.server.home}/salt.")
    assert not list(lab.server.home.glob("salt.*"))


def test_large_input_and_output(lab):
    assert lab.call("box", "cmd.run", "cat", stdin="x" * 100_000) == ("x" * 100_000, False)
    assert lab.call("box", "cmd.run", "yes | head -c 3000000") == (("y\n" * 1_500_000)[:-1], False)
    said, failed = lab.call("box", "cmd.run", "yes endless")
    assert failed and "output is larger than the limit" in said
    wait_for(lambda: "yes endless" not in lab.server.commands())


@pytest.mark.parametrize("device", ["box", "sudo"])
def test_a_timeout_ends_the_command_and_keeps_the_connection(lab, device):
    if device == "sudo":
        sshd.require_isolation()
    logins = lab.server.logins()
    said, failed = lab.call(
        device, "cmd.run", "trap '' TERM; touch began; sleep 72; :", timeout=4.5
    )
    assert failed and "Timed out after 4.5 seconds" in said
    assert lab.call(device, "cmd.retcode", "rm began") == (0, False)
    wait_for(lambda: "sleep 72" not in lab.server.commands(), 15)
    assert lab.server.logins() == logins


def test_sudo(sudo):
    for device, user in [("sudo", "root"), ("sudo-key", "root"), ("sudo-free", "nobody")]:
        done, _ = sudo.call(
            device, "cmd.run_all", "id -un; cat; echo err >&2; exit 3", stdin="only this"
        )
        assert (done["stdout"], done["stderr"], done["retcode"]) == (f"{user}\nonly this", "err", 3)
    assert sudo.call("box", "cmd.run", "id -un", runas="root") == ("root", False)
    assert sudo.call("sudo", "cmd.run", "id -un", runas="lab") == ("lab", False)


def test_neither_the_password_nor_the_environment_reaches_a_command_line(sudo):
    seen, _ = sudo.call("sudo", "cmd.run", "ps -Aww -o args", env={"TOKEN": "token-8Hh"})
    assert "sudo -H" in seen and PASSWORD not in seen and "token-8Hh" not in seen


def test_sudo_failures(sudo):
    for device, user, complaint in [
        ("sudo-wrong", None, "sudo refused the password"),
        ("sudo-none", None, "a password is required; set sudo_password"),
        ("sudo", "x; id", "unknown user x; id"),
    ]:
        said, failed = sudo.call(device, "cmd.run", "id", runas=user)
        assert failed and complaint in said and "wrong-9Tt" not in said
        assert sudo.call(device, "test.ping") == (True, False)
