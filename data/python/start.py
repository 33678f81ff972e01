"""Usage: start.py NAME ARGUMENT...

Sets up the overlays, and runs main() of the script NAME beside this one.
"""

import importlib
import os
import site
import sys
import types
from pathlib import Path


def main() -> None:
    here = str(Path(__file__).parent)
    # As a package, so that these scripts hide no module of the project's.
    package = types.ModuleType("_gpuwheel")
    package.__path__ = [here]
    sys.modules["_gpuwheel"] = package
    overlays = [folder for folder in os.environ.get("GPUWHEEL_OVERLAYS", "").split(os.pathsep) if folder]
    # An embedded Python ignores PYTHONPATH, and no Python reads .pth files from it.
    sys.path[:] = overlays + [folder for folder in sys.path if folder not in (here, *overlays)]
    for folder in overlays:
        site.addsitedir(folder)
    if "GPUWHEEL_WINE_VERSION" in os.environ:
        importlib.import_module("_gpuwheel.under_wine").install()
    importlib.import_module(f"_gpuwheel.{sys.argv[1]}").main(sys.argv[2:])


main()
