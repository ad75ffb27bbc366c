"""A misspelt key stops its beacon, and a site's own keys reach a site's own beacon."""

import shutil

import yaml
from harness.guests import guest
from harness.lab import Lab
from harness.util import wait_for

SLIPS = {
    "intervall": (5, "interval"),
    "enabeld": (False, "enabled"),
    "enable": (False, "enabled"),
    "disabled": (True, "enabled"),
    "runonce": (True, "run_once"),
    "disable_during_state_runs": (True, "disable_during_state_run"),
    "onchangonly": (True, "onchangeonly"),
}


def entry(name, **more):
    return [{"beacon_module": "banner"}, {"intervals": name}, {"ticket": "NET-7"}, more]


def test_a_misspelt_key_stops_its_beacon_and_no_other(tmp_path):
    (tmp_path / "plugins").mkdir()
    shutil.copy(guest("banner"), tmp_path / "plugins")
    beacons = {key: entry(key, **{key: value}) for key, (value, _) in SLIPS.items()}
    beacons |= {"value": entry("value", enabled="flase"), "good": entry("good", interval=0.1)}
    stored = {"stored": entry("stored", intervall=5)}
    (tmp_path / "saved/d").mkdir(parents=True)
    (tmp_path / "saved/d/beacons.conf").write_text(yaml.safe_dump({"beacons": stored}))
    config = {"plugins_dir": str(tmp_path / "plugins"), "saved_dir": str(tmp_path / "saved")}
    with Lab(tmp_path, {"d": {"proxytype": "dummy"}}, beacons=beacons, **config) as lab:
        lab.wait_ready()
        said = [
            f"'{key}' is not a key of a beacon; did you mean '{meant}'?"
            for key, (_, meant) in SLIPS.items()
        ]
        said += ["The beacon value failed: 'enabled'", "The beacon stored failed: 'intervall'"]
        wait_for(lambda: all(part in lab.log() for part in said))
        assert wait_for(lambda: lab.ok("d", "banner.polled", "good")) == "NET-7"
        assert [name for name in beacons | stored if lab.ok("d", "banner.polled", name)] == ["good"]
        assert lab.ok("d", "beacons.list", return_yaml=False) == beacons | stored

        watch = {"function": "test.ping"}
        for more, cause in [
            ({"intervall": 5}, "did you mean 'interval'?"),
            ({"interval": "soon"}, "'interval'"),
            ({"equal": True}, "'equal' is not one of"),
        ]:
            assert cause in lab.fails("d", "beacons.add", name="watch", beacon_data=[watch | more])
        changed = entry("good", enabeld=False)
        assert "'enabled'" in lab.fails("d", "beacons.modify", name="good", beacon_data=changed)
        assert lab.ok("d", "beacons.list", return_yaml=False) == beacons | stored
