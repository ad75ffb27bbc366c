"""A made-up vendor's appliance, and a site's Python of each kind for it."""

import gzip
from contextlib import contextmanager

from .python import PythonLab, certificate, serving, write

PASSWORD = "hunter2-hunter2"
DUMMY = {"proxytype": "dummy"}
DRIVER = """
    import requests
    import salt.exceptions
    from acme_kit import VERSION

    __proxyenabled__ = ["acme"]
    DETAILS = {"calls": 0}

    def init(opts):
        DETAILS["url"] = opts["proxy"]["url"]
        DETAILS["session"] = session = requests.Session()
        session.post(DETAILS["url"] + "/login", json=[opts["proxy"]["password"]]).raise_for_status()

    def initialized():
        return True

    def ping():
        return DETAILS["session"].get(DETAILS["url"] + "/whoami").text == "session=1"

    def grains():
        return {"vendor": "Acme"}

    def shutdown(opts):
        DETAILS["session"].post(DETAILS["url"] + "/logout")

    def count():
        DETAILS["calls"] += 1
        return DETAILS["calls"]

    def version():
        return VERSION

    def session():
        return DETAILS["session"]

    def is_dry():
        return __opts__["test"]

    def fail(kind):
        raise {"key": IndexError, "net": requests.ConnectionError}[kind]("boom\\n  ^\\nError: bad")
"""
FILES = {
    "_proxy/acme.py": DRIVER,
    "_utils/acme_kit.py": "VERSION = 1\ndef double(n):\n    return n * 2\n",
    "_modules/acme.py": '''
        __virtualname__ = "box"
        __func_alias__ = {"list_": "list"}

        def __virtual__():
            if __opts__["proxy"]["proxytype"] == "acme":
                return __virtualname__
            return False, "it is no Acme"

        def list_():
            """List the boxes."""
            return [__grains__["vendor"], __proxy__["acme.version"]()]

        def count():
            return __proxy__["acme.count"]()
    ''',
    "_states/acme.py": """
        def counted(name, step=1):
            ret = {"name": name, "result": None, "changes": {}, "comment": __env__}
            if not __opts__["test"]:
                ret.update(result=True, changes={"by": step, "boxes": __salt__["box.list"]()})
            return ret

        def nested(name):
            return __states__["test.succeed_without_changes"](name)

        def broken(name):
            return {}[name]
    """,
    "_grains/acme.py": """
        __proxyenabled__ = ["acme"]

        def broken():
            return 1 / 0

        def rack(proxy=None):
            return {"rack": f"r{proxy['acme.version']()}"}
    """,
    "_grains/for_minions.py": "def role():\n    return {'role': 'minion'}\n",
    "_modules/run.py": """
        def code(text):
            names = dict(globals())
            *steps, last = text.split("; ")
            exec("\\n".join(steps), names)
            return eval(last, names)

        def shapes(a, b=(1, 2), *rest, c="c"):
            return [a, type(b).__name__, rest, c]

        def caught(kind):
            import requests
            try:
                __proxy__["acme.fail"](kind)
            except (IndexError, requests.RequestException) as error:
                return [type(error).__name__, error.args[0]]

        def throw(name):
            import salt.exceptions
            raise getattr(salt.exceptions, name, ValueError)("it broke")

        def util(name, *args):
            return __utils__[name](*args)

        import functools

        def _guard(function):
            @functools.wraps(function)
            def guarded(*args, **kwargs):
                return "held" if kwargs.get("test") else function(*args, **kwargs)
            return guarded

        @_guard
        def push(config, test=False):
            return "pushed"
    """,
    "_modules/shell.py": """
        def __virtual__():
            return __opts__["id"] == "a2" and "cmd"

        def run(command):
            return "on the device"
    """,
    "_proxy/patched.py": """
        __proxyenabled__ = ["dummy"]
        __virtualname__ = "dummy"
        init = shutdown = print

        def __virtual__():
            return False, "its library is missing"
    """,
}


def appliance(method, path, headers, body):
    return {
        "/login": (200 if PASSWORD in body else 401, {"Set-Cookie": "session=1"}, ""),
        "/whoami": headers["Cookie"] or "nobody",
        "/old": (302, {"Location": "/echo"}, ""),
        "/zipped": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"unzipped")),
        "/absent": (404, {}, "nothing"),
    }.get(path) or (
        (302, {"Location": path[4:]}, "")
        if path.startswith("/to/")
        else [method, path, headers["Authorization"], body]
    )


def acme(server):
    return {"proxytype": "acme", "url": f"http://{server.address}", "password": PASSWORD}


@contextmanager
def running(root):
    """A host with these files, and the servers that its modules may and may not reach."""
    with (
        serving(appliance) as device,
        serving(appliance) as granted,
        serving(appliance) as forbidden,
        serving(appliance, certificate(root)) as secure,
    ):
        tls = DUMMY | {"host": secure.address}
        devices = {"a1": acme(device), "a2": acme(device), "d1": DUMMY, "tls": tls}
        devices["a2"]["auth"] = {"pin_token": "p1", "token": "t1"}
        devices["lax"] = tls | {"verify": False}
        devices["strict"] = tls | {"verify": True}
        write(root / "site", {"lib/__init__.py": "from .part import X", "lib/part.py": "X = 7"})
        write(root, {"site/fast.cpython-311-x86_64-linux-gnu.so": "", "out/note": "kept"})
        run = {"folders": {"out": str(root / "out")}, "limits": {"cpu_seconds": 60}}
        run |= {"calls": ["__object__"], "secrets": ["auth:pin_token"]}
        run["endpoints"] = {"tickets": {"url": f"http://{granted.address}/", "token": "tick3t"}}
        grants = {"acme": {"secrets": ["password"], "calls": ["test.*"]}, "run": run}
        config = {"plugin_grants": grants, "python_path": str(root / "site")}
        with PythonLab(root, devices, FILES, **config) as lab:
            lab.device, lab.granted, lab.forbidden, lab.secure = device, granted, forbidden, secure
            yield lab.wait_ready()


def code(lab, text, device="a1"):
    return lab.ok(device, "run.code", text=text)


def refused(lab, text, device="a1"):
    return lab.fails(device, "run.code", text=text)
