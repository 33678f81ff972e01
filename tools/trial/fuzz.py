"""Runs every fuzz target for ten minutes, all at once. Corpora and findings stay in build/fuzz."""

import importlib
import os
import re
import sys
from pathlib import Path

from tools.dev.shell import ROOT


def main(gpuwheel: Path) -> None:
    sys.path.append(str(ROOT / "tests"))
    fuzzing = importlib.import_module("support.fuzzing")
    seconds = os.environ.get("FUZZ_SECONDS", "600")
    folders = {target: ROOT / "build/fuzz" / target for target in fuzzing.TARGETS}
    processes = {
        target: fuzzing.start(target, folder, f"-max_total_time={seconds}")
        for target, folder in folders.items()
    }
    failed = False
    for target, process in processes.items():
        _, status, usage = os.wait4(process.pid, 0)
        log = folders[target] / "log"
        runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
        verdict = f"FAILED, see {log}" if status else "nothing found"
        cpu = usage.ru_utime + usage.ru_stime
        print(
            f"{target:<11}{''.join(runs):>10} inputs in {cpu:4.0f} CPU seconds: {verdict}",
            flush=True,
        )
        failed |= status != 0
    if failed:
        raise SystemExit(1)
