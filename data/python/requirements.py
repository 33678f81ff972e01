"""Prints which of the given requirements this Python does not meet."""

from __future__ import annotations

import contextlib
import importlib
import json
import re
from importlib import metadata
from typing import Any


def _parser() -> Any:
    for owner in ("", "pip._vendor.", "setuptools._vendor."):
        with contextlib.suppress(ImportError):
            return importlib.import_module(f"{owner}packaging.requirements").Requirement
    return None


def _is_met(text: str, parse: Any) -> bool:
    """In doubt it is not, and uv decides."""
    try:
        if parse is None:
            return bool(metadata.version(text))
        wanted = parse(text)
        if wanted.marker and not wanted.marker.evaluate({"extra": ""}):
            return True
        installed = metadata.version(wanted.name)
        return not wanted.extras and not wanted.url and wanted.specifier.contains(installed, prereleases=True)
    except (metadata.PackageNotFoundError, ValueError):
        return False


def _limits(requirements: list[str], parse: Any) -> list[str]:
    """The bounds on versions, which what is installed as a dependency must keep too."""
    limits = []
    for text in requirements if parse else []:
        with contextlib.suppress(ValueError):
            wanted = parse(text)
            applies = not wanted.marker or wanted.marker.evaluate({"extra": ""})
            if applies and wanted.specifier and wanted.name.lower() != "torch":
                limits.append(f"{wanted.name}{wanted.specifier}")
    return limits


def main(requirements: list[str]) -> None:
    parse = _parser()
    unmet = sorted({text for text in requirements if not _is_met(text, parse)})
    torch = [text for text in unmet if re.match(r"torch(?![\w.-])", text, re.IGNORECASE)]
    missing = [text for text in unmet if text not in torch]
    print(json.dumps({"missing": missing, "torch": torch, "limits": _limits(requirements, parse)}))
