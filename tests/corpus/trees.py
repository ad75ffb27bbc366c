"""Runs `doctor` on public Salt trees, and applies their states, unedited, to simulated devices.

    python tests/corpus/trees.py FOLDER

FOLDER holds the checkouts that tests/corpus/run makes. The trees name real hosts and write to /tmp,
so this runs with no network but loopback, and its writes to /tmp end with it. That takes root.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import serviced
from harness.host import Host, proxyhost
from harness.junos_box import JunosBox
from harness.salt import Master
from harness.vendors import vendors
from harness.xr import Xr

ISOLATE = """
ip link set lo up
mount -t tmpfs tmpfs "$LAYER"
mkdir "$LAYER/upper" "$LAYER/work"
mount -t overlay overlay -o "lowerdir=/tmp,upperdir=$LAYER/upper,workdir=$LAYER/work" /tmp
exec "$@" --isolated
"""

SUMMIT, JUNIPER = "automation_summit_Q3_2018", "docker-saltstack-junos"
# The checkout, its proxy's config, its file roots and its pillar roots.
SITES = [
    ("napalm-salt", "proxy", "examples saltstack/salt", "saltstack/pillar"),
    ("napalm-ntp-formula", "", ".", ""),
    ("napalm-logging-formula", "", ".", ""),
    ("OATS/saltstack", "etc/proxy", "salt template", "pillar"),
    ("nanog76-tutorial", "proxy", "extmods templates", "pillar"),
    ("salt-sproxy/examples", "", "", "*/pillar"),
    (SUMMIT, "proxy", "states junos", "pillars"),
    (f"{JUNIPER}/uc-engine", "docker/salt_proxy.yaml", "docker", "pillar"),
    (f"{JUNIPER}/uc-beacon", "docker/salt_proxy.yaml", "docker", "pillar"),
]
# The blockers that are known, by file and subject.
BLOCKERS = {
    "_modules/tshoot.py slack.post_message": "the tree's own Python needs a grant for it",
    "napalm/init.sls user": "a state for an ordinary minion",
    "syslog/init.sls net.load_config": "Salt has no such state either",
}

FILE_ROOTS = ["napalm-salt/examples", "napalm-ntp-formula", "napalm-logging-formula"]
FILE_ROOTS += [f"{SUMMIT}/states", f"{SUMMIT}/junos"]
PILLARS = ["napalm-*-formula/pillar.example", f"{SUMMIT}/pillars/[!t]*.sls"]
# napalm-salt has no example file for these.
SERVICES = {
    "ntp.servers": ["192.0.2.123"],
    "snmp.config": {"contact": "noc@example.net", "location": "Row 4, Lab", "community": "sesame"},
    "users.config": {"lab": {"level": 15}, "ann": {"level": 15}},
    "probes.config": {"uplinks": {"isp1": {"target": "192.0.2.2", "probe_type": "icmp-ping"}}},
}
# The state, its devices, and a text that it must add to `traces`, or read back from a file.
STATES = [
    ("router.ntp", "eos junos", "192.0.2.123"),
    ("router.snmp", "eos junos", "Row 4, Lab"),
    ("router.users", "eos junos", "ann"),
    ("router.probes", "junos", "isp1"),
    ("ntp.test_netconfig", "eos ios iosxr junos nxos", "172.17.19.1 prefer"),
    ("ntp.netconfig", "eos ios iosxr junos nxos", "172.17.19.1 prefer"),
    ("logging.test_netconfig", "eos iosxr junos", "1.2.3.4"),
    ("logging.netconfig", "eos iosxr junos", "1.2.3.4"),
    ("bgp", "vmx", "peer-as 110"),
    ("syslog", "vmx", "port 516"),
    ("collect_show_commands_example", "vmx", "/tmp/show_version.txt"),
    ("collect_data_locally", "vmx", "/tmp/vmx/show version.txt"),
    ("collect_data_locally_and_push_to_master", "vmx", "files/tmp/vmx/show version.txt"),
    ("create_git_branch", "vmx", "configuration_backup.git vmx"),
    ("collect_configuration_and_archive_to_git", "vmx", "show system commit.txt"),
    ("collect_show_commands_and_archive_to_git", "vmx", "blob show interfaces.txt"),
]


def unknown_blockers(corpora: Path, scratch: Path) -> int:
    count = 0
    for number, (name, config, file_roots, pillar_roots) in enumerate(SITES):
        site, etc = corpora / name, scratch / f"etc{number}"
        etc.mkdir()
        if config:
            (etc / "proxy").symlink_to(site / config)
            (etc / "proxy.d").symlink_to(site / f"{config}.d")
        roots = file_roots.split()
        roots += [f"--pillar-root={it}" for glob in pillar_roots.split() for it in site.glob(glob)]
        done = proxyhost("doctor", "-c", etc, "--out", "json", *roots, cwd=site, timeout=600)
        assert done.stdout, done.stderr
        report = json.loads(done.stdout)
        print(f"{name}: {report['blockers']} blockers in {report['files_read']} files")
        for it in (it for it in report["findings"] if it["level"] == "blocker"):
            subject = f"{'/'.join(Path(it['file']).parts[-2:])} {it['name']}"
            count += subject not in BLOCKERS
            print(f"  {subject}: {it['problem']} ({BLOCKERS.get(subject, 'UNEXPECTED')})")
    return count


def git(*words: str | Path) -> str:
    return subprocess.run(["git", *words], check=True, capture_output=True, text=True).stdout


def serve_git(folder: Path) -> None:
    """Bare repositories take the place of the tree's git server, for all that we start."""
    folder.mkdir()
    (folder / "config").write_text(
        f'[url "{folder}/"]\ninsteadOf = git@100.123.35.1:automation_demo/\n'
        "[user]\nname = lab\nemail = lab@example.net\n"
    )
    os.environ["GIT_CONFIG_GLOBAL"] = str(folder / "config")
    git("init", folder / "seed")
    git("-C", folder / "seed", "commit", "--allow-empty", "-m", "Start")
    for name in ("configuration_backup", "show_commands_collected"):
        git("clone", "--bare", folder / "seed", folder / f"{name}.git")


def traces(device: Any, scratch: Path) -> str:
    """All that a state may change: the device's config, files here and on the master, and git."""
    found = [device.config.text() if hasattr(device, "config") else str(device.running)]
    for pattern in ("__salt_*", "show_*", "vmx/*", "local_repo/*"):
        found += map(str, Path("/tmp").glob(pattern))
    found += map(str, scratch.glob("master/cache/minions/*/files/**/*.txt"))
    for repository in scratch.glob("git/*.git"):
        for branch in git("-C", repository, "branch", "--format=%(refname:short)").split():
            listing = git("-C", repository, "ls-tree", "--format=%(objecttype) %(path)", branch)
            found += [f"{repository} {branch}", listing]
    return "\n".join(found)


def stand_ins(stack: ExitStack) -> tuple[dict[str, Any], dict[str, Any]]:
    """The devices and their `proxy` settings, by id."""
    eos = serviced.Eos(
        "hostname sw\nusername lab privilege 15 nopassword\nlogging host 192.0.2.9\n"
    )
    devices, settings = stack.enter_context(vendors(eos=eos))
    del settings["nxos_ssh"]
    junos = serviced.junos("set system login user lab class super-user\n")
    devices["junos"], settings["junos"] = stack.enter_context(junos)
    devices["iosxr"], devices["vmx"] = stack.enter_context(Xr()), stack.enter_context(JunosBox())
    settings["iosxr"] = devices["iosxr"].settings("iosxr")
    settings["vmx"] = devices["vmx"].sshd.settings(proxytype="junos")
    return devices, settings


def faults_of(master: Master, id: str, device: Any, state: str, text: str) -> Iterator[str]:
    """Applies a state as a dry run, and then for real."""
    scratch = master.dir.parent
    before = traces(device, scratch)
    for is_dry in (True, False):
        returned = master.job(id, "state.apply", [state], {"test": is_dry}, timeout=300)[id]
        results = returned["return"]
        if returned["retcode"] or not isinstance(results, dict):
            yield f"with test={is_dry}: {results}"
            return
        if is_dry and traces(device, scratch) != before:
            yield "the dry run changed something"
    read_back = [it["changes"] for tag, it in results.items() if "file.read" in tag]
    if text in before or text not in f"{traces(device, scratch)}{read_back}":
        yield f"it did not add '{text}'"


def missed_states(corpora: Path, scratch: Path) -> int:
    serve_git(scratch / "git")
    pillar: dict[str, Any] = dict(SERVICES)
    for path in (path for pattern in PILLARS for path in sorted(corpora.glob(pattern))):
        pillar |= yaml.safe_load(path.read_text())
    roots = {"base": [str(corpora / it) for it in FILE_ROOTS]}
    with ExitStack() as stack:
        devices, settings = stand_ins(stack)
        master = stack.enter_context(Master(scratch / "master", file_roots=roots, file_recv=True))
        master.set_pillar("all", {"proxy": {"proxytype": "deltaproxy", "ids": list(settings)}})
        for id, proxy in settings.items():
            master.set_pillar(id, pillar | {"proxy": proxy})
        stack.enter_context(Host(scratch / "host", "--proxyid", "all", master=master))
        for id in settings:
            master.wait_event(f"salt/minion/{id}/start", timeout=300)
        runs = [(state, id, text) for state, ids, text in STATES for id in ids.split()]
        missed = 0
        for state, id, text in runs:
            faults = list(faults_of(master, id, devices[id], state, text))
            missed += bool(faults)
            print(f"{state} on {id}: {'MISSED' if faults else 'applied'}", *faults, sep="\n  ")
    print(f"{len(runs) - missed} of {len(runs)} applied")
    return missed


def main(corpora: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        if "--isolated" in sys.argv:
            return unknown_blockers(corpora, Path(folder)) + missed_states(corpora, Path(folder))
        shell = ["unshare", "--mount", "--net", "sh", "-ec", ISOLATE, "sh"]
        return subprocess.call(
            [*shell, sys.executable, *sys.argv], env=os.environ | {"LAYER": folder}
        )


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()) != 0)
