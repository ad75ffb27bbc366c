"""A key of a scheduled job that holds it back is obeyed, however it is spelt."""

from harness.lab import Lab
from harness.util import wait_for

SLIPS = {
    "enabeld": (False, "enabled"),
    "Enabled": (False, "enabled"),
    "job_kwargs": ({"test": True}, "kwargs"),
    "test": (True, "kwargs"),
}


def test_a_misspelt_key_stops_its_job_and_no_other(tmp_path):
    def entry(name, **more):
        return {"function": "cmd.run", "args": [f"touch {tmp_path / name}"], "seconds": 0.2} | more

    schedule = {key: entry(key, **{key: value}) for key, (value, _) in SLIPS.items()}
    schedule |= {"dry": entry("dry", dry_run=True), "good": entry("good", ticket="NET-7")}
    with Lab(tmp_path, {"d": {"proxytype": "dummy"}}, schedule=schedule) as lab:
        lab.wait_ready()
        wait_for((tmp_path / "good").exists)
        wait_for(lambda: lab.ok("d", "schedule.job_status", "dry").get("_skip_reason") == "dry_run")
        for key, (_, meant) in SLIPS.items():
            assert f"did you mean '{meant}'" in lab.ok("d", "schedule.job_status", key)["_error"]
    assert [name for name in schedule if (tmp_path / name).exists()] == ["good"]
