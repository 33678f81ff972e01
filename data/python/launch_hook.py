"""Puts `gpuwheel launch` before each compiler that a Python build starts, itself or through torch's ninja.

gpuwheel lays this file on PYTHONPATH as sitecustomize.py. No variable would do the same: torch starts `cl`
by that bare name, and without ninja it takes nvcc from CUDA_HOME.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

COMPILER = re.compile(r"(.*-)?(nvcc|hipcc|cl|cc|c\+\+|gcc|g\+\+|clang|clang\+\+|s?ccache)(-[\d.]+|-posix)?")
TORCH_RULE = re.compile(rb"(?m)^(  command = )(?=\$nvcc |(?:\$cxx|cl) .*\$in (?:-o |/Fo)\$out \$post_cflags)")
OWN_LIMITS = re.compile(r"-DCMAKE_(\w+_COMPILER_LAUNCHER|JOB_POOL_COMPILE)(:\w+)?=.*")


def _with_jobs(words: list[str], jobs: int) -> list[str]:
    kept: list[str] = []
    for word in words:
        if word.isdigit() and kept[-1:] in (["-j"], ["--parallel"]):
            kept.append(str(jobs))
        else:
            kept.append(re.sub(r"^(-j=?|--parallel=)\d+$", rf"\g<1>{jobs}", word))
    return kept


def _ninja(words: list[str], folder: Path, launcher: list[str], jobs: int) -> list[str]:
    file = folder / "build.ninja"
    text = file.read_bytes() if file.is_file() else b""
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    prefix = os.fsencode(quote(launcher).replace("$", "$$") + " ")
    rewritten = TORCH_RULE.sub(lambda match: match[1] + prefix, text)
    if rewritten == text:
        return words

    def quoted(match: re.Match[bytes]) -> bytes:
        # torch leaves a path with spaces bare, which works only as the first word of a command.
        path = os.fsdecode(re.sub(rb"\$([ :$])", rb"\1", match[2]))
        is_program = " " in path and (Path(path).is_file() or Path(f"{path}.exe").is_file())
        return match[1] + os.fsencode(quote([path]).replace("$", "$$")) if is_program else match[0]

    file.write_bytes(re.sub(rb"(?m)^((?:nvcc|cxx) = )([^\r\n]+)", quoted, rewritten))
    # Far more than can run: the scheduler chooses among those that wait, and hits need no slot.
    waiting = min(8 * jobs, jobs + 48)
    return _with_jobs([words[0], "-j", "1", *words[1:]], waiting)


def _link_output(name: str, words: list[str]) -> str | None:
    if name == "link":
        return next((word[5:] for word in words if word.upper().startswith("/OUT:")), None)
    return words[words.index("-o") + 1] if "-shared" in words and "-o" in words[:-1] else None


def _launched(words: list[str], folder: Path) -> list[str]:
    launcher = [os.environ["GPUWHEEL_LAUNCHER"], "launch"]
    jobs = int(os.environ["GPUWHEEL_JOBS"])
    name = re.sub(r"\.(exe|bat)$", "", Path(words[0]).name.lower())
    if name == "ninja" and "--version" not in words:
        return _ninja(words, folder, launcher, jobs)
    if name == "cmake":
        return _with_jobs([word for word in words if not OWN_LIMITS.fullmatch(word)], jobs)
    if COMPILER.fullmatch(name) and {"-c", "/c"} & set(words):
        return launcher + words
    # A shard has only some of the objects, and must get past each link to reach the next extension.
    output = _link_output(name, words) if "GPUWHEEL_SHARD" in os.environ else None
    return [sys.executable, "-c", "import sys; open(sys.argv[1], 'wb').close()", output] if output else words


def _install() -> None:
    original: Any = subprocess.Popen.__init__
    if hasattr(original, "launches"):
        return

    def start(self: Any, args: Any, *more: Any, **options: Any) -> None:
        if {"GPUWHEEL_LAUNCHER", "GPUWHEEL_JOBS"} <= os.environ.keys() and not options.get("executable"):
            folder = Path(os.fsdecode(options.get("cwd") or "."))
            if isinstance(args, (list, tuple)) and args and not options.get("shell"):
                words = [os.fsdecode(word) for word in args]
                changed = _launched(words, folder)
                args = args if changed == words else changed
            elif isinstance(args, str) and re.fullmatch(r"ninja -v( -j \d+)?", args):
                # torch goes through a shell for ROCm on Windows.
                args = " ".join(_launched(args.split(), folder))
        original(self, args, *more, **options)

    start.__dict__["launches"] = True
    subprocess.Popen.__init__ = start  # type: ignore[method-assign]


def _run_the_hidden_sitecustomize() -> None:
    others = [folder for folder in sys.path if not Path(folder).name.startswith("hook-")]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_install()
if __name__ == "sitecustomize":
    _run_the_hidden_sitecustomize()
