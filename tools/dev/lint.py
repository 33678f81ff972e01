"""Formats and lints all C++ and Python."""

import subprocess
from pathlib import Path

from tools.dev import build, install, layers, tidy
from tools.dev.shell import ROOT, output, run, say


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
        results["clang-tidy"] = tidy.check(_llvm() / "clang-tidy", _files(paths, ".cpp"))
    if failed := [name for name, passed in results.items() if not passed]:
        raise SystemExit(f"dev: lint failed: {', '.join(failed)} (`./dev format` mends layout)")
    say(f"lint passed: {', '.join(results)}")
