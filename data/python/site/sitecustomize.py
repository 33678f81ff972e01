"""gpuwheel lays this folder on PYTHONPATH, so that every Python of a build starts with its hooks."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
import types
from pathlib import Path


def _install_hooks(scripts: Path) -> None:
    # As a package, so that these scripts hide no module of the project's.
    package = sys.modules.setdefault("_gpuwheel", types.ModuleType("_gpuwheel"))
    package.__path__ = [str(scripts)]
    importlib.import_module("_gpuwheel.launch_hook").install()
    if "GPUWHEEL_WINE_VERSION" in os.environ:
        importlib.import_module("_gpuwheel.under_wine").install()


def _run_the_hidden_sitecustomize() -> None:
    # One gpuwheel may run inside another.
    others = [folder for folder in sys.path if not (Path(folder).parent / "launch_hook.py").is_file()]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_install_hooks(Path(__file__).parents[1])
_run_the_hidden_sitecustomize()
