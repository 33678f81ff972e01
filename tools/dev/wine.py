"""A Wine prefix for the Windows tests."""

import os
import subprocess
from functools import cache
from pathlib import Path

from tools.dev import install


def _variables(prefix: Path) -> dict[str, str]:
    return {
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;winemenubuilder.exe=",
        "LC_ALL": "C.UTF-8",
    }


def _quietly(prefix: Path, *argv: str, check: bool = True) -> int:
    # Wine's services would hold any pipe open for as long as they live.
    nothing = subprocess.DEVNULL
    env = {**os.environ, **_variables(prefix)}
    return subprocess.run(
        argv, env=env, stdin=nothing, stdout=nothing, stderr=nothing, check=check
    ).returncode


def _create(prefix: Path) -> None:
    _quietly(prefix, "wineboot", "-i")
    _quietly(prefix, "wine", "winecfg", "-v", "win10")
    _quietly(prefix, "wineserver", "-w")


def install_wine() -> None:
    # Without the preloader, one start in some thousands dies silently: the heap is laid at random over an
    # address that Windows programs need.
    install.debian("wine", "wine64", "wine64-preloader")


@cache
def start() -> dict[str, str]:
    """Starts the prefix's server, which ends by itself when idle, and returns the variables for `wine`."""
    install_wine()
    prefix = install.once("wine", "win10", "a Wine prefix", _create)
    if _quietly(prefix, "wineserver", "-p600", check=False) == 0:
        _quietly(prefix, "wineboot")
    return _variables(prefix)
