"""Answers a build script's call of nvidia-smi, with one GPU for each architecture of the cell."""

from __future__ import annotations

import re


def _field(name: str, index: int, capability: str, *, units: bool) -> str:
    known = {
        "compute_cap": capability,
        "index": str(index),
        "name": f"gpuwheel sm_{capability.replace('.', '')}",
        "memory.total": "16384 MiB" if units else "16384",
    }
    return known.get(name.replace("gpu_name", "name"), "[N/A]")


def main(arguments: list[str]) -> None:
    """The first argument is like 8.6+9.0, and the others are nvidia-smi's."""
    gpus = list(enumerate(arguments[0].split("+")))
    options = " ".join(arguments[1:])
    if chosen := re.search(r"(?:^| )(?:-i ?|--id[= ])(\d+)", options):
        gpus = gpus[int(chosen[1]) : int(chosen[1]) + 1]
    query = re.search(r"--query-gpu[= ](\S+)", options)
    if not query:
        for index, capability in gpus:
            print(f"GPU {index}: {_field('name', index, capability, units=True)}")
        return
    names = query[1].split(",")
    if "noheader" not in options:
        print(", ".join(names))
    for index, capability in gpus:
        print(", ".join(_field(name, index, capability, units="nounits" not in options) for name in names))
