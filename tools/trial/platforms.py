"""One command turns an sdist from PyPI into a Windows and a manylinux wheel, twice, in two folders and homes.

It needs the real MSVC in GPUWHEEL_MSVC. PyPI's torch for Windows is the CPU build, so only the Linux wheel
has kernels.
"""

import hashlib
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

from tools.dev import wine
from tools.dev.build import build
from tools.dev.shell import CACHE, say

SDIST = "torchsort==0.1.10"
CONFIG = """
[matrix]
include = [
  { os = "windows", python = "3.12", torch = "2.11.0", backend = "cpu" },
  { os = "linux", python = "3.12", torch = "2.11.0", backend = "cu130" },
]
[gpu]
cuda = "9.0"
[build]
cross = true
glibc = "2.28"
"""


def run_build(gpuwheel: Path, folder: Path, *options: str) -> list[Any]:
    done = subprocess.run(
        [gpuwheel, "build", SDIST, "--config", "gpuwheel.toml", "--json", *options],
        cwd=folder,
        env={**os.environ, "GPUWHEEL_HOME": str(folder / "home"), "GPUWHEEL_CUDA_ROOTS": ""},
        stdout=subprocess.PIPE,
        check=True,
    )
    return list(json.loads(done.stdout)["cells"])


def hashes_in(gpuwheel: Path, folder: Path) -> dict[str, str]:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "gpuwheel.toml").write_text(CONFIG)
    wheels = [Path(cell["artifact"]) for cell in run_build(gpuwheel, folder, "--force")]
    hashes = {wheel.name: hashlib.sha256(wheel.read_bytes()).hexdigest() for wheel in wheels}
    say(f"in {folder}: {hashes}")
    return hashes


def main(gpuwheel: Path) -> None:
    wine.install_wine()
    if "GPUWHEEL_EXE" not in os.environ:
        os.environ["GPUWHEEL_EXE"] = str(build("windows", "gpuwheel") / "gpuwheel.exe")
    folders = [CACHE / "trial-platforms" / name for name in ("a", "another")]
    if hashes_in(gpuwheel, folders[0]) != hashes_in(gpuwheel, folders[1]):
        raise SystemExit("dev: two builds gave different wheels")
    started = time.monotonic()
    (cell,) = run_build(gpuwheel, folders[0], "--only", "windows-*")
    seconds = time.monotonic() - started
    say(f"an up-to-date Windows cell: {seconds:.1f} s, of which {cell['seconds']:.1f} s inside gpuwheel.exe")
