"""For ROCm on Windows, torch turns each space of an include folder into a backslash, and so loses the folder.

This names such folders by their 8.3 names first: those of torch, of Python itself and of the project.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from .import_hook import after_import


def _short_name(folder: str) -> str:
    if sys.platform == "win32":
        import ctypes  # slow to import, and every Python of a build loads this file

        name = ctypes.create_unicode_buffer(32768)
        if ctypes.windll.kernel32.GetShortPathNameW(folder, name, len(name)):
            return name.value
    return folder


def _without_spaces(flag: str) -> str:
    if not flag.startswith("-I") or " " not in flag or not Path(flag[2:]).is_dir():
        return flag
    folder = _short_name(flag[2:])
    if " " in folder:
        sys.exit(f"gpuwheel: error: the include folder `{flag[2:]}` has a space and no short name")
    return f"-I{folder}"


def _wrap(module: Any) -> None:
    if not module.IS_HIP_EXTENSION:
        return
    original = module.BuildExtension.build_extensions

    def build_extensions(command: Any) -> None:
        # The step in which setuptools makes flags of the folders, just before torch rewrites them.
        set_up = command.compiler._setup_compile

        def set_up_with_short_names(*arguments: Any) -> tuple[Any, ...]:
            macros, objects, extra, flags, build = set_up(*arguments)
            return macros, objects, extra, [_without_spaces(flag) for flag in flags], build

        command.compiler._setup_compile = set_up_with_short_names
        original(command)

    module.BuildExtension.build_extensions = build_extensions


def install() -> None:
    if sys.platform == "win32":
        after_import("torch.utils.cpp_extension", _wrap)
