"""Usage: conda_create.py PREFIX PLATFORM SPEC...

Creates a conda-forge prefix through rattler, which PyPI has, so that no conda client is needed.
"""

import asyncio
import os
import sys

import rattler


async def create(prefix: str, platform: str, specs: list[str]) -> None:
    provided = rattler.VirtualPackage.detect()
    if platform.startswith("win"):
        provided = [
            rattler.GenericVirtualPackage(
                rattler.PackageName("__win"), rattler.Version("10"), rattler.BuildString("0")
            )
        ]
    records = await rattler.solve(
        ["conda-forge"], specs, platforms=[platform, "noarch"], virtual_packages=provided
    )
    await rattler.install(records, prefix, platform=rattler.Platform(platform), show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2], sys.argv[3:]))
    os._exit(0)  # rattler's threads can crash an orderly shutdown
