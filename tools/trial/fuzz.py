"""Runs each fuzz target in turn for ten minutes of CPU time. Corpora and findings stay in build/fuzz.

FUZZ_SECONDS changes the time, and FUZZ_TARGETS names the targets to run.
"""

import importlib
import os
import re
import signal
import sys
import time
from pathlib import Path

from tools.dev.shell import ROOT


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main(gpuwheel: Path) -> None:
    sys.path.append(str(ROOT / "tests"))
    fuzzing = importlib.import_module("support.fuzzing")
    seconds = float(os.environ.get("FUZZ_SECONDS", "600"))
    failed = False
    for target in os.environ.get("FUZZ_TARGETS", "").split() or fuzzing.TARGETS:
        folder = ROOT / "build/fuzz" / target
        process = fuzzing.start(target, folder)
        # libFuzzer's own limit is wall time, of which a busy machine gives it little.
        spent = 0.0
        while process.poll() is None and (spent := cpu_seconds(process.pid)) < seconds:
            time.sleep(1)
        process.send_signal(signal.SIGUSR1)
        status = process.wait()
        runs = re.findall(r"number_of_executed_units: (\d+)", (folder / "log").read_text(errors="replace"))
        verdict = f"FAILED, see {folder / 'log'}" if status else "nothing found"
        print(f"{target:<12}{''.join(runs):>10} inputs in {spent:4.0f} CPU seconds: {verdict}", flush=True)
        failed |= status != 0
    if failed:
        raise SystemExit(1)
