"""Builds the projects of corpus.toml with gpuwheel and with plain `pip wheel`, and counts the successes.

GPUWHEEL_TRIAL_LEGS chooses among `gpuwheel`, `pip`, `msvc` and `audit`, and GPUWHEEL_TRIAL_CASES among the
projects; both are separated by commas. By default, `msvc` runs where GPUWHEEL_MSVC is set, and `audit`, which
compares each slim compile with a whole compile, does not run. Each result is saved as it arrives, in
build/trial/corpus/LEG/NAME.json. A saved result of pip is kept, and gpuwheel's cache makes its own legs quick
to repeat. `_corpus_on_gpu.py` checks the values of the wheels in build/trial/corpus/dist.
"""

import json
import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from subprocess import CompletedProcess
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

import tomllib

from tools.dev import install
from tools.dev.build import use_build_tools
from tools.dev.shell import CACHE, ROOT, run, say
from tools.trial import _same_kernels
from tools.trial._msvc_machine import LONGEST_RUN, MsvcMachine, cuda_toolkit

PROJECTS = tomllib.loads(Path(__file__).with_name("corpus.toml").read_text(encoding="utf-8"))["projects"]
RESULTS = ROOT / "build/trial/corpus"
HOME = CACHE / "trial-corpus"
ARCH = "9.0"
CELL = ("--python", "3.12", "--torch", "2.11.0", "--backend", "cu130", "--arch", ARCH)
Result = dict[str, Any]


def _requirement(name: str) -> str:
    return f"{name}=={PROJECTS[name]['version']}"


def _result_of(report: dict[str, Any]) -> Result:
    cell = (report["cells"] or [{"findings": report["findings"], "fixes": [], "artifact": None}])[0]
    errors = [finding for finding in cell["findings"] if finding["severity"] == "error"]
    ids = {finding["id"] for finding in cell["findings"]}
    return {
        "passed": bool(cell["artifact"]),
        "fixes": sorted({fix["id"] for fix in cell["fixes"]}),
        "findings": sorted(ids - {fix["id"] for fix in cell["fixes"]}),
        "error": errors[0]["message"][:600] if errors else "",
    }


def _timed(argv: Sequence[str | Path], variables: dict[str, str]) -> tuple[CompletedProcess[str], float]:
    """With its CPU seconds, which stay comparable when other work shares the machine."""
    with NamedTemporaryFile("r") as report:
        timed = ("/usr/bin/time", "-q", "-f", "%U %S", "-o", report.name, *argv)
        done = subprocess.run(timed, env=variables, capture_output=True, errors="replace", check=False)
        return done, round(sum(map(float, report.read().split())), 1)


def _variables() -> dict[str, str]:
    return {**os.environ, "GPUWHEEL_HOME": str(HOME), "GPUWHEEL_UV": str(use_build_tools() / "uv")}


def _import_error(name: str, wheel: str) -> str:
    """Installs the wheel with what it needs, and imports its packages and its top-level binaries."""
    python = HOME / "envs/cp312-2.11.0-cu130/bin/python"
    with TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        tops = (
            re.fullmatch(r"(\w+)(/__init__\.py|\.cpython-[\w-]+\.so)", file) for file in archive.namelist()
        )
        modules = sorted({top[1] for top in tops if top} - {"test", "tests"})
        Path(folder, "no-torch.txt").write_text("torch; sys_platform == 'never'\n")
        options = ("-q", "--python", python, "--target", folder, "--overrides", f"{folder}/no-torch.txt")
        run(use_build_tools() / "uv", "pip", "install", *options, wheel, *PROJECTS[name].get("needs", []))
        # From a file, as a user's program would: under `-c` some packages look for their data elsewhere.
        Path(folder, "imports.py").write_text(f"import torch, {', '.join(modules)}")
        argv = (python, "-B", "imports.py")
        done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=False)
    return done.stderr.strip().splitlines()[-1] if done.returncode else ""


def _build(gpuwheel: Path, name: str, *options: str | Path) -> tuple[dict[str, Any], float]:
    """The build's report, and its CPU seconds."""
    argv = (gpuwheel, "build", _requirement(name), *CELL, "--force", "--json", *options)
    done, seconds = _timed(argv, _variables())
    return json.loads(done.stdout), seconds


def _with_gpuwheel(gpuwheel: Path, name: str) -> Result:
    report, seconds = _build(gpuwheel, name, "--out", RESULTS / "dist")
    result = {**_result_of(report), "cpu": seconds, "reused": sum(cell["reused"] for cell in report["cells"])}
    if result["passed"]:
        shutil.copy(report["cells"][0]["artifact"], RESULTS / "gpuwheel" / f"{name}.whl")
    # The gate imports the wheel too, but without its dependencies.
    if "import-not-finished" in result["findings"] and result["passed"]:
        result["error"] = _import_error(name, report["cells"][0]["artifact"])
        result["passed"] = not result["error"]
    return result


def _with_audit(gpuwheel: Path, name: str) -> Result:
    """A project that does not build fails here too, because only some of its files were compared."""
    report, seconds = _build(gpuwheel, name, "--audit-cache", "--out", RESULTS / "audit/dist")
    findings = [finding for cell in report["cells"] for finding in cell["findings"]]
    differences = [finding["message"] for finding in findings if finding["id"] == "cache-audit"]
    result = _result_of(report)
    files = sum(cell["compiled"] + cell["reused"] for cell in report["cells"])
    passed = result["passed"] and not differences
    return {**result, "passed": passed, "differences": differences, "files": files, "cpu": seconds}


def _pip_environment() -> Path:
    """What a careful user has: torch, and the build tools that most projects take for granted."""

    def make(folder: Path) -> None:
        uv = use_build_tools() / "uv"
        run(uv, "venv", "-q", "--python", install.python("3.12"), folder)
        packages = ("torch==2.11.0", "pip", "setuptools", "wheel", "ninja", "packaging", "numpy")
        run(uv, "pip", "install", "-q", "--python", folder, *packages)

    return install.once("trial-corpus-pip", CELL, "torch for the corpus's plain pip", make)


def _with_pip(gpuwheel: Path, environment: Path, name: str) -> Result:
    """pip gets the variables that ask for GPU code on a machine without a GPU, and one compile at a time."""
    variables = {"TORCH_CUDA_ARCH_LIST": ARCH, "FORCE_CUDA": "1", "MAX_JOBS": "1"}
    variables["PATH"] = f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
    with TemporaryDirectory() as out:
        options = ("--no-build-isolation", "--no-deps", "--no-cache-dir", "--no-binary", name, "-w", out)
        argv = (environment / "bin/python", "-m", "pip", "wheel", *options, _requirement(name))
        done, seconds = _timed(argv, {**os.environ, **variables})
        wheels = list(Path(out).glob("*.whl"))
        for wheel in wheels:
            shutil.copy(wheel, RESULTS / "pip" / f"{name}.whl")
        code = subprocess.run((gpuwheel, "inspect", *wheels), capture_output=True, check=False).stdout
    error = re.search(r"(?im)^.*(error:|Error:|Exception:|fatal +:).*", done.stderr.partition("output]")[2])
    has_code = b"sm_" + ARCH.replace(".", "").encode() in code
    cause = "the wheel has no code for this GPU" if wheels else (error[0] if error else "")[-300:]
    return {"passed": has_code, "error": "" if has_code else cause.strip(), "cpu": seconds}


def _with_msvc(machine: MsvcMachine, name: str) -> Result:
    python = machine.python_with_torch("2.11.0", "13.0")
    options = ("--python", python, "--arch", ARCH, "--force", "--out", machine.folder / "dist", "--json")
    variables = {"CUDA_PATH": cuda_toolkit("13.0")}
    done = machine.gpuwheel(
        "build", _requirement(name), *options, env=variables, timeout=LONGEST_RUN, status=None
    )
    return _result_of(done.json)


def _run_leg(leg: str, names: list[str], build: Callable[[str], Result]) -> None:
    def save(name: str) -> None:
        file = RESULTS / leg / f"{name}.json"
        if leg != "pip" or not file.exists():
            result = build(name)
            file.write_text(json.dumps(result, indent=2) + "\n")
            say(f"{leg}, {name}: {json.dumps(result)}")

    (RESULTS / leg).mkdir(parents=True, exist_ok=True)
    # Most projects have too few files to keep two cores busy.
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(save, names))


def _print_table() -> None:
    for leg in ("pip", "gpuwheel", "msvc", "audit"):
        results = {file.stem: json.loads(file.read_text()) for file in (RESULTS / leg).glob("*.json")}
        failed = sorted(name for name, result in results.items() if not result["passed"])
        print(f"{leg:9} {len(results) - len(failed)} of {len(results)} pass; failed: {', '.join(failed)}")


def _print_comparison() -> None:
    """For the projects that both build. A build that reused an object was not cold, and has no ratio."""
    ratios = []
    for theirs in sorted((RESULTS / "pip").glob("*.whl")):
        ours = RESULTS / "gpuwheel" / theirs.name
        if not ours.exists():
            continue
        pip, gpuwheel = (json.loads(wheel.with_suffix(".json").read_text()) for wheel in (theirs, ours))
        if not pip["passed"]:
            continue
        speed = "not cold"
        if not gpuwheel["reused"]:
            ratios.append(pip["cpu"] / gpuwheel["cpu"])
            speed = f"{ratios[-1]:.2f} x as fast"
        print(f"{theirs.stem:28} {speed}; {_same_kernels.compare(ours, theirs)}")
    if ratios:
        print(f"cold: a median of {median(ratios):.2f} x as fast, and at least {min(ratios):.2f} x")


def main(gpuwheel: Path) -> None:
    default_legs = "gpuwheel,pip,msvc" if "GPUWHEEL_MSVC" in os.environ else "gpuwheel,pip"
    legs = os.environ.get("GPUWHEEL_TRIAL_LEGS", default_legs).split(",")
    names = os.environ.get("GPUWHEEL_TRIAL_CASES", ",".join(PROJECTS)).split(",")
    install.pythons("3.12")
    install.debian("time")
    # A copy, so that a rebuild cannot replace the launcher in the middle of a run.
    HOME.mkdir(exist_ok=True)
    (HOME / "gpuwheel").unlink(missing_ok=True)
    shutil.copy(gpuwheel, HOME / "gpuwheel")
    if "gpuwheel" in legs:
        _run_leg("gpuwheel", names, partial(_with_gpuwheel, HOME / "gpuwheel"))
    if "audit" in legs:
        _run_leg("audit", names, partial(_with_audit, HOME / "gpuwheel"))
    if "pip" in legs:
        _run_leg("pip", names, partial(_with_pip, gpuwheel, _pip_environment()))
    if "msvc" in legs:
        machine = MsvcMachine()
        try:
            machine.python_with_torch("2.11.0", "13.0")
            _run_leg(
                "msvc", [name for name in list(PROJECTS)[2::3] if name in names], partial(_with_msvc, machine)
            )
        finally:
            machine.close()
    _print_table()
    _print_comparison()
