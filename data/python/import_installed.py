"""Imports torch once and then the modules of installed packages, as the JSON file in the argument asks.

It writes a line to the answer after each, so that a crash can be laid at the door of the next.
"""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
from pathlib import Path

from . import package_import


def main(arguments: list[str]) -> None:
    request = json.loads(Path(arguments[0]).read_text(encoding="utf-8"))
    with Path(request["answer"]).open("w", encoding="utf-8") as answer:
        importlib.import_module("torch")
        print("{}", file=answer, flush=True)
        for task in request["modules"]:
            faulthandler.dump_traceback_later(request["seconds"], exit=True)
            result = package_import.attempt(Path(task["site"]), task["name"], request["drivers"], [])
            print(json.dumps(result), file=answer, flush=True)
    # Taking torch down again costs a third as long as importing it.
    os._exit(0)
