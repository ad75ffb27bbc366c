"""Has a release write a state folder, for the tests that later releases open it.

    PROXYHOST_BIN=RELEASE PYTHONPATH=tests python tests/compat/record_state.py NEW_FOLDER

`v1.0/state` was made so, by commit f1dc3f5. It is never made again. Its keys open nothing: the
master and the router were the harness's, and ended with this script.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from harness.frr import Frr
from harness.host import Host
from harness.salt import Master
from harness.util import wait_for

SURVEY = Path(__file__).parent / "v1.0/survey.wasm"
BEACON = [{"function": "grains.get"}, {"args": ["rack"]}, {"interval": 1}]


def host_in(directory, master, router, **config):
    """A host whose state is all in `directory/state`."""
    state = directory / "state"
    folders = {"pki_dir": "pki", "cachedir": "cache", "saved_dir": "saved"}
    config |= {key: str(state / name) for key, name in folders.items()}
    config |= {"plugins_dir": str(directory / "plugins"), "minion_pillar_cache": True}
    r1 = router.settings(proxytype="napalm", driver="frr", device_type=None)
    inventory = {"r1": r1, "sw1": {"proxytype": "survey"}}
    return Host(directory, master=master, config=config, inventory=inventory)


def permit(name):
    return f"ip prefix-list {name} seq 5 permit 10.0.0.0/8"


def record(directory, master, router):
    (directory / "plugins").mkdir(parents=True)
    shutil.copy(SURVEY, directory / "plugins")
    master.set_pillar("sw1", {"site": "north"})
    with host_in(directory, master, router) as host:
        host.wait_ready()

        def run(id, function, /, *args, **kwargs):
            print(function, master.job(id, function, args, kwargs, expect=[id])[id]["return"])

        run("sw1", "grains.setval", "rack", {"row": 7, "name": "Blåbær"})
        run("sw1", "beacons.add", "watch", BEACON)
        run("sw1", "beacons.save")
        for id in ("sw1", "r1"):
            run(
                id,
                "schedule.add",
                "nightly",
                function="test.echo",
                job_args=["hi"],
                cron="0 3 * * *",
            )
        run("r1", "net.load_config", text=permit("LATER"), commit_in="60s")
        run("r1", "net.load_config", text=permit("UNCONFIRMED"), revert_in="60s")

        jid = host.wait_for_job("sw1", master.publish("sw1", "test.sleep", [4]))
        master.kill()
        queues = directory / "state/cache"
        wait_for(lambda: any(jid.encode() in it.read_bytes() for it in queues.rglob("*.queue")))
        print("The queued return is of job", jid)

        text = "route-map CUT permit 10\n" + " set metric 1\n" * 5000
        host.run("call", "-t", "0.1", "r1", "net.load_config", f"text={text!a}".replace("'", '"'))
        wait_for(lambda: "route-map CUT" in router.running())
        host.kill()


def main(destination):
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)
        with Master(scratch / "master") as master, Frr() as router:
            record(scratch / "host", master, router)
            caches = shutil.ignore_patterns(".compiled", "extmods", "files")
            shutil.copytree(scratch / "host/state", destination, ignore=caches)
            shutil.copytree(master.pki_dir, destination / "master_pki")
            (destination / "r1.conf").write_text(router.running())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
