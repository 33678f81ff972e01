"""Imports a package of an installed wheel, and tells a fault of the wheel from a lack of this machine."""

from __future__ import annotations

import importlib
import re
import sys
import traceback
from pathlib import Path
from typing import Any

from . import gpu_emulation

GPU = "a GPU"
TOOLKIT = "a GPU toolkit"

# Native code passes on the words of the CUDA or HIP runtime, which come with no code to compare.
NO_GPU = re.compile(
    r"driver version is insufficient|no (CUDA|ROCm)-capable device|driver is a stub|nvidia-smi|rocminfo|"
    r"0 active drivers|cudaError(NoDevice|InsufficientDriver)"
)
NO_TOOLKIT = re.compile(r"CUDA_HOME|CUDA_PATH|ROCM_HOME|\bnvcc\b|\bhipcc\b")


def _chain(error: BaseException) -> list[BaseException]:
    """The error and those that led to it, since packages raise their own in place of the first."""
    errors = [error]
    while (cause := errors[-1].__cause__ or errors[-1].__context__) and cause not in errors:
        errors.append(cause)
    return errors


def _is_dependency(module: str, site: Path, package: str) -> bool:
    """Whether another distribution could supply the module."""
    parts = module.split(".")
    if any(site.joinpath(*parts[:depth], "__init__.py").is_file() for depth in range(1, len(parts) + 1)):
        return False
    # An extension that was left out of the build, as `attn_2_cuda` of `attn`.
    if re.fullmatch(rf"_{package}\w*|{package}\w*_(cuda|hip|C|ext|backend)", parts[0]):
        return False
    # Another build of Python may have tkinter, or the module behind sqlite3.
    standard = parts[0] in getattr(sys, "stdlib_module_names", ()) and not re.match("_|tkinter", parts[0])
    return parts[0] != "torch" and not standard


def _modules_passed(error: BaseException) -> list[str]:
    return [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]


def _absent_part(error: BaseException, site: Path, package: str, drivers: list[str]) -> str:
    """What this machine lacks, if that caused the error."""
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"the module {error.name}" if _is_dependency(error.name, site, package) else ""
    if isinstance(error, (SyntaxError, NameError, AttributeError)):
        return ""
    modules = _modules_passed(error)
    # torch.cuda raises when it cannot open the GPU, and cpp_extension when it cannot compile at run time.
    if "torch.cuda" in modules or NO_GPU.search(str(error)) or any(name in str(error) for name in drivers):
        return GPU
    return TOOLKIT if "torch.utils.cpp_extension" in modules or NO_TOOLKIT.search(str(error)) else ""


def attempt(site: Path, package: str, drivers: list[str], emulated_gpus: list[str]) -> dict[str, Any]:
    """Returns the `error`, what is `absent` if that is to blame, and whether the `loader` failed."""
    sys.argv = [""]
    if emulated_gpus:
        gpu_emulation.install(emulated_gpus)
    try:
        importlib.import_module(package)
    except BaseException as error:
        traceback.print_exc()
        chain = _chain(error)
        absent = next(filter(None, (_absent_part(one, site, package, drivers) for one in chain)), "")
        # What a failed fallback raises has the first failure as its context, and may be a fault all the same.
        if isinstance(error, (SyntaxError, NameError)):
            absent = ""
        loader = (
            any(type(one) in (ImportError, FileNotFoundError) for one in chain) and sys.platform == "win32"
        )
        return {"error": f"{type(error).__name__}: {error}"[:1000], "absent": absent, "loader": loader}
    return {"error": ""}
