"""nerfacc with the real MSVC of GPUWHEEL_MSVC under Wine: cold beside `--no-slim`, and for a second Python.

Plain pip is no peer here, because MSVC refuses two of torch's headers without gpuwheel's fixes.
"""

import ctypes
import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from tools.bench._legs import Figures, Legs, timed
from tools.trial._msvc_machine import LONGEST_RUN, MsvcMachine, cuda_toolkit

PROJECT = "nerfacc==0.5.3"
SET_CHILD_SUBREAPER = 36


def _reap_ended_processes() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _build(machine: MsvcMachine, legs: Legs, python: str, *options: str, cold: bool) -> Figures:
    interpreter = machine.python_with_torch("2.11.0", "13.0", python)
    variables = {"GPUWHEEL_CUDA_ROOTS": cuda_toolkit("13.0"), "GPUWHEEL_CACHE_DIR": legs.folder / "objects"}
    if cold:
        legs.empty_cache()
    shutil.rmtree(legs.folder / "dist", ignore_errors=True)
    cell = ("--python", interpreter, "--arch", "8.0", "--out", legs.folder / "dist", "--force", *options)
    # No leg pays for torch's bytecode.
    machine.gpuwheel("build", legs.idle_project(), *cell, env=variables, timeout=LONGEST_RUN)
    _reap_ended_processes()
    with timed() as figures:
        done = machine.gpuwheel("build", PROJECT, *cell, "--json", env=variables, timeout=LONGEST_RUN)
        _reap_ended_processes()
    (built,) = done.json["cells"]
    files = machine.gpuwheel("cache", "why", "--json", env=variables).json["files"]
    last = files[-(built["compiled"] + built["reused"]) :]
    return {
        **figures,
        "whole": sum(bool(file["why_whole"]) for file in last),
        "kernel files compiled": sum(
            any(stage.startswith("cicc") for stage in file["stages_run"]) for file in last
        ),
        "passes saved": sum(
            stage.startswith("preprocessor") for file in last for stage in file["stages_reused"]
        ),
    }


def main(gpuwheel: Path) -> None:
    legs = Legs("msvc", gpuwheel)
    # Each Windows process leaves its parent. As their reaper, this process learns of their CPU time.
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    machine = MsvcMachine()
    try:
        build = partial(_build, machine, legs)
        slim = legs.leg("slim", partial(build, "3.11", cold=True))
        # Later Pythons ask Windows for its version in a way that Wine 8 lacks.
        legs.leg("second-python", partial(build, "3.10", cold=False))
        whole = legs.leg("whole", partial(build, "3.11", "--no-slim", cold=True), of_peer=True)
    finally:
        machine.close()
    print(f"slim: {whole['cpu'] / slim['cpu']:.2f} x as fast as whole compiles (target 2.5)")
