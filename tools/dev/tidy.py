"""clang-tidy on each file, remembering those that passed with the same text, headers and settings."""

import hashlib
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from tools.dev import install
from tools.dev.shell import CACHE, ROOT, output, run

INCLUDE_ROOTS = (ROOT / "src", ROOT / "tests/unit")
COMMON_HEADERS = re.findall(r"<([a-z_/.]+)>", (ROOT / "cmake/targets.cmake").read_text().split(")")[0])


@cache
def _windows_flags() -> tuple[str, ...]:
    runtime = Path(output("x86_64-w64-mingw32-g++-posix", "-print-libgcc-file-name").strip()).parent
    standard = runtime / "include/c++"
    return (
        *("--target=x86_64-w64-mingw32", "--sysroot=/usr/x86_64-w64-mingw32", "-nostdinc++"),
        *("-DUNICODE", "-DNOMINMAX", "-DWIN32_LEAN_AND_MEAN", "-D_WIN32_WINNT=0x0A00"),
        *(f"-isystem{standard}", f"-isystem{standard}/x86_64-w64-mingw32", "-idirafter/usr/include"),
    )


@cache
def _precompiled(program: Path, flags: tuple[str, ...], headers: tuple[str, ...]) -> Path:
    """Reading the standard headers would take most of each file's time."""

    def make(folder: Path) -> None:
        folder.mkdir()
        (folder / "common.h").write_text("".join(f"#include <{header}>\n" for header in headers))
        compiler = next(program.parent.glob("clang++-[0-9]*"))
        options = ("-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", "-x", "c++-header")
        run(compiler, "--no-default-config", *flags, *options, "common.h", "-o", "common.pch", cwd=folder)

    # Clang refuses the file after any change to the headers in it.
    packages = output(
        "dpkg-query", "-W", "libc6-dev", "libfmt-dev", "libgtest-dev", "libstdc++*", "linux-libc*"
    )
    return (
        install.once("pch", (program, flags, headers, packages), "precompiled headers", make) / "common.pch"
    )


def _flags(program: Path, file: Path) -> tuple[str, ...]:
    flags = ("-std=c++20", *(_windows_flags() if file.stem.endswith("_windows") else ()))
    headers = (*COMMON_HEADERS, *(["gtest/gtest.h"] if file.is_relative_to(ROOT / "tests/unit") else []))
    precompiled = ("-include-pch", str(_precompiled(program, flags, headers)))
    includes = ("-isystem/usr/include/libxml2", *(f"-I{root}" for root in INCLUDE_ROOTS))
    return (*flags, *precompiled, '-DGPUWHEEL_VERSION="0"', *includes)


@cache
def _direct_includes(file: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+)"', file.read_text(encoding="utf-8"), re.MULTILINE)
    return [
        root / name for name in names for root in (file.parent, *INCLUDE_ROOTS) if (root / name).is_file()
    ]


def _fingerprint(program: Path, file: Path) -> str:
    inputs = [file]
    for known in inputs:
        inputs.extend([header for header in _direct_includes(known) if header not in inputs])
    settings = [folder / ".clang-tidy" for folder in file.parents if folder.is_relative_to(ROOT)]
    digest = hashlib.sha256(f"{program} {file.relative_to(ROOT)}".encode())
    for part in (Path(__file__), *filter(Path.exists, settings), *inputs):
        digest.update(part.read_bytes())
    return digest.hexdigest()


def _check(program: Path, file: Path) -> bool:
    passed = CACHE / "tidy" / _fingerprint(program, file)
    if passed.exists():
        return True
    flags = _flags(program, file)
    result = subprocess.run(
        [program, "--quiet", file, "--", *flags], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    passed.parent.mkdir(exist_ok=True)
    passed.touch()
    return True


def check(program: Path, files: list[Path]) -> bool:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda file: _check(program, file), files))
    return all(results)
