"""`inspect` on published binaries, against the counts of the vendors' own tools."""

import hashlib
import re
from collections import Counter
from pathlib import Path

from tools.dev import samples
from tools.dev.reports import Tally, image_counts, report


def main(gpuwheel: Path) -> None:
    tally = Tally()
    # Python 3.10 has no TOML reader, and the file has only plain strings.
    for table in Path(__file__).with_suffix(".toml").read_text().split("[[binary]]")[1:]:
        row = dict(re.findall(r'^(\w+) = "(.*)"', table, re.MULTILINE))
        package = (
            samples.conda_package(row["conda"]) if "conda" in row else samples.debian_package(row["debian"])
        )
        file = package / row["path"]
        digest = hashlib.sha256()
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
        if digest.hexdigest() != row["sha256"]:
            raise SystemExit(f"{file} is not the file that was counted")
        expected: Counter[tuple[str, str]] = Counter()
        for key, kind in {"sass": "sass", "rodata": "sass", "ptx": "ptx", "amdgpu": "amdgpu"}.items():
            for arch, count in re.findall(r"(\S+)=(\d+)", row.get(key, "")):
                expected[kind, arch] += int(count)
        (binary,) = report(gpuwheel, "inspect", file)["files"][0]["binaries"]
        tally.expect(f"{file.name}: {expected.total()} images", image_counts(binary), expected)
    tally.finish()
