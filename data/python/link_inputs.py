"""Tells gpuwheel which link commands a build runs, so that it can watch the libraries that they name.

src/steps/outside.h describes the files that are written here.
"""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path


def _report(content: bytes, suffix: str) -> None:
    folder = os.environ.get("GPUWHEEL_READS", "")
    if Path(folder).is_absolute() and Path(folder).is_dir():
        Path(folder, hashlib.sha256(content).hexdigest()[:16] + suffix).write_bytes(content)


def _words_in(file: Path) -> list[str]:
    content = file.read_bytes()
    text = content.decode("utf-16" if content.startswith(b"\xff\xfe") else "utf-8", "replace")
    return [word.replace('"', "") for word in re.findall(r'(?:"[^"]*"|[^\s"])+', text)]


def report_command(words: list[str], folder: Path) -> None:
    expanded: list[str] = []
    for word in words[1:]:
        is_response_file = word.startswith("@") and (folder / word[1:]).is_file()
        expanded += _words_in(folder / word[1:]) if is_response_file else [word]
    _report("\n".join(expanded).encode("utf-8", "replace"), ".link")


def report_cmake_tree(words: list[str], folder: Path) -> None:
    """For a command that builds a tree of CMake's, whose links Python never sees."""
    for option, value in zip(words, words[1:]):
        if option in ("--build", "-C"):
            folder = folder / value
    if not (folder / "CMakeCache.txt").is_file():
        return
    if (folder / "build.ninja").is_file():
        _report((folder / "build.ninja").read_bytes(), ".ninja")
    for script in folder.glob("**/CMakeFiles/*.dir/link.txt"):
        report_command(_words_in(script), script.parents[2])
