"""Lets an operator library link on Windows as it does on Linux.

Such a library only registers operators, and `torch.ops.load_library` loads it. It defines no `PyInit_NAME`,
yet setuptools tells Microsoft's linker to export that function, which ends in LNK2001. torch 2.11 leaves
that export out by itself, and torch 2.7 does not.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .import_hook import after_import


def _link_with_second_try(compiler: Any, linked: set[str]) -> Any:
    link = compiler.link_shared_object

    def link_shared_object(objects: list[str], output: str, *more: Any, **options: Any) -> Any:
        from distutils.errors import LinkError

        try:
            return link(objects, output, *more, **options)
        except LinkError:
            # Only now, because a library on the link line might have defined the function.
            exports = options.get("export_symbols") or []
            kept = [name for name in exports if not name.startswith("PyInit")]
            if kept == exports or any(b"PyInit" in Path(file).read_bytes() for file in objects):
                raise
        print(f"gpuwheel: linking {output} again, without a Python entry point")
        linked.add(Path(output).name)
        return link(objects, output, *more, **{**options, "export_symbols": kept})

    return link_shared_object


def install() -> set[str]:
    """Returns a set that fills with the names of the libraries that were linked without an entry point."""
    linked: set[str] = set()

    def change_build_ext(module: Any) -> None:
        build_extensions = module.build_ext.build_extensions

        def build_operator_libraries_too(self: Any) -> Any:
            # A project's own run() may call this before there is a compiler.
            if hasattr(self.compiler, "link_shared_object"):
                self.compiler.link_shared_object = _link_with_second_try(self.compiler, linked)
            return build_extensions(self)

        module.build_ext.build_extensions = build_operator_libraries_too

    after_import("setuptools.command.build_ext", change_build_ext)
    return linked
