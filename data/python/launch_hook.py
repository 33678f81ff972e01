"""Puts `gpuwheel launch` before each compiler that a Python build starts, itself or through torch's ninja.

No variable would do the same: torch starts `cl` by that bare name, and without ninja it takes nvcc from
CUDA_HOME.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from . import (
    debug_information,
    hip_includes,
    link_inputs,
    parallel_compile,
    required_compiles,
    response_files,
    script_inputs,
)

COMPILER = re.compile(r"(.*-)?(nvcc|hipcc|cl|cc|c\+\+|gcc|g\+\+|clang|clang\+\+|s?ccache)(-[\d.]+|-posix)?")
TORCH_RULE = re.compile(rb"(?m)^(  command = )(?=\$nvcc |(?:\$cxx|cl) .*\$in (?:-o |/Fo)\$out \$post_cflags)")
OWN_LIMITS = re.compile(r"-DCMAKE_(\w+_COMPILER_LAUNCHER|JOB_POOL_COMPILE)(:\w+)?=.*")


def _most_waiting(jobs: int) -> int:
    # Far more than can run: the scheduler chooses among those that wait, and hits need no slot.
    return min(8 * jobs, jobs + 48)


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
    return _with_jobs([words[0], "-j", "1", *words[1:]], _most_waiting(jobs))


def _link_output(name: str, words: list[str]) -> str | None:
    if name == "link":
        return next((word[5:] for word in words if word.upper().startswith("/OUT:")), None)
    return words[words.index("-o") + 1] if "-shared" in words and "-o" in words[:-1] else None


def _with_python(words: list[str]) -> list[str]:
    """For the fix `cmake-finds-python`: no variable reaches the module that older projects use."""
    python = os.environ.get("GPUWHEEL_CMAKE_PYTHON")
    if not python or len(words) < 2 or re.fullmatch(r"--(build|install|version|help.*)|-[EP]", words[1]):
        return words
    names = ("PYTHON", "Python", "Python3")
    return [words[0], *(f"-D{name}_EXECUTABLE={python}" for name in names), *words[1:]]


def _launched(words: list[str], folder: Path) -> list[str]:
    launcher = [os.environ["GPUWHEEL_LAUNCHER"], "launch"]
    jobs = int(os.environ["GPUWHEEL_JOBS"])
    name = re.sub(r"\.(exe|bat)$", "", Path(words[0]).name.lower())
    if name in ("ninja", "make", "cmake"):
        link_inputs.report_cmake_tree(words, folder)
    elif name in ("link", "lib", "ld", "ar") or (COMPILER.fullmatch(name) and not {"-c", "/c"} & set(words)):
        link_inputs.report_command(words, folder)
    if name == "ninja" and "--version" not in words:
        return _ninja(words, folder, launcher, jobs)
    if name == "cmake":
        return _with_python(_with_jobs([word for word in words if not OWN_LIMITS.fullmatch(word)], jobs))
    if name == "nvidia-smi" and os.name == "nt":  # Windows would not look for the fix's batch file
        return [shutil.which(words[0]) or words[0], *words[1:]]
    if COMPILER.fullmatch(name) and any(word in ("-c", "/c") or word.endswith(".cu") for word in words):
        return launcher + words
    output = _link_output(name, words)
    # A shard has only some of the objects, and must get past each link to reach the next extension.
    if output and "GPUWHEEL_SHARD" in os.environ:
        return [sys.executable, "-c", "import sys; open(sys.argv[1], 'wb').close()", output]
    shortened = response_files.shortened(words) if os.name == "nt" else words
    return launcher + shortened if output and (name == "link" or COMPILER.fullmatch(name)) else shortened


def _changed(args: Any, options: dict[str, Any]) -> Any:
    if not {"GPUWHEEL_LAUNCHER", "GPUWHEEL_JOBS"} <= os.environ.keys() or options.get("executable"):
        return args
    folder = Path(os.fsdecode(options.get("cwd") or "."))
    # torch starts ninja through a shell for ROCm on Windows, where a shell takes a list too.
    if (
        isinstance(args, (list, tuple))
        and args
        and (not options.get("shell") or (os.name, args[0]) == ("nt", "ninja"))
    ):
        words = [os.fsdecode(word) for word in args]
        changed = _launched(words, folder)
        return args if changed == words else changed
    if isinstance(args, str) and re.fullmatch(r"ninja -v( -j \d+)?", args):
        return " ".join(_launched(args.split(), folder))
    return args


def _mark_required(args: Any, options: dict[str, Any]) -> None:
    """Gives the launchers below this command the variable that makes their failure end the cell."""
    words = [os.fsdecode(word) for word in args] if isinstance(args, (list, tuple)) else str(args).split()
    name = Path(words[0]).stem.lower() if words else ""
    is_build_tool = name == "ninja" or (name == "cmake" and "--build" in words)
    if (is_build_tool or words[1:2] == ["launch"]) and required_compiles.is_required(is_build_tool):
        given = options.get("env")
        options["env"] = {**(os.environ if given is None else given), required_compiles.VARIABLE: "1"}


def install() -> None:
    original: Any = subprocess.Popen.__init__
    if hasattr(original, "launches"):
        return

    def start(self: Any, args: Any, *more: Any, **options: Any) -> None:
        changed = _changed(args, options)
        if not more:
            _mark_required(changed, options)
        if batch := parallel_compile.open_batch():
            jobs = int(os.environ.get("GPUWHEEL_JOBS", "1"))
            is_plain = not more and not any(options.get(name) for name in ("stdin", "stdout", "stderr"))
            is_compile = changed is not args and changed[1:2] == ["launch"] and {"-c", "/c"} & set(changed)
            can_wait = bool(is_compile) and is_plain and jobs > 1
            # Any other program may want the objects.
            batch.wait(leaving=_most_waiting(jobs) if can_wait else 0)
            if can_wait and not batch.failures:
                process = subprocess.Popen.__new__(subprocess.Popen)
                original(process, changed, **options)
                batch.add(process)
            if can_wait:
                changed, options = [changed[0], "--version"], {"stdout": subprocess.DEVNULL}
        original(self, changed, *more, **options)

    start.__dict__["launches"] = True
    subprocess.Popen.__init__ = start  # type: ignore[method-assign]
    debug_information.install()
    hip_includes.install()
    script_inputs.install()
    parallel_compile.install()
