"""Answers `gpuwheel explain --python` about one module, as one line of JSON.

`find NAME LINE...` says where this Python finds the module NAME, or else the one whose import fails in those
lines of a log. It imports nothing of the user's. `load FILE PACKAGE` has the system's loader load a file.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import importlib.util
import json
import os
import re
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from pathlib import Path

SITE = r"(?:site|dist)-packages/(?:[^/]+\.egg/)?"
COMPILED_NAME = r"(\._C|_cuda|_ext|csrc|_kernels?)$"


def _packages_at(lines: list[str]) -> list[list[str]]:
    """The packages that the last frame of a traceback may lie in: each ending of its folder's path."""
    folders = re.findall(r'File "([^"]*)/[^/"]+"', "\n".join(lines))
    parts = folders[-1].split("/") if folders else []
    return [parts[start:] for start in range(len(parts))]


def _imported_at(lines: list[str]) -> list[str]:
    """What the last statement of a traceback may have imported."""
    for line in reversed(lines):
        if found := re.match(r"\s*import ([\w.]+)", line):
            return [found[1]]
        if found := re.match(r"\s*from (\.*)([\w.]*) import \(?(\w*)", line):
            dots, below, name = found.groups()
            parents = [parts[: len(parts) + 1 - len(dots)] for parts in _packages_at(lines)] if dots else [[]]
            bases = [".".join(filter(None, [*parts, below])) for parts in parents]
            return [one for base in bases for one in (f"{base}.{name}", base)]
    return []


def _named_in(error: str) -> str:
    """The module, if the error gives its whole name."""
    if found := re.search(r"No module named ['\"]?([\w.]*\w)", error):
        return found[1]
    if found := re.search(rf"{SITE}([\w/]+)[\w.-]*\.(?:so|pyd|dll)\b", error):
        return found[1].replace("/", ".")
    found = re.search(r"cannot import name '(\w+)' from (?:partially initialized module )?'([\w.]+)'", error)
    return f"{found[2]}.{found[1]}" if found else ""


def _guesses(lines: list[str]) -> list[str]:
    """The modules that may be meant where the error names none, or only the last part of one."""
    names = _imported_at(lines[:-1])
    found = re.search(r"while importing (\w+)|NameError: name '(\w+)'", lines[-1])
    if not found:
        return names
    leaf = found[1] or found[2]
    around = [[*parts[:depth], leaf] for parts in _packages_at(lines) for depth in range(len(parts), 0, -1)]
    return [*(name for name in names if name.split(".")[-1] == leaf), *map(".".join, around), leaf]


def _descend(spec: ModuleSpec | None, parts: list[str]) -> tuple[ModuleSpec | None, list[str], str]:
    """The module below a package, or else the folders and the name at which the search ended."""
    folders: list[str] = []
    for part in parts:
        folders = list(spec.submodule_search_locations or []) if spec else []
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return None, folders, part
    return spec, folders, ""


def _installed_version(file: Path, depth: int) -> str:
    site = file.parents[depth]
    member = file.relative_to(site).as_posix()
    for record in site.glob("*.dist-info/RECORD"):
        if member in record.read_text(encoding="utf-8", errors="replace"):
            return record.parent.stem.partition("-")[2]
    return ""


def _source_copy(top: str, lines: list[str]) -> ModuleSpec | None:
    """The package outside the environment that the failed program would find first."""
    roots = re.findall(rf'["(]((?:[A-Za-z]:)?/[^"()]*?)/{top}/[\w/]*\.py', "\n".join(lines))
    # A network path in a stranger's log must not be visited.
    for root in [str(Path.cwd()), *(root for root in roots if not re.search(f"^//|{SITE}", root + "/"))]:
        spec = PathFinder.find_spec(top, [root])
        if spec and spec.origin and spec.submodule_search_locations:
            return spec
    return None


def _locate(name: str, lines: list[str]) -> dict[str, str]:
    top, *below = name.split(".")
    installed = importlib.util.find_spec(top)
    spec, folders, missing = _descend(installed, below)
    package = top
    if (copy := _source_copy(top, lines)) and (installed is None or installed.origin != copy.origin):
        in_copy, copy_folders, copy_missing = _descend(copy, below)
        if spec and not in_copy:
            return {"module": name, "state": "shadowed", "place": str(Path(str(copy.origin)).parent)}
        # Only the user's own folder is loaded from, and never one that just the log names.
        if Path(str(copy.origin)).parent.parent == Path.cwd() or not (spec or in_copy):
            spec, folders, missing, package = in_copy, copy_folders, copy_missing, ""
    if spec and spec.origin and spec.origin.endswith(tuple(EXTENSION_SUFFIXES)):
        version = _installed_version(Path(spec.origin), len(below))
        return {
            "module": name,
            "state": "compiled",
            "place": spec.origin,
            "package": package,
            "version": version,
        }
    if spec:
        place = spec.origin or next(iter(spec.submodule_search_locations or []), "")
        return {"module": name, "state": "python", "place": place}
    for folder in folders or ([] if below else sys.path):
        for suffix in ("so", "pyd"):
            for other in Path(folder).glob(f"{missing or top}.*{suffix}"):
                return {"module": name, "state": "other-python", "place": str(other)}
    if folders:
        return {"module": name, "state": "not-in-package", "place": folders[0]}
    return {"module": name, "state": "absent"}


def find(given: str, lines: list[str]) -> dict[str, str]:
    lines = [re.sub(r"\\+", "/", line) for line in lines]
    named = given or _named_in(lines[-1])
    names = [name for name in ([named] if named else _guesses(lines)) if re.fullmatch(r"\w+(\.\w+)*", name)]
    # `from package import name` may ask for a function, and a guess may be wrong. Then it means nothing that
    # there is no such file.
    is_module = given or (named and "cannot import name" not in lines[-1]) or re.search(COMPILED_NAME, named)
    answers = (_locate(name, lines) for name in names)
    return next(
        (one for one in answers if is_module or one["state"] in ("compiled", "shadowed", "other-python")), {}
    )


def _load_error(file: str) -> str | None:
    try:
        ctypes.CDLL(file, getattr(os, "RTLD_NOW", 0))
    except OSError as error:
        return str(error)
    return None


def load(file: str, package: str) -> dict[str, object]:
    if _load_error(file) is None:
        return {}
    try:
        if importlib.util.find_spec("torch"):
            importlib.import_module("torch")
    except Exception as error:
        return {"torch_error": f"{type(error).__name__}: {error}"}
    if _load_error(file) is None:
        return {"needs_torch": True}
    # The package may load the libraries that its module needs, or register their folder.
    with contextlib.suppress(Exception):
        importlib.import_module(package)
    torch = getattr(sys.modules.get("torch"), "__file__", None)
    return {"error": _load_error(file), "torch": str(Path(torch).parent) if torch else ""}


def main() -> None:
    # The scripts beside this one are not the user's modules.
    sys.path[:] = [folder for folder in sys.path if Path(folder) != Path(__file__).parent]
    question, subject, *rest = sys.argv[1:]
    answer = find(subject, rest) if question == "find" else load(subject, rest[0])
    print("\ngpuwheel-answer:" + json.dumps(answer), flush=True)
    # A library that half loaded may crash while Python shuts down.
    os._exit(0)


main()
