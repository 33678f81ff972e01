"""Whole builds by gpuwheel.exe, with real Windows Python, ninja, uv, nvcc.exe and torch's cpp_extension."""

import json

import pytest
from support import windows_parts
from support.projects import KERNEL, finding_ids, member, write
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
