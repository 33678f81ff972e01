"""Calls one hook of a PEP 517 backend, as the JSON file in the first argument asks."""

from __future__ import annotations

import functools
import importlib
import json
import os
import sys
import sysconfig
from pathlib import Path

from . import extension_flags, gpu_emulation, launch_hook, operator_library, reproducible
from .import_hook import after_import


def _drop_own_run_path() -> None:
    """conda's Python writes its own lib folder into each module, which is wrong on any other machine."""
    variables = sysconfig.get_config_vars()
    own = {f"-Wl,-rpath{sign}{sys.base_prefix}/lib" for sign in ",="}
    for name in ("LDSHARED", "LDCXXSHARED", "LDFLAGS"):
        if isinstance(variables.get(name), str):
            variables[name] = " ".join(word for word in variables[name].split(" ") if word not in own)


def main(arguments: list[str]) -> None:
    request = json.loads(Path(arguments[0]).read_text(encoding="utf-8"))
    asked = gpu_emulation.install(request["gpus"]) if request["gpus"] else set()
    _drop_own_run_path()
    launch_hook.install()  # an embedded Python ignores PYTHONPATH
    reproducible.sort_folder_listings()
    extension_flags.pass_cxxflags()
    for code in request["fixes"]:
        exec(code, {"os": os, "sys": sys, "after_import": after_import})  # a `python` of data/fixes/
    operator_libraries = operator_library.install() if sys.platform == "win32" else set()
    sys.path[:0] = [str(Path(folder).resolve()) for folder in request["backend_path"]]
    module, _, attributes = request["backend"].partition(":")
    backend = functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    settings = request["config_settings"] or None
    if request["hook"] == "build_wheel":
        result = backend.build_wheel(request["wheel_folder"], settings)
    else:
        result = getattr(backend, request["hook"], lambda _: [])(settings)
    answer = {
        "result": result,
        "asked": sorted(asked),
        "installed": reproducible.installed_versions(request.get("requirements", [])),
        "operator_libraries": sorted(operator_libraries),
    }
    Path(request["answer"]).write_text(json.dumps(answer), encoding="utf-8")
