"""A host with no master, for tests of drivers."""

import json
import os

import yaml

from .host import Host


class Lab(Host):
    """`DRIVERS_DIR` names a folder of drivers to try in place of the bundled ones."""

    def __init__(self, directory, devices, **config):
        self.files = directory / "files"
        self.files.mkdir()
        config |= {"file_roots": {"base": [str(self.files)]}}
        drivers = (
            ["--plugins-dir", os.environ["DRIVERS_DIR"]] if "DRIVERS_DIR" in os.environ else []
        )
        super().__init__(directory, "-l", "debug", *drivers, config=config, inventory=devices)

    def job(self, device, fun, *args, **kwargs):
        """Whether the job succeeded, and its return."""
        words = [*args, *(f"{key}={json.dumps(value)}" for key, value in kwargs.items())]
        done = self.run("call", "--out", "json", device, fun, *words)
        assert done.stdout.startswith("{"), done.stderr
        return done.returncode == 0, json.loads(done.stdout)[device]

    def ok(self, *args, **kwargs):
        succeeded, returned = self.job(*args, **kwargs)
        assert succeeded, returned
        return returned

    def fails(self, *args, **kwargs):
        """The return of a job that must fail, as text."""
        succeeded, returned = self.job(*args, **kwargs)
        assert not succeeded, returned
        return str(returned)

    def state(self, device, fun, arguments, **kwargs):
        """The outcome of one state. The job must fail just when the state does."""
        listed = [{key: value} for key, value in arguments.items()]
        (self.files / "one.sls").write_text(yaml.safe_dump({"one": {fun: listed}}, sort_keys=False))
        succeeded, returned = self.job(device, "state.apply", "one", **kwargs)
        assert isinstance(returned, dict), returned
        (outcome,) = returned.values()
        assert succeeded == (outcome["result"] is not False), outcome
        return outcome
