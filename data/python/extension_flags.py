"""Gives torch's extension builds the user's compiler flags."""

from __future__ import annotations

import os
import shlex
from typing import Any

from .import_hook import after_import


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
