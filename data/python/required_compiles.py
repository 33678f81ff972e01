"""Tells the compiles that a build cannot do without from those that it only tries.

gpuwheel ends a cell as soon as a required compile fails. A build also compiles to ask the compiler a question
(`has_flag`, `has_function`, CMake's `try_compile`), or falls back to plain Python when an extension does not
compile, and such a failure must end nothing. So a compile is required only on proof, read from the call stack
at the moment when the program is started. In doubt it is not, which costs only the early end.
"""

from __future__ import annotations

import ast
import functools
import sys
from pathlib import Path
from types import FrameType

VARIABLE = "GPUWHEEL_COMPILES_REQUIRED"
# These packages let the failure of a build step pass up to their caller.
STOCK_PACKAGES = {"_gpuwheel", "distutils", "setuptools", "subprocess", "torch", "wheel"}


@functools.lru_cache(maxsize=None)
def _catching_lines(file: str) -> set[int] | None:
    """The lines of `file` from which an exception may be caught. None when the file cannot be read."""
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return None
    lines: set[int] = set()
    for node in ast.walk(tree):
        # The context manager of a `with` may swallow the exception, as contextlib.suppress does.
        if getattr(node, "handlers", None) or isinstance(node, ast.With):
            body: list[ast.stmt] = node.body  # type: ignore[attr-defined]
            lines.update(range(body[0].lineno, (body[-1].end_lineno or 0) + 1))
    return lines


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _may_catch(frame: FrameType) -> bool:
    if _package(frame) in STOCK_PACKAGES:
        return False
    # setuptools runs the text of setup.py through exec(), which leaves only `__file__` to name it.
    name = frame.f_code.co_filename
    lines = _catching_lines(frame.f_globals.get("__file__", "") if name == "<string>" else name)
    return lines is None or frame.f_lineno in lines


def _builds_extension(frame: FrameType) -> bool:
    return frame.f_code.co_name == "build_extension" and _package(frame) in ("distutils", "setuptools")


def _checks_status(frame: FrameType) -> bool:
    if _package(frame) != "subprocess":
        return False
    return frame.f_code.co_name == "check_call" or bool(frame.f_locals.get("check"))


def is_required(is_build_tool: bool) -> bool:
    """Whether a failure of the program that this thread is about to start fails the project's build.

    `is_build_tool` says that the program is ninja or `cmake --build`, and no single compiler.
    """
    frames: list[FrameType] = []
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "_gpuwheel.backend":
        frames.append(frame)
        frame = frame.f_back
    # In another thread or process nothing shows what becomes of the failure.
    if not frame or any(map(_may_catch, frames)):
        return False
    if extensions := [each.f_locals.get("ext") for each in frames if _builds_extension(each)]:
        return not getattr(extensions[0], "optional", True)
    return is_build_tool and any(map(_checks_status, frames))
