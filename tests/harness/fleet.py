"""A fleet of dummy devices under a master, configured as for Salt's deltaproxy."""

from .host import Host

DUMMY = {"proxy": {"proxytype": "dummy"}}

# Salt's own timers, shortened so that tests need not wait for them.
QUICK = {"acceptance_wait_time": 0.5, "recon_default": 200, "recon_max": 1000}


class Fleet(Host):
    """The control proxy `name` and the devices `name-1`, `name-2` and so on."""

    def __init__(self, directory, masters, name, size=2, **config):
        self.control = name
        self.ids = [f"{name}-{number}" for number in range(1, size + 1)]
        self.glob = f"{name}-*"
        for master in masters:
            master.set_pillar(name, {"proxy": {"proxytype": "deltaproxy", "ids": self.ids}})
            for device in self.ids:
                master.set_pillar(device, DUMMY)
        options = masters[0].proxy_config() | QUICK | {"metaproxy": "deltaproxy"}
        if len(masters) > 1:
            options["master"] = [f"127.0.0.1:{master.config['ret_port']}" for master in masters]
            del options["publish_port"]
        super().__init__(directory / name, "--proxyid", name, config=options | config)

    def wait_started(self, master, since=0):
        """Wait for each device's start event."""
        for device in self.ids:
            master.wait_event(f"salt/minion/{device}/start", since)
        return self

    def ping(self, master):
        """Every device must answer a job from this master."""
        returns = master.job(self.glob, "test.ping", expect=self.ids)
        assert values(returns) == dict.fromkeys(self.ids, True)

    def lives(self):
        """What would change if the process or any device started again."""
        status = self.status()
        return self.pid, {id: (status[id]["state"], status[id]["since"]) for id in self.ids}

    def link(self):
        """`{masters, queue}`, as `status --masters` gives them."""
        return self._json("status", "--masters")[self.control]

    def queue_files(self):
        return sorted(self.dir.glob("**/return_queue/*/*.queue"))


def values(returns):
    """`{id: return}` from `{id: return event}`."""
    return {id: event["return"] for id, event in returns.items()}
