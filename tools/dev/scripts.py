"""Runs the modules of tools/bench and tools/trial, each through its main()."""

import importlib

from tools.dev.build import build
from tools.dev.shell import ROOT, say


def run_scripts(kind: str, names: list[str], *, quick: bool) -> None:
    known = sorted(file.stem for file in (ROOT / "tools" / kind).glob("[!_]*.py"))
    if unknown := [name for name in names if name not in known]:
        raise SystemExit(f"dev: there is no {kind} `{unknown[0]}`; choose from {', '.join(known)}")
    gpuwheel = build("linux", "gpuwheel", quick=quick) / "gpuwheel"
    for name in names or known:
        say(f"{kind} {name}")
        importlib.import_module(f"tools.{kind}.{name}").main(gpuwheel)
