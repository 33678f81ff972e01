"""Loads each binary of an installed wheel after torch and imports each of its packages, as the JSON file in
the first argument asks.

Each gets a process of its own: a wheel's CPU and GPU libraries may register the same operators, and an import
may crash or hang.
"""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import importlib
import importlib.machinery
import importlib.util
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from . import package_import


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


def _load_binary(site: Path, member: str) -> dict[str, str]:
    try:
        _load(site, member)
    except (OSError, ImportError):
        # The package may load the libraries that this one needs, or register their folder.
        with contextlib.suppress(Exception):
            importlib.import_module(Path(member).parts[0].split(".")[0])
        try:
            _load(site, member)
        except (OSError, ImportError) as error:
            return {"error": str(error)}
    return {"error": ""}


def _attempt_and_exit(request: dict[str, Any], task: dict[str, Any]) -> None:
    """`task` has a binary's `file` or a package's `name`, and may ask for the `stub` or emulated `gpus`."""
    faulthandler.enable()
    faulthandler.dump_traceback_later(request["seconds"], exit=True)
    site = Path(request["site"])
    try:
        if task.get("stub"):
            ctypes.CDLL(request["stub"], ctypes.RTLD_GLOBAL)
        if "file" in task:
            result = _load_binary(site, task["file"])
        else:
            result = package_import.attempt(site, task["name"], request["drivers"], task.get("gpus", []))
    except BaseException as raised:
        result = {"error": repr(raised)}
    result["error"] = result["error"].replace(f"{site}{os.sep}", "")
    Path(request["answer"]).write_text(json.dumps(result), encoding="utf-8")
    os._exit(0)


def _attempt_apart(request_file: str, request: dict[str, Any], task: dict[str, Any]) -> dict[str, str]:
    answer = Path(request["answer"])
    answer.write_text("", encoding="utf-8")
    started = time.monotonic()
    if not hasattr(os, "fork"):
        status = subprocess.call([sys.executable, *sys.argv[:2], request_file, json.dumps(task)])
    elif (child := os.fork()) == 0:
        _attempt_and_exit(request, task)
    else:
        raw = os.waitpid(child, 0)[1]
        status = 128 + os.WTERMSIG(raw) if os.WIFSIGNALED(raw) else os.WEXITSTATUS(raw)
    if text := answer.read_text(encoding="utf-8"):
        return dict(json.loads(text))
    if time.monotonic() - started >= request["seconds"]:
        return {"error": f"it did not end within {request['seconds']} s"}
    return {"error": f"it ended the process with status {status}"}


def _has_driver(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def _check_binary(request_file: str, request: dict[str, Any], binary: dict[str, str]) -> dict[str, Any]:
    error = _attempt_apart(request_file, request, binary)["error"]
    if error:
        # Raises if torch itself is broken, which is no fault of the binary.
        importlib.import_module("torch")
    stubbed = bool(request["stub"]) and Path(request["stub"]).name in error
    if stubbed:
        error = _attempt_apart(request_file, request, {**binary, "stub": True})["error"]
    # Windows does not say which library it missed.
    needs = Path(request["site"], binary["file"]).read_bytes().lower() if error and os.name == "nt" else b""
    named = (name for name in request["drivers"] if name in error or name.encode() in needs)
    driver = next((name for name in named if not _has_driver(name)), "")
    return {**binary, "error": error, "stubbed": stubbed, "missing_driver": driver}


def _check_package(request_file: str, request: dict[str, Any], task: dict[str, Any]) -> dict[str, Any]:
    result = _attempt_apart(request_file, request, task)
    if result["error"] and not result.get("absent") and request["gpus"]:
        # A package may refuse a machine without a GPU in words of its own. Told of a GPU, it gets further.
        told = _attempt_apart(request_file, request, {**task, "gpus": request["gpus"]})
        result = told if told["error"] else {**result, "absent": package_import.GPU}
    return {**result, "name": task["name"]}


def main(arguments: list[str]) -> None:
    request = json.loads(Path(arguments[0]).read_text(encoding="utf-8"))
    if sys.platform == "win32":
        for folder in filter(os.path.isdir, os.environ.get("GPUWHEEL_DLL_FOLDERS", "").split(";")):
            os.add_dll_directory(folder)
    # torch takes seconds to import, and only a binary needs it to come first. Without fork(), each attempt
    # imports torch by itself.
    if request["binaries"] and (len(arguments) == 2 or hasattr(os, "fork")):
        importlib.import_module("torch")
    if len(arguments) == 2:
        _attempt_and_exit(request, json.loads(arguments[1]))
    binaries = [_check_binary(arguments[0], request, binary) for binary in request["binaries"]]
    stub = any(binary["stubbed"] for binary in binaries)
    packages = [
        _check_package(arguments[0], request, {"name": name, "stub": stub}) for name in request["packages"]
    ]
    # On Windows the import's error does not name the driver that a binary missed.
    driver = next((binary["missing_driver"] for binary in binaries if binary["missing_driver"]), "")
    for package in packages:
        if driver and package.get("loader"):
            package["absent"] = driver
    answer = {"binaries": binaries, "packages": packages}
    Path(request["answer"]).write_text(json.dumps(answer), encoding="utf-8")
