"""Written as most projects are: on a machine with no GPU, a plain build has no kernels in it."""

import sys

import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension

sources = ["csrc/operators.cpp"]
extension = CppExtension
if torch.cuda.is_available():
    sources += ["csrc/saxpy.cu", "csrc/dot.cu"]
    extension = CUDAExtension

flags = {"cxx": ["/O2"] if sys.platform == "win32" else ["-O2", "-g0"], "nvcc": ["-O2"]}
setup(
    packages=["saxpy"],
    ext_modules=[extension("saxpy._C", sources, extra_compile_args=flags)],
    cmdclass={"build_ext": BuildExtension},
)
