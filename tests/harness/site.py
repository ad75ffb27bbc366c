"""A host that applies states with no master."""

import shutil

from .guests import guest
from .host import Host


class Site(Host):
    """A host with no master, and a folder of SLS files."""

    def __init__(self, directory, devices, **config):
        self.roots = directory / "states"
        self.roots.mkdir()
        plugins = directory / "plugins"
        plugins.mkdir()
        shutil.copy(guest("banner"), plugins)
        config |= {"file_roots": {"base": [str(self.roots)]}, "plugins_dir": str(plugins)}
        super().__init__(directory, config=config, inventory=devices)

    def apply(self, device, text, *args, name="it"):
        """The results by ID, in the order of the run; or else whatever came back."""
        (self.roots / f"{name}.sls").write_bytes(text if isinstance(text, bytes) else text.encode())
        return by_id(self.call(device, "state.apply", name, *args)[device])


def by_id(returned):
    if not isinstance(returned, dict):
        return returned
    ordered = sorted(returned.items(), key=lambda item: item[1]["__run_num__"])
    return {tag.split("_|-")[1]: result for tag, result in ordered}
