"""Runs the real executable, on Linux or under Wine."""

import json
import os
import subprocess
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from tools.dev import wine
from tools.dev.build import build
from tools.dev.shell import ROOT, locked

# gpuwheel behaves otherwise in CI and in an active environment. A test that wants either sets the variable.
NOT_INHERITED = dict.fromkeys(
    ["CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID", "VIRTUAL_ENV"]
)


@cache
def executable(system):
    with locked(f"test-build-{os.getppid()}"):
        folder = build(system, "gpuwheel", quick=bool(os.environ.get("GPUWHEEL_TEST_QUICK")))
    return folder / ("gpuwheel.exe" if system == "windows" else "gpuwheel")


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def wait_until(condition, process=None):
    """Fails at once if `process` ends first."""
    deadline = time.monotonic() + 1200
    while not condition():
        assert process is None or process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, f"exit {self.status} with no output\n{self.err}"
        return json.loads(self.out)


@dataclass
class Program:
    """gpuwheel, with a working folder and a home of its own. A variable set to None is removed."""

    system: str
    folder: Path
    home: Path
    variables: dict = field(default_factory=dict)
    shell: Path | None = None  # a Windows program that starts it
    installed: Path | None = None  # in place of the executable in build/

    def native(self, value):
        return windows_path(value) if self.system == "windows" and isinstance(value, Path) else str(value)

    def start(self, *arguments, env=None, cwd=None, **options):
        own = {"GPUWHEEL_HOME": self.home, "GPUWHEEL_CATALOGUE": ROOT / "tests/data/empty-catalogue.toml"}
        changes = {**own, **NOT_INHERITED, **self.variables, **(env or {})}
        argv = [self.installed or executable(self.system), *map(self.native, arguments)]
        if self.system == "windows":
            changes = {**wine.start(), **changes}
            argv[:1] = ["wine", self.shell, windows_path(argv[0])] if self.shell else ["wine", argv[0]]
        merged = {
            name: self.native(value) for name, value in {**os.environ, **changes}.items() if value is not None
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(argv, cwd=cwd or self.folder, env=merged, **{**pipes, **options})

    def __call__(self, *arguments, status=0, stdin=b"", timeout=1200, **options):
        """Fails the test unless it ends with `status`; None accepts any."""
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout=timeout)
            finally:
                process.kill()
        result = Result(process.returncode, out.decode(errors="replace"), err.decode(errors="replace"))
        assert status in (None, result.status), f"exit {result.status}\n{result.out}\n{result.err}"
        return result
