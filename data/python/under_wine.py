"""What Python and torch need to run under Wine, where gpuwheel builds Windows wheels on Linux."""

from __future__ import annotations

import ctypes
import glob
import importlib
import sys
from pathlib import Path
from typing import Any


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError as error:
        print(f"gpuwheel: left out {Path(library).name}, which Wine cannot load: {error}", file=sys.stderr)
        return False
    return True


def _skip_unloadable_libraries() -> None:
    """`import torch` loads every DLL in torch/lib, and gives up at the first that fails. A CUDA build has
    many that nothing imports, and some want a driver. One that torch does import still fails with it."""
    find = glob.glob

    def find_loadable(pattern: Any, **options: Any) -> Any:
        found = find(pattern, **options)
        if not str(pattern).lower().endswith("\\torch\\lib\\*.dll") or "torch._C" in sys.modules:
            return found
        return [path for path in found if Path(path).name.startswith(("c10", "torch")) or _loads(path)]

    glob.glob = find_loadable  # type: ignore[assignment]


def install() -> None:
    if sys.platform == "win32" and glob.glob.__module__ == "glob":
        # shutil uses it from Python 3.12 on, where it finds it. Wine 8 has only its name.
        vars(importlib.import_module("_winapi")).pop("CopyFile2", None)
        _skip_unloadable_libraries()
