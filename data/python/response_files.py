"""setuptools names every object on the linker's command line, which a large project makes too long."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

LONGEST_LINE = 32000


def shortened(arguments: Any) -> Any:
    if not isinstance(arguments, (list, tuple)) or not arguments:
        return arguments
    words = [os.fsdecode(word) for word in arguments]
    if (
        Path(words[0]).stem.lower() not in ("link", "lib")
        or len(subprocess.list2cmdline(words)) < LONGEST_LINE
    ):
        return arguments
    # One argument a line, since the linker limits those too. The file goes with the build's folder.
    handle, name = tempfile.mkstemp(suffix=".rsp")
    with os.fdopen(handle, "w", encoding="utf-16") as file:
        file.writelines(subprocess.list2cmdline([word]) + "\n" for word in words[1:])
    return [words[0], f"@{name}"]


def install() -> None:
    start = subprocess.Popen.__init__

    def start_shortened(self: Any, args: Any, *more: Any, **options: Any) -> None:
        start(self, shortened(args), *more, **options)

    subprocess.Popen.__init__ = start_shortened  # type: ignore[method-assign]
