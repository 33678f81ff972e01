"""`verify --against` beside the real loader, on matched and mismatched pairs."""

import subprocess
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.dev import install, samples
from tools.dev.build import use_build_tools
from tools.dev.reports import Tally, errors, report
from tools.dev.shell import run

# The first has CUDA 12.4 and the old string ABI, and the second CUDA 13.0 and the new one.
TORCHES = ("2.6.0", "2.11.0")
EXTENSIONS = """torchvision==0.20.1 torchvision==0.21.0 torchvision==0.22.1 torchvision==0.25.0
torchvision==0.26.0 xformers==0.0.29.post2 xformers==0.0.35"""
LOAD = "import ctypes, sys, torch\nfor path in sys.argv[1:]: ctypes.CDLL(path)"


def environment(torch: str) -> Path:
    def make(folder: Path) -> None:
        uv = use_build_tools() / "uv"
        run(uv, "venv", "-q", "--python", install.conda("python312", "python=3.12") / "bin/python", folder)
        run(uv, "pip", "install", "-q", "--python", folder, f"torch=={torch}")

    return install.once(f"torch-{torch}", torch, f"torch {torch}", make)


def real_failure(python: Path, wheel: Path) -> str:
    """Empty when every library of the wheel loads after torch."""
    with TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
        libraries = [
            f"{folder}/{name}" for name in archive.namelist() if name.endswith(".so") and ".libs/" not in name
        ]
        result = subprocess.run([python, "-c", LOAD, *libraries], capture_output=True, text=True, check=False)
        return result.stderr.splitlines()[-1].replace(folder, "") if result.returncode else ""


def main(gpuwheel: Path) -> None:
    tally = Tally()
    for torch in TORCHES:
        prefix = environment(torch)
        for requirement in EXTENSIONS.split():
            wheel = samples.wheel(requirement)
            failure = real_failure(prefix / "bin/python", wheel)
            ids = sorted(
                {finding["id"] for finding in errors(report(gpuwheel, "verify", wheel, "--against", prefix))}
            )
            tally.expect(
                f"{requirement} in torch {torch}: {ids}; {failure[:120] or 'loads'}", bool(ids), bool(failure)
            )
    tally.finish()
