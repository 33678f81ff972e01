"""Usage: conda_unpack.py FOLDER NAME=VERSION=BUILD

Unpacks one conda-forge package as it was published: without its dependencies, and with no prefix written
into its binaries.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler
from rattler.package_streaming import download_and_extract


async def unpack(folder: Path, spec: str) -> None:
    exact = spec.replace("=", " ").replace(" ", " ==", 1)
    found = await rattler.Gateway().query(["conda-forge"], ["linux-64", "noarch"], [exact], recursive=False)
    record = next(record for records in found for record in records)
    await download_and_extract(rattler.Client(), record.url, folder, record.sha256)


if __name__ == "__main__":
    asyncio.run(unpack(Path(sys.argv[1]), sys.argv[2]))
    os._exit(0)  # rattler's threads can crash an orderly shutdown
