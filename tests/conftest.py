import os

import pytest
from harness.host import compile_bundled
from harness.life import make_host  # noqa: F401
from harness.salt import Master

# Peers are installed uncompiled, and with this each Salt process would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    """Before the first test, and only in the process that hands out the tests."""
    is_worker = hasattr(session.config, "workerinput")
    if not (is_worker or session.config.option.collectonly or "PROXYHOST_EXE" in os.environ):
        compile_bundled()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Tells `require_slow_tier` which tier the test is in, before its fixtures are made."""
    os.environ["PROXYHOST_QUICK_TEST"] = "" if item.get_closest_marker("slow") else "1"


@pytest.fixture(scope="session")
def master(tmp_path_factory):
    """One master for many tests. It accepts every key, so each test brings ids of its own."""
    with Master(tmp_path_factory.mktemp("master")) as running:
        yield running
