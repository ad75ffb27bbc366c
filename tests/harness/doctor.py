"""Small Salt sites, and what `proxyhost doctor` finds in them."""

import json
import textwrap
from pathlib import Path

from .host import proxyhost

BASE = {
    "etc/proxy": "master: 127.0.0.1\n",
    "etc/master": "file_roots: {base: [salt]}\npillar_roots: {base: [pillar]}\n",
    "pillar/sw1.sls": "proxy:\n  proxytype: dummy\n",
    "salt/top.sls": "base:\n  '*': [ntp]\n",
}


def write(site, files, save=str.encode):
    for name, text in (BASE | files).items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        content = save(textwrap.dedent(text).lstrip("\n")) if isinstance(text, str) else text
        (site / name).write_bytes(content)


def doctor(site, *args):
    return proxyhost("doctor", "-c", "etc", *args, cwd=site, timeout=600)


def examine(site, files, *args, save=str.encode):
    """Each finding as `LEVEL FILE:LINE KIND NAME`, less the reminder to set Python up."""
    write(site, files, save)
    done = doctor(site, "--out", "json", *args)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == (1 if report["blockers"] else 0)
    assert all(it["problem"] and it["remedy"] for it in report["findings"])
    return {
        f"{it['level']} {Path(it['file']).name}:{it['line']} {it['kind']} {it['name']}".strip()
        for it in report["findings"]
        if "setup-python" not in it["remedy"]
    }
