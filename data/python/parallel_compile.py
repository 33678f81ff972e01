"""Without ninja, setuptools compiles one source after another. This starts an extension's sources together.

Threads would not do, because torch changes the one compiler object for each source. Instead each compile
seems to succeed at once, and the step as a whole waits for them all.
"""

from __future__ import annotations

import subprocess
import threading
from typing import Any

from .import_hook import after_import


class Batch:
    def __init__(self) -> None:
        self._running: list[subprocess.Popen[bytes]] = []
        self.failures: list[str] = []

    def add(self, process: subprocess.Popen[bytes]) -> None:
        self._running.append(process)

    def wait(self, leaving: int = 0) -> None:
        while len(self._running) > leaving:
            process = self._running.pop(0)
            if process.wait():
                compiler = process.args[2]  # type: ignore[index]
                self.failures.append(f"command {compiler!r} failed with exit code {process.returncode}")


_thread = threading.local()


def open_batch() -> Batch | None:
    return getattr(_thread, "batch", None)


def _is_stock(compiler: Any) -> bool:
    """A project's own wrapper may look at each object, or try again with other flags."""
    steps = [
        getattr(owner, name, None)
        for owner in (compiler, type(compiler))
        for name in ("_compile", "spawn", "call")
    ]
    makers = {getattr(step, "__module__", "").partition(".")[0] for step in steps if step}
    return makers <= {"distutils", "setuptools", "torch"}


def _batched(compiler: Any) -> Any:
    compile_sources = compiler.compile

    def compile_together(sources: Any, *more: Any, **options: Any) -> Any:
        # A single source may be a trial of the compiler, whose caller wants the answer now.
        if len(sources) < 2 or open_batch() or not _is_stock(compiler):
            return compile_sources(sources, *more, **options)
        batch = _thread.batch = Batch()
        try:
            objects = compile_sources(sources, *more, **options)
        finally:
            _thread.batch = None
            batch.wait()
        if batch.failures:
            from distutils.errors import CompileError

            raise CompileError(batch.failures[0])
        return objects

    compile_together.__dict__["batched"] = True
    return compile_together


def _change_build_ext(module: Any) -> None:
    build_extension = module.build_ext.build_extension

    def build_in_batches(self: Any, extension: Any) -> Any:
        # By now torch, or the project, has put its own function there.
        if not hasattr(self.compiler.compile, "batched"):
            self.compiler.compile = _batched(self.compiler)
        return build_extension(self, extension)

    module.build_ext.build_extension = build_in_batches


def install() -> None:
    after_import("setuptools.command.build_ext", _change_build_ext)
