"""Loads each binary of an installed wheel after torch, as the JSON file in the first argument asks.

Each gets a process of its own: a wheel's CPU and GPU libraries may register the same operators.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import importlib.machinery
import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any


def _load(site: Path, member: str) -> None:
    file = site / member
    # By full path, and with every symbol resolved now, not at its first use.
    library = ctypes.CDLL(str(file), getattr(os, "RTLD_NOW", 0))
    stem = file.name.split(".")[0]
    if hasattr(library, f"PyInit_{stem}"):
        name = ".".join([*Path(member).parent.parts, stem])
        loader = importlib.machinery.ExtensionFileLoader(name, str(file))
        # An operator library may have an entry point that returns nothing, only to satisfy the linker.
        # And a module that wants another Python package has loaded; `test` is the check for those.
        with contextlib.suppress(SystemError, ModuleNotFoundError):
            # As an import does: pybind11 3 asks the new module for its __spec__.
            spec = importlib.machinery.ModuleSpec(name, loader, origin=str(file))
            spec.has_location = True
            loader.exec_module(importlib.util.module_from_spec(spec))


def _other_module_name(file: Path) -> str:
    """The name under which it could be imported, if that is not its own."""
    with file.open("rb") as opened:
        # The names of exports stand near the start of an ELF file.
        names = {name.decode() for name in re.findall(rb"\0PyInit_(\w+)(?=\0)", opened.read(1 << 24))}
    return "" if file.name.split(".")[0] in names else min(names, default="")


def _attempt(request: dict[str, Any], member: str) -> str:
    """Returns the error, or nothing."""
    site = Path(request["site"])
    if request["stub"]:
        ctypes.CDLL(request["stub"], ctypes.RTLD_GLOBAL)
    try:
        _load(site, member)
    except (OSError, ImportError):
        # The package may load the libraries that this one needs, or register their folder.
        with contextlib.suppress(Exception):
            importlib.import_module(Path(member).parts[0].split(".")[0])
        try:
            _load(site, member)
        except (OSError, ImportError) as error:
            return str(error).replace(f"{site}{os.sep}", "")
    return ""


def _attempt_apart(request_file: str, request: dict[str, Any], member: str) -> str:
    answer = Path(request["answer"])
    answer.write_text("", encoding="utf-8")
    if not hasattr(os, "fork"):
        status = subprocess.call([sys.executable, *sys.argv[:2], request_file, member])
    elif (child := os.fork()) == 0:
        _attempt_and_exit(request, member)
    else:
        status = os.waitpid(child, 0)[1]
    return (
        f"loading it ended the process with status {status}" if status else answer.read_text(encoding="utf-8")
    )


def _attempt_and_exit(request: dict[str, Any], member: str) -> None:
    try:
        error = _attempt(request, member)
    except Exception as raised:
        error = repr(raised)
    Path(request["answer"]).write_text(error, encoding="utf-8")
    os._exit(0)


def _has_driver(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def main(arguments: list[str]) -> None:
    request = json.loads(Path(arguments[0]).read_text(encoding="utf-8"))
    if sys.platform == "win32":
        for folder in filter(os.path.isdir, os.environ.get("GPUWHEEL_DLL_FOLDERS", "").split(";")):
            os.add_dll_directory(folder)
    importlib.import_module("torch")
    if len(arguments) == 2:
        _attempt_and_exit(request, arguments[1])
    absent = [name for name in request["drivers"] if not _has_driver(name)]
    results = []
    for member in request["binaries"]:
        error = _attempt_apart(arguments[0], {**request, "stub": ""}, member)
        stubbed = bool(request["stub"]) and Path(request["stub"]).name in error
        if stubbed:
            error = _attempt_apart(arguments[0], request, member)
        # Windows does not say which library it missed.
        needs = (Path(request["site"]) / member).read_bytes().lower() if error and os.name == "nt" else b""
        driver = next((name for name in absent if name in error or name.encode() in needs), "")
        result = {"binary": member, "error": error, "stubbed": stubbed, "missing_driver": driver}
        results.append({**result, "other_name": _other_module_name(Path(request["site"]) / member)})
    Path(request["answer"]).write_text(json.dumps(results), encoding="utf-8")
