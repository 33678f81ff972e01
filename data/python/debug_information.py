"""Keeps Python's own `-g` out of a release wheel.

setuptools compiles an extension with the flags that Python was built with, and those include `-g`. Debug
information makes a module many times larger, and ties each object to one Python. A `-g` of the project's or
the user's is another word of the command, and stays.
"""

from __future__ import annotations

import os
import re
import sysconfig

DEBUG_FLAG = re.compile(r"(?<!\S)-g(?:[1-3]|gdb\d?|dwarf(?:-\d)?)?(?!\S)")


def install() -> None:
    if os.name == "nt" or "GPUWHEEL_SOURCE_IS_COPY" not in os.environ:
        return
    settings = sysconfig.get_config_vars()
    for name in ("CFLAGS", "OPT", "BASECFLAGS", "CXXFLAGS"):
        if isinstance(settings.get(name), str):
            settings[name] = DEBUG_FLAG.sub("", settings[name])
