"""Drops those of a setup script's compiler flags that go against the cell, and adds the user's."""

from __future__ import annotations

import os
import re
import shlex
from typing import Any, Callable

from .import_hook import after_import

STANDARD = re.compile(
    r"(-Xcompiler[= ]|--compiler-options[= ])?(--?std[=:]|/std:)?(c|gnu)\+\+(0x|11|1y|14|1z|17)"
)


def _numbers(flag: str) -> set[int]:
    return {int(number) for number in re.findall(r"(?:sm|compute)_(\d+)", flag)} if "code=" in flag else set()


def _trimmed(flags: list[str], wanted: set[int]) -> list[str]:
    offered = {number for flag in flags for number in _numbers(flag)}
    # Code for 8.0 serves 8.6, where the project has none of its own for that.
    needed = {max((n for n in offered if n // 10 == gpu // 10 and n <= gpu), default=0) for gpu in wanted}
    kept: list[str] = []
    for flag in flags:
        if not _numbers(flag) or _numbers(flag) & needed:
            kept.append(flag)
        elif flag.startswith("arch="):
            kept.pop()  # the -gencode before it
    # A module that is meant for other GPUs alone stays as it is.
    return kept if any("code=" in flag for flag in kept) else flags


def _without_standard(flags: list[str], dropped: set[str]) -> list[str]:
    kept: list[str] = []
    for flag in flags:
        if not STANDARD.fullmatch(flag):
            kept.append(flag)
            continue
        dropped.add(flag)
        print(f"gpuwheel: left out {flag}, which is too old for this torch")
        if kept[-1:] in (["-Xcompiler"], ["--compiler-options"], ["-std"], ["--std"]):
            kept.pop()
    return kept


def _edit_flags(edit: Callable[[list[str]], list[str]]) -> None:
    def wrap(module: Any) -> None:
        original = module.BuildExtension.build_extensions

        def build_extensions(command: Any) -> None:
            for extension in command.extensions:
                flags = extension.extra_compile_args
                if isinstance(flags, dict):
                    extension.extra_compile_args = {tool: edit(own) for tool, own in flags.items()}
                else:
                    extension.extra_compile_args = edit(flags)
            original(command)

        module.BuildExtension.build_extensions = build_extensions

    after_import("torch.utils.cpp_extension", wrap)


def pass_cxxflags() -> None:
    """torch's ninja build takes the flags of the C compiler, which setuptools gives no CXXFLAGS."""

    def wrap(module: Any) -> None:
        original = module.BuildExtension.build_extensions

        def build_extensions(command: Any) -> None:
            if command.use_ninja and hasattr(command.compiler, "compiler_so"):
                flags = shlex.split(os.environ.get("CXXFLAGS", ""))
                command.compiler.compiler_so = [*command.compiler.compiler_so, *flags]
            original(command)

        module.BuildExtension.build_extensions = build_extensions

    after_import("torch.utils.cpp_extension", wrap)


def trim_archs(archs: list[str]) -> None:
    wanted = {int(re.sub(r"\D", "", arch)) for arch in archs}
    _edit_flags(lambda flags: _trimmed(flags, wanted))


def drop_old_standard() -> set[str]:
    """torch then names the standard that it needs. Returns a set that fills with the dropped flags."""
    dropped: set[str] = set()
    _edit_flags(lambda flags: _without_standard(flags, dropped))
    return dropped
