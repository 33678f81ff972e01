"""Drops a setup script's own -gencode flags for architectures that the cell does not ask for."""

from __future__ import annotations

import re
from typing import Any

from .import_hook import after_import


def _trimmed(flags: list[str], wanted: set[str]) -> list[str]:
    kept: list[str] = []
    for flag in flags:
        numbers = set(re.findall(r"(?:sm|compute)_(\d+)", flag)) if "code=" in flag else set()
        if not numbers or numbers & wanted:
            kept.append(flag)
        elif flag.startswith("arch="):
            kept.pop()  # the -gencode before it
    # A module that is meant for other GPUs alone stays as it is.
    return kept if any("code=" in flag for flag in kept) else flags


def install(archs: list[str]) -> None:
    wanted = {re.sub(r"\D", "", arch) for arch in archs}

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
