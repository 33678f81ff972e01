"""Formats and lints all C++ and Python."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from tools.dev import build, install, layers, tidy
from tools.dev.shell import ROOT, output, run, say

TORCH = "torch==2.11.0"  # for the headers that the examples include


def _llvm() -> Path:
    # One version everywhere, since each formats differently. This one also skips system headers.
    return install.conda("llvm", "clang-tools=22.1.0", "clang-22=22.1.0") / "bin"


def _python_tools() -> Path:
    return install.pypi("lint", "ruff==0.17.8", "mypy==2.5.0")


def _files(paths: list[str], *suffixes: str) -> list[Path]:
    names = output("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths)
    return [ROOT / name for name in names.split("\0") if name.endswith(suffixes) and (ROOT / name).exists()]


def _passes(*argv: str | Path) -> bool:
    return subprocess.run(argv, cwd=ROOT, check=False).returncode == 0


def _install_torch_headers(folder: Path) -> None:
    options = ("-q", "--no-deps", "--python", sys.executable, "--python-version=3.11", "--target", folder)
    run(build.use_build_tools() / "uv", "pip", "install", *options, TORCH)


def _tidy(files: list[Path]) -> bool:
    program = _llvm() / "clang-tidy"
    examples = [file for file in files if file.is_relative_to(ROOT / "examples")]
    passed = tidy.check(program, [file for file in files if file not in examples])
    if not examples:
        return passed
    torch = install.once("torch-headers", TORCH, TORCH, _install_torch_headers) / "torch/include"
    folders = (torch, sysconfig.get_path("include"), ROOT / "examples/tinyblas")
    os.environ["CPLUS_INCLUDE_PATH"] = os.pathsep.join(map(str, folders))
    return tidy.check(program, examples) and passed


def reformat(paths: list[str]) -> None:
    if cpp := _files(paths, ".cpp", ".h", ".cu", ".cuh", ".hip"):
        run(_llvm() / "clang-format", "-i", *cpp)
    if python := _files(paths, ".py"):
        run(_python_tools() / "ruff", "check", "-q", "--fix-only", *python)
        run(_python_tools() / "ruff", "format", "-q", *python)


def lint(paths: list[str]) -> None:
    build.install_libraries()
    install.debian(*build.WINDOWS_PACKAGES)
    faults = layers.faults()
    for fault in faults:
        print(fault)
    results = {"layers": not faults}
    if python := _files(paths, ".py"):
        results["ruff"] = _passes(_python_tools() / "ruff", "check", "-q", *python)
        results["ruff format"] = _passes(_python_tools() / "ruff", "format", "-q", "--check", *python)
        results["mypy"] = _passes(_python_tools() / "mypy")
    if cpp := _files(paths, ".cpp", ".h", ".cu", ".cuh", ".hip"):
        results["clang-format"] = _passes(_llvm() / "clang-format", "--dry-run", "-Werror", *cpp)
        results["clang-tidy"] = _tidy(_files(paths, ".cpp"))
    if failed := [name for name, passed in results.items() if not passed]:
        raise SystemExit(f"dev: lint failed: {', '.join(failed)} (`./dev format` mends layout)")
    say(f"lint passed: {', '.join(results)}")
