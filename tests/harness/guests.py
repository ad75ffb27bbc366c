"""The test guests in tests/plugins/guests, built on first use."""

import functools
import os
import subprocess
from pathlib import Path

from .util import ROOT

BUILD = ROOT / "plugins" / "build"
TARGET = Path(os.environ.get("PROXYHOST_GUEST_TARGET_DIR", ROOT / "target" / "guests"))


@functools.cache
def guest(name: str) -> Path:
    """The built component: `rogue`, `greeter` (no lifecycle), `wasi_user`, or see `probe`."""
    command = [str(BUILD), "--cargo", "build", "--release", "--locked", "--package", name]
    done = subprocess.run(
        command, cwd=ROOT / "tests/plugins/guests", capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"the test guest {name} did not build:\n{done.stderr}")
    return TARGET / "wasm32-unknown-unknown" / "release" / f"{name}.wasm"


def probe(major: int) -> Path:
    """The driver `probe` at version 1.0.0, 2.0.0 or 3.0.0, whose `init` always fails."""
    return guest(f"probe{major}")


def bundled(name: str) -> Path:
    """A plugin that the binary embeds."""
    return ROOT / "plugins" / "dist" / f"{name}.wasm"
