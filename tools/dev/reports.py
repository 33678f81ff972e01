"""Runs gpuwheel for trials and benchmarks, and reads what it reports."""

import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any


def report(gpuwheel: Path, *arguments: str | Path) -> Any:
    result = subprocess.run([gpuwheel, *arguments, "--json"], capture_output=True, text=True, check=False)
    if result.returncode not in (0, 1):
        raise SystemExit(result.stderr)
    return json.loads(result.stdout)


def image_counts(binary: Any) -> Counter[tuple[str, str]]:
    return Counter({(code["kind"], code["arch"]): code["images"] for code in binary["device_code"]})


def errors(verdict: Any) -> list[Any]:
    return [finding for finding in verdict["findings"] if finding["severity"] == "error"]


class Tally:
    """Prints each comparison, and fails at the end if any differed."""

    def __init__(self) -> None:
        self.results: list[bool] = []

    def expect(self, subject: str, ours: object, theirs: object) -> None:
        self.results.append(ours == theirs)
        detail = "" if ours == theirs else f"\n    gpuwheel: {ours}\n    expected: {theirs}"
        print(f"{'agrees ' if ours == theirs else 'DIFFERS'} {subject}{detail}", flush=True)

    def finish(self) -> None:
        print(f"{sum(self.results)} of {len(self.results)} agree")
        if not all(self.results):
            raise SystemExit(1)
