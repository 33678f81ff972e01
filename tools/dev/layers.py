"""Checks that a folder of src/ includes only from rows below its own, and what stays in platform/."""

import re

from tools.dev.shell import ROOT

ROWS = [
    ["cli"],
    ["install"],
    ["pipeline", "publish", "pick", "workflow"],
    ["steps", "doctor", "examine"],
    ["resolve"],
    ["plan", "verify", "compile"],
    ["explain", "engine", "index", "wine"],
    ["toolchain", "environment", "source", "inspect", "store", "fixes"],
    ["binary", "wheel", "msvc", "slim"],
    ["io"],
    ["platform", "model"],
    ["base"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
LONGEST_FILE = 600


def faults() -> list[str]:
    found = []
    for file in sorted((ROOT / "src").rglob("*.*")):
        name = file.relative_to(ROOT)
        folder = name.parts[1]
        text = file.read_text(encoding="utf-8")
        for other in re.findall(r'^#include "(\w+)/', text, re.MULTILINE):
            if other != folder and ROW_OF[other] <= ROW_OF[folder]:
                found.append(f"{name}: {folder}/ must not include from {other}/")
        if folder != "platform" and re.search(r"\b_WIN32\b|<windows\.h>|<unistd\.h>|platform/win32\.h", text):
            found.append(f"{name}: system-specific code belongs in platform/")
        if text.count("\n") > LONGEST_FILE:
            found.append(f"{name}: longer than {LONGEST_FILE} lines; split it by concept")
    return found
