"""A state's other arguments reach the code that Salt would give them to."""

import pytest
from harness.python import PythonLab

pytestmark = pytest.mark.slow

PACKAGES = """
    def list_pkgs(**kwargs):
        return __context__.setdefault("packages", {})

    def install(name=None, **kwargs):
        list_pkgs()[name] = kwargs["channel"]
        return {name: {"old": "", "new": kwargs["channel"]}}

    def remove(name=None, **kwargs):
        return {name: {"old": list_pkgs().pop(name), "new": "", "force": kwargs["force"]}}
"""


def test_a_sites_own_package_module_gets_its_keywords(tmp_path):
    devices = {"d": {"proxytype": "dummy"}}
    with PythonLab(tmp_path, devices, {"_modules/pkg.py": PACKAGES}) as lab:
        lab.wait_ready(timeout=300)
        installed = lab.state("d", "pkg.installed", {"name": "a", "channel": "beta"})
        assert installed["changes"] == {"a": {"old": "", "new": "beta"}}
        assert "warnings" not in installed
        removed = lab.state("d", "pkg.removed", {"name": "a", "force": True})
        assert removed["changes"]["a"]["force"] is True
