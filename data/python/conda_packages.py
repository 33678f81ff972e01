"""Usage: conda_packages FOLDER SUBDIR SPEC...

Unpacks conda packages and their dependencies into one folder. No prefix is written into their files and
none of their scripts runs, so the files are the same on every machine.
"""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path

import rattler
from rattler.package_streaming import download_and_extract


def _merge(source: Path, destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        target = destination / entry.name
        if entry.is_dir() and not entry.is_symlink():
            _merge(entry, target)
        elif not target.is_dir():
            entry.replace(target)


async def _unpack(folder: Path, subdir: str, specs: list[str]) -> None:
    # The target's system is taken to be recent enough, since it may not be this one.
    system = (
        {"__win": "10"} if subdir.startswith("win") else {"__unix": "0", "__linux": "5", "__glibc": "2.28"}
    )
    virtual = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in system.items()
    ]
    channel = os.environ["GPUWHEEL_CONDA_CHANNEL"]
    solved = await rattler.solve([channel], specs, platforms=[subdir, "noarch"], virtual_packages=virtual)
    records = sorted(solved, key=lambda record: record.file_name)
    client = rattler.Client()
    parts = folder.with_name(f"{folder.name}-parts")
    await asyncio.gather(
        *(download_and_extract(client, r.url, parts / r.file_name, r.sha256) for r in records)
    )
    for record in records:
        _merge(parts / record.file_name, folder)


def main(arguments: list[str]) -> None:
    status = 0
    try:
        asyncio.run(_unpack(Path(arguments[0]), arguments[1], arguments[2:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # rattler's threads can crash an orderly shutdown
