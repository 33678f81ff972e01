"""Drops a setup script's own -gencode flags for architectures that the cell does not ask for."""

from __future__ import annotations

import re
from typing import Any

from .import_hook import after_import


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


def install(archs: list[str]) -> None:
    wanted = {int(re.sub(r"\D", "", arch)) for arch in archs}

    def wrap(module: Any) -> None:
        original = module.BuildExtension.build_extensions

        def build_extensions(command: Any) -> None:
            for extension in command.extensions:
                flags = extension.extra_compile_args
                if isinstance(flags, dict) and "nvcc" in flags:
                    extension.extra_compile_args = {**flags, "nvcc": _trimmed(flags["nvcc"], wanted)}
            original(command)

        module.BuildExtension.build_extensions = build_extensions

    after_import("torch.utils.cpp_extension", wrap)
