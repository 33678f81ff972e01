"""setuptools names every object on the linker's command line, which a large project makes too long."""

from __future__ import annotations

import atexit
import os
import subprocess
from pathlib import Path

LONGEST_LINE = 32000


def shortened(words: list[str]) -> list[str]:
    is_linker = Path(words[0]).stem.lower() in ("link", "lib")
    if not is_linker or len(subprocess.list2cmdline(words)) < LONGEST_LINE:
        return words
    import tempfile  # slow to import, and every Python of a build loads this file

    handle, name = tempfile.mkstemp(suffix=".rsp")
    atexit.register(Path(name).unlink, missing_ok=True)
    # One argument a line, since the linker limits those too.
    with os.fdopen(handle, "w", encoding="utf-16") as file:
        file.writelines(subprocess.list2cmdline([word]) + "\n" for word in words[1:])
    return [words[0], f"@{name}"]
