"""A real CUDA 13.0 compiler from NVIDIA's wheels, the same on every machine."""

import subprocess
from functools import cache

from tools.dev import install
from tools.dev.build import use_build_tools
from tools.dev.shell import run

REQUIREMENT = "cuda-toolkit[nvcc,crt,nvvm,cccl,cudart]==13.0.2"


def _install(folder):
    run(
        use_build_tools() / "uv",
        "pip",
        "install",
        "-q",
        "--python=/usr/bin/python3",
        "--target",
        folder,
        REQUIREMENT,
    )
    root = folder / "nvidia/cu13"
    # The wheels lack the names that a linker looks for.
    (root / "lib64").symlink_to("lib")
    (root / "lib/libcudart.so").symlink_to("libcudart.so.13")


@cache
def toolkit():
    """The toolkit's root. It has the runtime, but none of the mathematics libraries."""
    return install.once("cuda", REQUIREMENT, REQUIREMENT, _install) / "nvidia/cu13"


def nvcc(*arguments, cwd=None):
    subprocess.run([toolkit() / "bin/nvcc", *arguments], cwd=cwd, check=True)


def nvcc_of(release):
    """The compiler of CUDA "12" or "13"."""
    if release == "13":
        return toolkit() / "bin/nvcc"
    packages = ("cuda-nvcc-tools=12.6", "cuda-nvcc-impl=12.6", "cuda-cudart-dev=12.6")
    return install.conda("nvcc-12", *packages) / "bin/nvcc"
