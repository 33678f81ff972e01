"""Builds three unmodified sdists from PyPI. `_on_gpu.py` runs the resulting wheels' kernels."""

import json
from pathlib import Path

from tools.dev import install
from tools.dev.shell import ROOT, output, say

CELL = ("--python", "3.12", "--torch", "2.11.0", "--backend", "cu130", "--arch", "9.0")
PROJECTS = {
    # It fixes nine architectures, of which only the cell's is built.
    "causal-conv1d==1.7.0": (),
    # It builds without ninja, and its libraries have no Python entry point.
    # The switches halve its time: no second, CPU-only copy of each library, and no debug information.
    "torch-scatter==2.1.2": ("--env", "FORCE_ONLY_CUDA=1", "--env", "CXXFLAGS=-g0"),
    # No preset knows it.
    "torchsort==0.1.10": (),
}


def main(gpuwheel: Path) -> None:
    install.pythons("3.12")
    for requirement, options in PROJECTS.items():
        result = output(
            gpuwheel, "build", requirement, *CELL, *options, "--out", ROOT / "build/trial", "--json"
        )
        (cell,) = json.loads(result)["cells"]
        if "sm_90" not in cell["device_code"]:
            raise SystemExit(f"{requirement} has no code for sm_90")
        say(f"{Path(cell['artifact']).name}: {', '.join(cell['device_code'])}")
