"""Tells gpuwheel which files and folders a build script reads, so that a change to one ends `up-to-date`.

src/steps/outside.h describes the file that is written here.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

# The versions of Python and its packages stand for their files, and the kernel's files change all the time.
_INSTALLED = {"site-packages", "dist-packages"}
_NOT_INPUTS = {Path(os.__file__).parent, Path("/proc"), Path("/sys"), Path("/dev")}


def _command_files(arguments: Any) -> list[str]:
    """The files that a command names, also inside a line for a shell."""
    given = arguments if isinstance(arguments, (list, tuple)) else [arguments]
    words = [os.fsdecode(word) for word in given]
    words += [part.strip("\"'") for word in words for part in word.split()]
    return [word for word in words if os.path.isabs(word) and os.path.isfile(word)]  # noqa: PTH113, PTH117


class _Recorder:
    def __init__(self, note: Path) -> None:
        self._note = note
        self._seen: set[tuple[str | bytes, bool]] = set()

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_CREAT):
            self._record(arguments[0], is_listing=False)
        elif event in ("os.listdir", "os.scandir"):
            self._record(arguments[0], is_listing=True)
        elif event in ("subprocess.Popen", "os.system"):
            for file in _command_files(arguments[0 if event == "os.system" else 1]):
                self._record(file, is_listing=False)

    def _record(self, given: Any, *, is_listing: bool) -> None:
        if not isinstance(given, (str, bytes, os.PathLike)):
            return  # a file descriptor
        path = Path(os.fsdecode(given)).absolute()
        if (str(path), is_listing) in self._seen:
            return
        self._seen.add((str(path), is_listing))
        if path.suffix == ".pyc" or _INSTALLED & set(path.parts) or _NOT_INPUTS & {path, *path.parents}:
            return
        with self._note.open("ab") as note:
            note.write(os.fsencode(path) + (b"/\n" if is_listing else b"\n"))


def install() -> None:
    folder = Path(os.environ.get("GPUWHEEL_READS", ""))
    if folder.is_absolute() and folder.is_dir():
        sys.addaudithook(_Recorder(folder / f"{os.getpid()}.script"))
