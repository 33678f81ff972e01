"""64 stand-in compiles that hold real memory, on 16 slots: the time, and the most memory in use."""

import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from tools.dev.build import use_build_tools
from tools.dev.shell import ROOT, run

BUDGET = 1024  # MiB
SLOTS = 16


def _resident(program: Path, known: dict[str, bool]) -> float:
    """In MiB, over all processes of `program`."""
    pages = 0
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            if name not in known:
                executable = Path(f"/proc/{name}/exe").readlink()
                # A launcher's child bears its name until it has started the program.
                if executable == program or executable.name not in ("gpuwheel", "ninja", "dash"):
                    known[name] = executable == program
            if known.get(name):
                pages += int(Path(f"/proc/{name}/statm").read_text().split()[1])
        except OSError:
            continue
    return pages * os.sysconf("SC_PAGESIZE") / 2**20


def _measure(folder: Path, jobs: list[tuple[int, float]], prefix: str, at_once: int) -> tuple[float, float]:
    program = folder / "hungry"
    rules = [f"rule r\n  command = {prefix} {program} {folder} $out $size {BUDGET // 4} $seconds"]
    rules += [
        f"build j{n}: r\n  size = {size}\n  seconds = {seconds}" for n, (size, seconds) in enumerate(jobs)
    ]
    (folder / "build.ninja").write_text("\n".join(rules) + "\n")
    limits = {"GPUWHEEL_HOME": str(folder), "GPUWHEEL_MEMORY": f"{BUDGET}M", "GPUWHEEL_JOBS": str(SLOTS)}
    command = [str(use_build_tools() / "ninja"), "--quiet", f"-j{at_once}"]
    started, highest = time.monotonic(), 0.0
    known: dict[str, bool] = {}
    with subprocess.Popen(command, cwd=folder, env={**os.environ, **limits}) as ninja:
        while ninja.poll() is None:
            highest = max(highest, _resident(program, known))
            time.sleep(0.025)
    if ninja.returncode:
        raise SystemExit("dev: a stand-in compile failed")
    return time.monotonic() - started, highest


def main(gpuwheel: Path) -> None:
    dice = random.Random(1)
    jobs = [(dice.randint(12, 450 if n % 4 == 0 else 100), round(dice.uniform(2, 5), 1)) for n in range(64)]
    total = sum(seconds for _, seconds in jobs)
    bound = max(max(s for _, s in jobs), total / SLOTS, sum(size * s for size, s in jobs) / BUDGET)
    # flash-attention divides the free memory by the most that one compile may need.
    formula = max(1, min(SLOTS // 2, BUDGET // max(size for size, _ in jobs)))
    legs = {
        "gpuwheel, peaks unknown": (f"{gpuwheel} launch", len(jobs)),
        "gpuwheel, peaks known": (f"{gpuwheel} launch", len(jobs)),
        "-j16": ("", SLOTS),
        f"flash-attention's formula, -j{formula}": ("", formula),
        "-j1": ("", 1),
    }
    print(f"budget {BUDGET} MiB; no schedule within it beats {bound:.1f} s", flush=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        run("gcc", "-static", ROOT / "tests/support/hungry.c", "-o", folder / "hungry")
        for leg, (prefix, at_once) in legs.items():
            seconds, highest = _measure(folder, jobs, prefix, at_once)
            print(
                f"{leg:32} {seconds:6.1f} s  {seconds / bound:5.2f} x bound {highest / BUDGET:5.2f} x budget",
                flush=True,
            )
