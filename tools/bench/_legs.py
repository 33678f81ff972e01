"""What the compile benchmarks share. Each leg saves its result, so that a long run can resume."""

import hashlib
import json
import os
import resource
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tools.dev import install
from tools.dev.shell import ROOT, TEST_HOME

CELL = ("--torch", "2.11.0", "--backend", "cu130", "--arch", "8.0")
Figures = dict[str, Any]


class Legs:
    def __init__(self, name: str, gpuwheel: Path) -> None:
        self.build = hashlib.sha256(gpuwheel.read_bytes()).hexdigest()[:8]
        self.folder = ROOT / "build/bench" / name
        self.folder.mkdir(parents=True, exist_ok=True)
        os.environ.update(
            GPUWHEEL_HOME=str(TEST_HOME),
            GPUWHEEL_CACHE_DIR=str(self.folder / "objects"),
            GPUWHEEL_CUDA_ROOTS="",
        )

    def leg(self, name: str, measure: Callable[[], Figures], *, of_peer: bool = False) -> Figures:
        """gpuwheel's own legs are measured anew whenever the executable has changed."""
        saved = self.folder / (f"{name}.json" if of_peer else f"{name}-{self.build}.json")
        if not saved.exists():
            saved.write_text(json.dumps(measure()))
        figures: Figures = json.loads(saved.read_text())
        shown = (
            f"{key} {value:.3f}" if isinstance(value, float) else f"{key} {value}"
            for key, value in figures.items()
        )
        print(f"{name:18} {', '.join(shown)}", flush=True)
        return figures

    def call(self, *argv: str | Path, env: Mapping[str, str] | None = None) -> str:
        variables = {**os.environ, **(env or {})}
        done = subprocess.run(
            argv, cwd=self.folder, env=variables, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise SystemExit(
                f"dev: `{' '.join(map(str, argv))}` failed\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
            )
        return done.stdout

    def sdist(self, gpuwheel: Path, requirement: str) -> Path:
        self.call(gpuwheel, "plan", requirement, *CELL)
        return next(TEST_HOME.glob(f"sources/*/{requirement.replace('-', '_').replace('==', '-')}"))

    def empty_cache(self) -> None:
        shutil.rmtree(self.folder / "objects", ignore_errors=True)

    def idle_project(self) -> Path:
        """A project that imports torch and compiles nothing."""
        idle = self.folder / "idle"
        if not idle.exists():
            idle.mkdir()
            (idle / "gpuwheel.toml").write_text("[build]\nrequire-device-code = false\n")
            (idle / "setup.py").write_text(
                "import setuptools, torch.utils.cpp_extension\n"
                "setuptools.setup(name='idle', version='1', py_modules=[])\n"
            )
        return idle

    def prepare(self, gpuwheel: Path, python: str, torch: str = CELL[1]) -> Path:
        """Makes the cell's environment, with torch's bytecode, and returns it. No leg pays for that."""
        install.pythons(python)
        cell = ("--torch", torch, *CELL[2:], "--python", python)
        self.call(gpuwheel, "build", self.idle_project(), *cell, "--out", f"idle-{python}")
        return TEST_HOME / f"envs/cp{python.replace('.', '')}-{torch}-cu130"


@contextmanager
def timed() -> Iterator[Figures]:
    """Fills in the seconds of CPU of all children that end meanwhile, and those by the clock."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    figures: Figures = {}
    before, started = cpu(), time.monotonic()
    yield figures
    figures.update(cpu=cpu() - before, wall=time.monotonic() - started)


def resident_below(ancestor: int, is_counted: Callable[[str], bool] = lambda _: True) -> float:
    """In MiB, over the descendants of a process whose names count. gpuwheel's own measure plays no part."""
    parents, pages = {}, {}
    for entry in os.scandir("/proc"):
        try:
            if entry.name.isdigit():
                head, _, tail = Path(entry.path, "stat").read_text().rpartition(")")
                parents[int(entry.name)] = int(tail.split()[1])
                pages[int(entry.name)] = int(tail.split()[21]) if is_counted(head.partition("(")[2]) else 0
        except (OSError, IndexError):
            continue

    def is_below(process: int) -> bool:
        while process and process != ancestor:
            process = parents.get(process, 0)
        return process == ancestor

    return (
        sum(count for process, count in pages.items() if is_below(process))
        * os.sysconf("SC_PAGESIZE")
        / 2**20
    )
