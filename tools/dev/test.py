"""Runs the unit tests on both systems, then the tests of the real executables."""

from pathlib import Path

from tools.dev import install, wine
from tools.dev.build import build
from tools.dev.shell import run


def pytest_python() -> Path:
    return install.pypi("pytest", "pytest==9.2.0", "pytest-xdist", "packaging", "pyyaml") / "python"


def unit(system: str, *arguments: str, quick: bool) -> None:
    folder = build(system, "unit_tests", quick=quick)
    if system == "linux":
        run(folder / "unit_tests", "--gtest_brief=1", *arguments)
    else:
        run("wine", folder / "unit_tests.exe", "--gtest_brief=1", *arguments, env=wine.start())


def end_to_end(*arguments: str, quick: bool) -> None:
    """The tests build the Windows executable themselves, when the first one asks for it."""
    build("linux", "gpuwheel", quick=quick)
    install.pythons("3.11", "3.12")
    run(pytest_python(), "-B", "-m", "pytest", *arguments, env={"GPUWHEEL_TEST_QUICK": "1" if quick else ""})


def quick_tier(*, quick: bool) -> None:
    """The unit tests on Linux, and each command's whole output."""
    unit("linux", quick=quick)
    end_to_end("-q", "-n2", "tests/e2e/test_snapshots.py", quick=quick)


def everything(*, quick: bool) -> None:
    for system in ("linux", "windows"):
        build(system, quick=quick)
        unit(system, quick=quick)
    end_to_end("-q", "-n2", "--dist=loadfile", "--durations=10", quick=quick)
