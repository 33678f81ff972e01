"""Three small projects for four Pythons, cold, in one run: are the cores busy, and is a compile repeated?"""

import json
import os
import shutil
from pathlib import Path

from tools.bench._legs import CELL, Figures, Legs, timed

PYTHONS = ("3.10", "3.11", "3.12", "3.13")
NAMES = ("scale", "shift", "clamp")

SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

flags = {"cxx": [], "nvcc": ["-O2"]}
extension = CUDAExtension("@NAME@", ["module.cpp", "kernel.cu"], extra_compile_args=flags)
setup(name="@NAME@", version="1.0", ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
"""
KERNEL = """#include <ATen/core/Tensor.h>
__global__ void @NAME@_kernel(float* x) { x[threadIdx.x] += 1; }
void @NAME@(const at::Tensor& x) { @NAME@_kernel<<<1, x.numel()>>>(x.data_ptr<float>()); }
"""
MODULE = """#include <pybind11/pybind11.h>
PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("name", [] { return "@NAME@"; }); }
"""


def write_project(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for file, text in {"setup.py": SETUP, "kernel.cu": KERNEL, "module.cpp": MODULE}.items():
        (folder / file).write_text(text.replace("@NAME@", folder.name))
    return folder


def main(gpuwheel: Path) -> None:
    legs = Legs("projects", gpuwheel)
    for python in PYTHONS:
        legs.prepare(gpuwheel, python)
    projects = [write_project(legs.folder / name) for name in NAMES]
    pythons = [word for python in PYTHONS for word in ("--python", python)]

    def cold() -> Figures:
        legs.empty_cache()
        shutil.rmtree(legs.folder / "dist", ignore_errors=True)
        with timed() as figures:
            cells = json.loads(legs.call(gpuwheel, "build", *projects, *CELL, *pythons, "--json"))["cells"]
        return {**figures, "compiled": sum(cell["compiled"] for cell in cells)}

    figures = legs.leg("cold", cold)
    cores = len(os.sched_getaffinity(0))
    # Each kernel once, and each module once for each Python.
    distinct = len(NAMES) * (1 + len(PYTHONS))
    print(f"wall time: {figures['wall'] / (figures['cpu'] / cores):.2f} x CPU time / {cores} (target: 1.1)")
    print(f"compiles:  {figures['compiled']} of {distinct} distinct ones (target: no more)")
