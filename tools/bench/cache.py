"""One kernel with torch/extension.h: cold, for a second Python, and as a hit. Then an idle build.

Each leg saves its figure in build/bench/cache, so that a second run goes on where the first stopped.
"""

import json
import os
import resource
import statistics
import subprocess
import time
from pathlib import Path

from tools.dev.shell import ROOT, output

FOLDER = ROOT / "build/bench/cache"
CELL = ("--torch", "2.11.0", "--backend", "cu130", "--arch", "9.0")
FILES = {
    "kernel.cu": """#include <torch/extension.h>
template <typename T> __global__ void twice(T* x) { x[threadIdx.x] *= 2; }
void run(torch::Tensor x) {
  TORCH_CHECK(x.is_cuda(), "x must be on a GPU");
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "twice", [&] { twice<<<1, 32>>>(x.data_ptr<scalar_t>()); });
}
""",
    "idle/setup.py": "from setuptools import setup\nsetup(name='idle', version='1', py_modules=[])\n",
    "idle/gpuwheel.toml": "[build]\nrequire-device-code = false\n",
}
PATHS = """import importlib.util, os, sysconfig
print(os.environ['CUDACXX'], os.path.dirname(importlib.util.find_spec('torch').origin),
      sysconfig.get_path('include'), sep='\\n')
"""


def _timed(*argv: str | Path) -> tuple[float, float]:
    """Seconds of CPU, and by the clock."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    subprocess.run(argv, cwd=FOLDER, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.monotonic() - started


def _leg(name: str, repeats: int, *argv: str | Path) -> None:
    saved = FOLDER / f"{name}.json"
    if not saved.exists():
        runs = [_timed(*argv) for _ in range(repeats)]
        saved.write_text(json.dumps([statistics.median(column) for column in zip(*runs, strict=True)]))
    cpu, wall = json.loads(saved.read_text())
    print(f"{name:16} {cpu:8.3f} s CPU {wall:8.3f} s", flush=True)


def _compile_command(gpuwheel: Path, python: str) -> list[str | Path]:
    home = Path(os.environ.get("GPUWHEEL_HOME") or Path.home() / ".cache/gpuwheel")
    interpreter = home / f"envs/cp{python.replace('.', '')}-2.11.0-cu130/bin/python"
    nvcc, torch, include = output(
        gpuwheel, "run", *CELL, "--python", python, "--", interpreter, "-c", PATHS, cwd=FOLDER
    ).splitlines()
    folders = [f"-I{torch}/include", f"-I{torch}/include/torch/csrc/api/include", f"-I{include}"]
    options = ["-O3", "-std=c++17", "-arch=sm_90", "--expt-relaxed-constexpr", "-Xcompiler", "-fPIC", "-MD"]
    return [gpuwheel, "launch", nvcc, *folders, *options, "-c", "kernel.cu"]


def main(gpuwheel: Path) -> None:
    os.environ["GPUWHEEL_CACHE_DIR"] = str(FOLDER / "objects")
    for name, text in FILES.items():
        if not (FOLDER / name).exists():
            (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
            (FOLDER / name).write_text(text)
    idle = ("build", "idle", *CELL, "--python", "3.11")
    _timed(gpuwheel, *idle, "--python", "3.12")
    _leg("cold", 1, *_compile_command(gpuwheel, "3.11"))
    second = _compile_command(gpuwheel, "3.12")
    _leg("second-python", 1, *second)
    print(output(gpuwheel, "cache", "why"), end="")
    _leg("hit", 11, *second)
    _leg("nothing-changed", 5, gpuwheel, *idle)
