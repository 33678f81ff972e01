"""A small machine on which every command of the manual can succeed. Each server in it is on loopback.

The active environment's torch, CUDA 12.8 and ROCm 7.14 are stand-ins that compile nothing, so the project has
no native code. CUDA 13.0 is real.
"""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import binaries, cuda, github_releases, small_torch
from support.index import pure_wheel, serve, stand_in_torch
from support.packing import WINDOWS, pack
from support.program import Program
from support.projects import commit_all, plain_project, write
from support.toolkit_mirrors import add_rocm_sdk, serve_cuda
from tools.dev import install
from tools.dev.build import use_build_tools
from tools.dev.shell import ROOT, run

BUILD_TOOLS = ("ninja==1.13.0", "packaging==25.0", "pip==25.2", "setuptools==80.9.0", "wheel==0.45.1")


@dataclass
class Sandbox:
    gpuwheel: Program
    folder: Path  # the project, and the working folder
    root: Path


def build_tools():
    def download(folder):
        run(install.pypi("pip", "pip") / "pip", "download", "-q", "--no-deps", "-d", folder, *BUILD_TOOLS)

    return sorted(install.once("sandbox-tools", BUILD_TOOLS, "the build tools' wheels", download).iterdir())


def _make_index(index):
    for wheel in build_tools():
        write(index / wheel.name.partition("-")[0], {wheel.name: wheel.read_bytes()})
    add_rocm_sdk(index)
    pure_wheel(index / "numpy", "numpy", "2.0", {})
    pure_wheel(index / "torchvision", "torchvision", "0.22.1", {"torchvision.py": ""})
    torch = small_torch.linux_torch(version="2.7.1+cu128", cuda="12.8")
    pack(index / "torch", torch, name="torch", version="2.7.1+cu128", tag="py3-none-any")
    stand_in_torch(index / "torch", "2.15.0+rocm7.14", None, hip="7.14.0")
    setup = "from setuptools import setup\nsetup(name='causal_conv1d', version='1.7.0')"
    metadata = "Metadata-Version: 2.2\nName: causal_conv1d\nVersion: 1.7.0\n"
    source = plain_project(index / "causal_conv1d-1.7.0", files={"setup.py": setup, "PKG-INFO": metadata})
    shutil.rmtree(source / "plain")
    shutil.make_archive(index / "causal-conv1d" / source.name, "gztar", index, source.name)


def _make_environment(folder, index):
    uv = use_build_tools() / "uv"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder], check=True)
    wheels = [*build_tools(), *index.glob("torch/torch-2.7.1*")]
    subprocess.run([uv, "pip", "install", "-q", "--offline", "--python", folder, *wheels], check=True)


def _make_project(folder):
    plain_project(folder, files={"kernel.cu": "__global__ void k() {}", "build.log": "ok\n"})
    write(folder, {"requirements.txt": "numpy\ntorch\nflash-attn\n"})
    shutil.copytree(ROOT / "examples", folder / "examples")
    module = binaries.pe(holds=[binaries.fatbin("sm_80")])
    shutil.copy(binaries.elf(holds=[binaries.fatbin("sm_80")]), folder / "k.so")
    pack(folder / "dist", {"saxpy/_C.pyd": module}, name="saxpy", version="1.0+cu130torch2.11", tag=WINDOWS)
    plain = pack(folder, {"a.py": b""}, name="a", tag=WINDOWS)
    shutil.copy(plain, folder / plain.name.replace("1.0", "1.0+cu128"))
    commit_all(folder)


def _add_release(github, scratch):
    release = github.add_release("v0.9")
    for name in ("flash_attn", "saxpy"):
        wheel = pure_wheel(scratch, name, "0.9", {f"{name}.py": ""})
        github.add_asset(release, wheel.name, wheel.read_bytes())


@contextmanager
def open_sandbox(gpuwheel, root):
    index, environment, folder = root / "index", root / "environment", root / "project"
    _make_index(index)
    _make_environment(environment, index)
    _make_project(folder)
    write(root, {"catalogue.toml": '[packages.flash-attn]\nwheels = "github:me/demo"\n'})
    gpuwheel.folder = folder
    with serve(index) as packages, serve_cuda("linux") as nvidia, github_releases.serve() as github:
        _add_release(github, root / "released")
        own_settings = [name for name in os.environ if name.startswith(("PIP_", "UV_"))]
        gpuwheel.variables.update(dict.fromkeys([*own_settings, "CUDA_HOME", "LIBRARY_PATH"]))
        gpuwheel.variables.update(
            github.variables,
            **dict.fromkeys(("UV_DEFAULT_INDEX", "PIP_INDEX_URL"), packages),
            **dict.fromkeys(("GPUWHEEL_TORCH_INDEX", "GPUWHEEL_ROCM_MIRROR"), packages),
            GPUWHEEL_CATALOGUE=root / "catalogue.toml",
            GPUWHEEL_CUDA_MIRROR=nvidia.url,
            GPUWHEEL_CUDA_ROOTS=cuda.toolkit(),
            GPUWHEEL_ROCM_ROOTS="",
            CUDA_VISIBLE_DEVICES="",
            PIP_CONFIG_FILE=os.devnull,
            UV_NO_CONFIG="1",
            UV_CACHE_DIR=root / "uv-cache",
            UV_PYTHON_DOWNLOADS="never",
            VIRTUAL_ENV=environment,
            PATH=f"{environment}/bin:{cuda.toolkit()}/bin:{use_build_tools()}:/usr/bin:/bin",
        )
        yield Sandbox(gpuwheel, folder, root)
