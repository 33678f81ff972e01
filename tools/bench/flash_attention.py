"""Four of flash-attention's kernel files under a budget of 6 GiB, and then for a second Python and torch."""

import json
import re
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

from tools.bench._legs import CELL, Figures, Legs, resident_below, timed

KERNELS = (
    "fwd_hdim128_fp16_causal",
    "fwd_hdim64_fp16_causal",
    "fwd_hdim32_fp16_causal",
    "bwd_hdim32_fp16_causal",
)
# The real binding would need all the other kernels, and the gate wants a module that imports.
EMPTY_MODULE = """#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "flash_attn_2_cuda"};
PyMODINIT_FUNC PyInit_flash_attn_2_cuda() { return PyModule_Create(&definition); }
"""


def _shorten(sdist: Path, source: Path) -> None:
    """Its other sources would take hours."""
    shutil.copytree(sdist, source)
    lines = (source / "setup.py").read_text().splitlines(keepends=True)
    is_source = re.compile(r'\s*"csrc/flash_attn/\S+\.(cu|cpp)",\s*').fullmatch
    names = ("flash_api.cpp", *(f"_{name}_sm80" for name in KERNELS))
    kept = [line for line in lines if not is_source(line) or any(name in line for name in names)]
    (source / "csrc/flash_attn/flash_api.cpp").write_text(EMPTY_MODULE)
    (source / "setup.py").write_text("".join(kept))


def _build(legs: Legs, gpuwheel: Path, python: str, torch: str, *, cold: bool) -> Figures:
    if cold:
        legs.empty_cache()
        shutil.rmtree(legs.folder / "dist", ignore_errors=True)
    command = [
        str(gpuwheel),
        "build",
        "source",
        "--torch",
        torch,
        *CELL[2:],
        "--python",
        python,
        "--memory",
        "6GiB",
        "--jobs",
        "4",
        "--json",
    ]
    highest = 0.0
    with timed() as figures, subprocess.Popen(command, cwd=legs.folder, stdout=subprocess.PIPE) as build:
        while build.poll() is None:
            highest = max(highest, resident_below(build.pid, lambda name: not name.startswith("python")))
            time.sleep(0.2)
        (cell,) = json.loads(build.communicate()[0])["cells"]
    if cell["status"] != "built":
        raise SystemExit(f"dev: flash-attention is {cell['status']}; see {cell['log']}")
    events = json.loads(legs.call(gpuwheel, "cache", "why", "--json"))["files"]
    peaks = [event.get("peak", 0) // 2**20 for event in events]
    return {
        **figures,
        "most MiB": round(highest),
        "peaks": peaks,
        "compiled": cell["compiled"],
        "reused": cell["reused"],
    }


def main(gpuwheel: Path) -> None:
    legs = Legs("flash_attention", gpuwheel)
    if not (legs.folder / "source").exists():
        _shorten(legs.sdist(gpuwheel, "flash-attn==2.8.3"), legs.folder / "source")
    cells = (("3.11", CELL[1]), ("3.12", CELL[1]), ("3.12", "2.12.1"))
    seconds = []
    for python, torch in cells:
        legs.prepare(gpuwheel, python, torch)
        cold = (python, torch) == cells[0]
        build = partial(_build, legs, gpuwheel, python, torch, cold=cold)
        seconds.append(legs.leg(f"{python}-{torch}", build)["cpu"])
    print(f"a second torch: {seconds[2] / seconds[0]:.2f} x the first (target 0.15)")
