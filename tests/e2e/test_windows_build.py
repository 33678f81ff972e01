"""Whole builds by gpuwheel.exe, with real Windows Python, ninja, uv, nvcc.exe and torch's cpp_extension."""

import json
import shutil

import pytest
from support import windows_parts
from support.program import windows_path
from support.projects import KERNEL, finding_ids, member, tree_state, write
from support.windows import WindowsMachine

from tools.dev.shell import CACHE

MODULE = """
    #include <Python.h>
    extern "C" void launch(float*);
    static PyObject* linked(PyObject*, PyObject*) { return PyBool_FromLong(&launch != nullptr); }
    static PyMethodDef methods[] = {{"linked", linked, METH_NOARGS, nullptr}, {}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tiny", nullptr, -1, methods};
    PyMODINIT_FUNC PyInit_tiny() { return PyModule_Create(&definition); }
"""


def project(folder, name, preamble="flags = []"):
    setup = f"""
        import os
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CUDAExtension

        {preamble}
        options = {{"cxx": [], "nvcc": flags}}
        # More than one command line holds.
        folders = [f"a folder/{{n:0150}}" for n in range(250)]
        sources = ["module.cpp", "kernel.cu"]
        tiny = CUDAExtension("tiny", sources, extra_compile_args=options, library_dirs=folders)
        setup(name="{name}", version="1.0", cmdclass={{"build_ext": BuildExtension}}, ext_modules=[tiny])
    """
    return write(folder, {"setup.py": setup, "module.cpp": MODULE, "kernel.cu": KERNEL})


@pytest.fixture
def machine(tmp_path):
    machine = WindowsMachine(tmp_path, user="张 伟")
    machine.add_sdk()
    machine.add_real_cuda()
    machine.studio = machine.add_studio("2026", "14.51.36231", "14.44.35207")
    # torch's bytecode is kept between tests, as it is between a user's builds.
    bytecode = CACHE / "windows-bytecode"
    for folder in (bytecode, machine.gpuwheel.home):
        folder.mkdir(parents=True, exist_ok=True)
    (machine.gpuwheel.home / "pyc").symlink_to(bytecode)
    return machine


def test_wine_from_an_x86_prompt_to_a_wheel_that_installs_and_imports(machine):
    gpuwheel, python = machine.gpuwheel, windows_parts.python_with_torch() / "python.exe"
    machine.open_prompt(machine.studio, "14.51.36231", "x86")
    project(machine.project, "tiny")
    options = ("--python", python, "--arch", "8.6;9.0+PTX", "--json")
    (cell,) = gpuwheel("build", *options).json["cells"]
    assert (cell["status"], cell["compiled"]) == ("built", 2)
    assert "load-not-run" not in finding_ids(cell, "warning")

    wheel = machine.project / "dist/tiny-1.0+cu130torch2.11-cp311-cp311-win_amd64.whl"
    (binary,) = gpuwheel("inspect", wheel, "--json").json["files"][0]["binaries"]
    codes = {(code["kind"], code["arch"]) for code in binary["device_code"]}
    assert (binary["format"], codes) == ("pe", {("sass", "sm_86"), ("sass", "sm_90"), ("ptx", "sm_90")})
    assert json.loads(member(wheel, "gpuwheel.json"))["toolchain"]["msvc"] == "14.44.35207"
    assert gpuwheel("build", *options).json["cells"][0]["status"] == "up-to-date"

    def run(*argv):
        return gpuwheel("run", "--backend", "cpu", "--", *argv).out

    links = ("--no-index", "--find-links", "dist", "--no-cache")
    run(
        windows_parts.stand_ins() / "uv.exe",
        "pip",
        "install",
        "--python",
        python,
        "--target",
        "site",
        *links,
        "tiny",
    )
    script = "import sys; sys.path.append('site'); import tiny; print(tiny.linked())"
    assert run(python, "-B", "-c", script).strip() == "True"


def test_wine_an_environment_made_by_uv_builds_with_line_information(machine):
    gpuwheel, full = machine.gpuwheel, windows_parts.python_with_torch()
    uv = windows_parts.stand_ins() / "uv.exe"
    project(machine.project, "tiny", 'flags = ["-lineinfo"]')
    for name in ("one", "two"):
        venv = machine.user / name
        gpuwheel(
            "run", "--backend", "cpu", "--", uv, "venv", "--system-site-packages", "--python", full, venv
        )
        shutil.copy(full / "Scripts/ninja.exe", venv / "Scripts")
        (cell,) = gpuwheel("build", "--python", venv, "--arch", "8.6", "--json").json["cells"]
        assert (cell["status"], cell["device_code"]) == ("built", ["sm_86"])
    assert cell["reused"] >= 1
    machine.set(CL="/DOTHER")
    (cell,) = gpuwheel("build", "--python", venv, "--arch", "8.6", "--json").json["cells"]
    assert (cell["status"], cell["reused"]) == ("built", 0)


def test_wine_a_portable_msvc_builds_an_operator_library_that_names_an_old_standard(machine, tmp_path):
    portable = machine.add_portable_msvc(tmp_path / "my msvc", "14.43.34808")
    machine.set(GPUWHEEL_MSVC=portable)
    python = windows_parts.python_posing_as_torch("2.13.0")
    # As in torch 2.7, where setuptools exports the module's entry point.
    old_export = "del BuildExtension.get_export_symbols"
    project(machine.project, "tiny", f'flags = ["-std=c++14"]; {old_export}')
    # MSVC gives no sign that the standard is to blame, so only the first try can be right.
    write(machine.project, {"kernel.cu": "namespace needs::cxx17 { inline int n; }\n" + KERNEL})
    # An operator library, which has no PyInit_tiny for the linker to export.
    write(machine.project, {"module.cpp": "__declspec(dllexport) int registered;"})
    # The gate must find the toolset's Visual C++ runtime on a machine that has no other.
    openmp = portable / "VC/Redist/MSVC/14.43.34808/x64/Microsoft.VC143.OpenMP"
    write(openmp, {"vcomp999.dll": (windows_parts.stand_ins() / "bcryptprimitives.dll").read_bytes()})
    test = """["python", "-c", "import ctypes; ctypes.CDLL('vcomp999.dll')"]"""
    write(machine.project, {"gpuwheel.toml": f"[build]\ntest = {test}\n"})
    (cell,) = machine.gpuwheel("build", "--python", python, "--arch", "8.6", "--json").json["cells"]
    assert (cell["status"], cell["device_code"]) == ("built", ["sm_86"])
    assert set(finding_ids(cell, "note")) == {"cxx-standard-raised", "no-module-entry-point"}
    (wheel,) = machine.project.glob("dist/*.whl")
    assert json.loads(member(wheel, "gpuwheel.json"))["toolchain"]["msvc"] == "14.43.34808"
    (log,) = machine.gpuwheel.home.glob("logs/*/*.log")
    assert "Traceback" not in log.read_text() and "starts again" not in log.read_text()
    assert not (portable / "VC/Auxiliary").exists()


def test_wine_ninja_through_a_shell_gets_the_launcher_as_for_rocm(machine):
    full = windows_parts.python_with_torch()
    machine.set_path(full / "Scripts")
    rules = (
        "rule compile\n  command = cl /showIncludes -c $in /Fo$out $post_cflags\nbuild k.obj: compile k.cpp\n"
    )
    start = "import subprocess; subprocess.run(['ninja', '-v'], shell=True, check=True)"
    write(machine.project, {"build.ninja": rules, "k.cpp": "int n;", "start.py": start})
    said = machine.gpuwheel("run", "--backend", "cpu", "--", full / "python.exe", "-B", "start.py").err
    assert "1 compiled" in said


def embedded_python(folder):
    """As ComfyUI ships it: a ._pth file that shuts out PYTHONPATH, no headers and no import library."""
    full = windows_parts.python_with_torch()
    folder.mkdir()
    for file in (full / "python.exe", *full.glob("Library/bin/*.dll"), *full.glob("*.dll")):
        shutil.copy(file, folder)
    places = [windows_path(full / part) for part in ("Lib", "DLLs", "Lib/site-packages")]
    write(folder, {"python311._pth": "\n".join([*places, ".", "import site", ""])})
    write(folder, {"Scripts/ninja.exe": (full / "Scripts/ninja.exe").read_bytes()})
    return folder / "python.exe"


def test_wine_one_line_replaces_flash_attentions_batch_file_in_an_embedded_python(machine, tmp_path):
    python = embedded_python(tmp_path / "python_embeded")
    machine.set_path(windows_parts.bare_python())
    switches = """
        assert os.environ["FLASH_ATTENTION_FORCE_BUILD"] == "TRUE"
        assert os.environ["FLASH_ATTENTION_FORCE_CXX11_ABI"] == "FALSE"
        assert os.environ["DISTUTILS_USE_SDK"] == "1"
        archs = os.environ["FLASH_ATTN_CUDA_ARCHS"].split(";")
        flags = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in archs]
    """
    project(machine.project, "flash_attn", switches)
    before = tree_state(python.parent)
    line = (
        "--arch",
        "80",
        "--env",
        "FLASH_ATTENTION_FORCE_CXX11_ABI=FALSE",
        "--label",
        "{backend}torch{torch}cxx11abiFALSE",
    )
    (cell,) = machine.gpuwheel("build", "--python", python, *line, "--json").json["cells"]
    assert cell["artifact"].endswith(
        r"\dist\flash_attn-1.0+cu130torch2.11.0cxx11abiFALSE-cp311-cp311-win_amd64.whl"
    )
    assert "python-dev-files-missing" in finding_ids(cell, "warning")
    assert tree_state(python.parent) == before
