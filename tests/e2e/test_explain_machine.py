"""`explain --python`: each import really fails in a real Python, and its own traceback is the log."""

import os
import subprocess
import sys

import pytest
from support import binaries, windows_parts
from support.program import windows_path
from support.small_torch import USER, lay_out, linux_torch, windows_module, windows_torch

from tools.dev import wine

# As the real torch does, this one loads its libraries when it is imported.
TORCH_INIT = b"""import ctypes, os
ctypes.CDLL(os.path.join(os.path.dirname(__file__), "lib", "libc10.so"))
"""
PACKAGE = {"demo/__init__.py": b"from . import _C\n"}


class Environment:
    def __init__(self, root):
        self.root = root
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", root], check=True)
        self.python = root / "bin/python"
        (self.site,) = root.glob("lib/python*/site-packages")

    def install(self, files, **torch):
        lay_out(self.site, {**linux_torch(**torch), "torch/__init__.py": TORCH_INIT, **files})

    def failure(self, folder, code="import torch, demo", **variables):
        done = subprocess.run(
            [self.python, "-c", code], cwd=folder, env={**os.environ, **variables}, capture_output=True
        )
        assert done.returncode != 0
        return done.stderr


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "my env")


def module(*libraries, source=USER):
    links = [linux_torch()["torch/lib/libc10.so"], *libraries]
    return {**PACKAGE, "demo/_C.so": binaries.elf("_C.so", source, links=links)}


def explained(gpuwheel, log, *arguments, **options):
    return gpuwheel("explain", "-", "--json", *arguments, stdin=log, **options).json["findings"]


@pytest.mark.parametrize(
    ("files", "torch", "cause", "named"),
    [
        (dict, {}, "module-not-installed", "`demo`"),
        (lambda: PACKAGE, {}, "extension-not-built", "demo._C"),
        (lambda: {**PACKAGE, "demo/_C.so": b""}, {}, "binary-damaged", "is empty"),
        (
            lambda: {**PACKAGE, "demo/_C.cpython-37m-x86_64-linux-gnu.so": b"x"},
            {},
            "wheel-wrong-platform",
            "cpython-37m",
        ),
        (module, {"operator": "renamed"}, "torch-abi-mismatch", "c10::empty(long)"),
        (module, {"abi": 0}, "cxx11-abi-mismatch", "c10::fail"),
        (lambda: module(binaries.elf("libc10_cuda.so")), {"cuda": None}, "torch-cpu-only", "libc10_cuda.so"),
        (lambda: module(binaries.elf("libcudart.so.9.2")), {}, "cuda-torch-mismatch", "libcudart.so.9.2"),
        (lambda: module(binaries.elf("libhelper.so.1")), {}, "dll-not-found", "libhelper.so.1"),
        (
            lambda: module(source="void launch(); void f() { launch(); }"),
            {},
            "unresolved-symbol-at-link",
            "launch",
        ),
    ],
)
def test_the_machine_settles_an_import_error(gpuwheel, environment, tmp_path, files, torch, cause, named):
    environment.install(files(), **torch)
    (finding,) = explained(gpuwheel, environment.failure(tmp_path), "--python", environment.root)
    assert (finding["id"], finding["candidates"]) == (cause, [])
    assert named in finding["message"].removesuffix(finding["text"])


def test_a_source_folder_that_hides_the_installed_package(gpuwheel, environment, tmp_path):
    environment.install(module())
    log = environment.failure(lay_out(tmp_path / "checkout", PACKAGE))
    assert explained(gpuwheel, log)[0]["candidates"] == [
        "source-folder-shadows-package",
        "extension-not-built",
    ]
    (finding,) = explained(gpuwheel, log, "--python", environment.python)
    assert finding["id"] == "source-folder-shadows-package"
    assert str(tmp_path / "checkout/demo") in finding["message"]


def test_a_file_that_is_cut_short_is_not_loaded(gpuwheel, environment):
    environment.install({**PACKAGE, "demo/_C.so": module()["demo/_C.so"].read_bytes()[:5000]})
    answer = gpuwheel("explain", "--module", "demo._C", "--python", environment.root, "--json")
    assert [finding["id"] for finding in answer.json["findings"]] == ["binary-damaged"]


def test_the_library_path_counts_as_it_does_for_the_loader(gpuwheel, environment, tmp_path):
    helper = binaries.elf("libhelper.so.1")
    environment.install(module(helper))
    log = environment.failure(tmp_path)
    found = explained(gpuwheel, log, "--python", environment.root, env={"LD_LIBRARY_PATH": helper.parent})
    assert [(one["id"], one["severity"]) for one in found] == [
        ("dll-not-found", "error"),
        ("module-is-sound", "note"),
    ]
    assert "once torch is imported" in found[1]["message"]


def test_a_torch_and_a_package_on_the_python_path(gpuwheel, environment, tmp_path):
    files = {
        **linux_torch(cuda=None),
        "torch/__init__.py": TORCH_INIT,
        **module(binaries.elf("libc10_cuda.so")),
    }
    variables = {"PYTHONPATH": str(lay_out(tmp_path / "elsewhere", files))}
    log = environment.failure(tmp_path, **variables)
    (finding,) = explained(gpuwheel, log, "--python", environment.root, env=variables)
    assert (finding["id"], finding["candidates"]) == ("torch-cpu-only", [])


def test_a_python_that_the_log_names_runs_only_if_it_is_active(gpuwheel, environment, tmp_path):
    environment.install(module(), abi=0)
    log = environment.failure(tmp_path)
    ran = tmp_path / "ran"
    (environment.site / "mark.pth").write_text(f"import os; open({str(ran)!r}, 'w').close()\n")
    for active in (None, Environment(tmp_path / "another").root):
        assert explained(gpuwheel, log, env={"VIRTUAL_ENV": active})[0]["candidates"]
    assert not ran.exists()
    (finding,) = explained(gpuwheel, log, env={"VIRTUAL_ENV": environment.root})
    assert (finding["id"], finding["candidates"], ran.exists()) == ("cxx11-abi-mismatch", [], True)


def test_a_missing_torch_is_checked_unless_a_build_missed_it(gpuwheel, environment):
    log = b"ModuleNotFoundError: No module named 'torch'\n"
    (finding,) = explained(gpuwheel, log, "--python", environment.root)
    assert (finding["id"], finding["candidates"]) == ("module-not-installed", [])
    of_build = b"Getting requirements to build wheel ... error\n" + log
    found = explained(gpuwheel, of_build, "--python", environment.root)
    assert [finding["id"] for finding in found] == ["torch-missing-in-build-env", "check-not-run"]


def test_a_log_without_an_import_error_says_that_nothing_was_checked(gpuwheel, environment):
    found = explained(gpuwheel, b"k.cu(1): error: expected a type\n", "--python", environment.root)
    assert [finding["id"] for finding in found] == ["unknown", "check-not-run"]
    assert "absent" in gpuwheel("explain", "-", "--python", "absent", status=2).err


def test_windows_names_the_dll_that_its_loader_does_not(gpuwheel_exe, tmp_path):
    helper = binaries.pe("helper.dll", "EXPORT int help() { return 1; }")
    needs_helper = binaries.pe(source="IMPORT int help(); EXPORT int f() { return help(); }", links=[helper])
    variables = {"WINEPATH": windows_path(helper.parent)}

    def under_wine(*argv):
        merged = {**os.environ, **wine.start(), **variables}
        return subprocess.run(["wine", *argv], env=merged, stdin=subprocess.DEVNULL, capture_output=True)

    prefix = tmp_path / "env"
    under_wine(
        windows_parts.bare_python() / "python.exe", "-m", "venv", "--without-pip", windows_path(prefix)
    )
    python = prefix / "Scripts/python.exe"
    torch = {**windows_torch(cuda=None), "torch/__init__.py": b""}
    for binary, cause, named in [
        (b"", "binary-damaged", "is empty"),
        (windows_module(), "torch-cpu-only", "c10_cuda.dll"),
        (needs_helper, "dll-not-found", "on PATH, which Python does not search"),
    ]:
        lay_out(prefix / "Lib/site-packages", {**torch, **PACKAGE, "demo/_C.pyd": binary})
        failed = under_wine(python, "-c", "import demo")
        finding = explained(gpuwheel_exe, failed.stderr, "--python", python, env=variables)[0]
        assert finding["id"] == cause, failed.stderr
        assert named in finding["message"] + finding["hint"]
