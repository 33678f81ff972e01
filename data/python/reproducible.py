"""Keeps a Python build from depending on its machine, and tells what else it depended on."""

from __future__ import annotations

import contextlib
import glob
import os
import re
from importlib import metadata
from pathlib import Path
from typing import Any, Iterator

# The record names torch itself. The others put nothing into a wheel, and are often newer a day later.
NOT_RECORDED = ("torch", "ninja", "packaging", "psutil", "wheel")


def sort_folder_listings() -> None:
    """Each file system lists a folder in its own order, which globbed sources pass on to the linker."""
    list_folder, find, walk = os.listdir, glob.iglob, os.walk

    def walk_in_order(*arguments: Any, **options: Any) -> Iterator[Any]:
        for folder, folders, files in walk(*arguments, **options):
            folders.sort()
            files.sort()
            yield folder, folders, files

    def in_order(original: Any) -> Any:
        return lambda *arguments, **options: iter(sorted(original(*arguments, **options)))

    def list_in_order(*arguments: Any, **options: Any) -> Any:
        return sorted(list_folder(*arguments, **options))

    os.listdir = list_in_order
    os.walk = walk_in_order
    glob.iglob = in_order(find)  # glob.glob() calls it
    for name in ("glob", "rglob", "iterdir"):
        setattr(Path, name, in_order(getattr(Path, name)))


def installed_versions(requirements: list[str]) -> list[str]:
    names = {re.split(r"[^\w.-]", text.strip())[0].lower() for text in requirements}
    found = []
    for name in sorted(names.difference(NOT_RECORDED, [""])):
        with contextlib.suppress(metadata.PackageNotFoundError):  # its marker left it out
            found.append(f"{name}=={metadata.version(name)}")
    return found
