"""Which Python and torch a cell gets."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import binaries
from support.index import pure_wheel, serve, stand_in_torch
from support.layouts import linux_cuda, rocm
from support.packing import pack
from support.projects import finding_ids, member, plain_project, tree_state, write
from support.small_torch import lay_out

from tools.dev import install
from tools.dev.build import use_build_tools

CPU_CELL = ("--python", "3.11", "--torch", "2.7.1", "--backend", "cpu", "--json")


def environment_with_torch(folder):
    uv = use_build_tools() / "uv"
    torch = stand_in_torch(folder.parent, "2.7.1+cpu", None)
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", folder, torch], check=True)
    return folder


@pytest.mark.parametrize("layout", ["index", "folder"])
def test_torch_comes_from_the_configured_place_and_then_needs_no_network(gpuwheel, tmp_path, layout):
    for label, cuda in [("cpu", None), ("cu128", "12.8")]:
        stand_in_torch(tmp_path / "mirror/cpu/torch", f"2.7.1+{label}", cuda)
    with serve(tmp_path / "mirror") as url:
        place = (
            url.replace("//", "//user:made-up@") + "/{backend}"
            if layout == "index"
            else tmp_path / "mirror/cpu/torch"
        )
        project = plain_project(tmp_path / "p", f'torch-index = "{place}"')
        (cell,) = gpuwheel("build", project, *CPU_CELL).json["cells"]
    assert json.loads(member(cell["artifact"], "gpuwheel.json"))["torch"] == "2.7.1+cpu"
    assert "made-up" not in Path(cell["log"]).read_text()
    (cell,) = gpuwheel("build", project, *CPU_CELL, "--force", env={"UV_OFFLINE": "1"}).json["cells"]
    assert cell["status"] == "built"


def test_a_torch_of_the_wrong_backend_fails_the_cell(gpuwheel, tmp_path):
    stand_in_torch(tmp_path / "mirror/torch", "2.7.1", None)
    with serve(tmp_path / "mirror") as url:
        options = ("--python", "3.11", "--torch", "2.7.1", "--backend", "cu128", "--json")
        guard = {"GPUWHEEL_TORCH_INDEX": url, "GPUWHEEL_INSTALL_TOOLKITS": "0"}
        guard["GPUWHEEL_CUDA_ROOTS"] = write(tmp_path / "cuda", linux_cuda("12.8.93"))
        result = gpuwheel("build", plain_project(tmp_path / "p"), *options, env=guard, status=1)
    assert finding_ids(result.json["cells"][0]) == ["torch-cpu-only"]


def amds_torch(index, label):
    """As AMD's index has it: three parts in the label, and the kernels of each GPU in an extra."""
    version, extras = f"2.15.0+{label}", ""
    for gpu in ("gfx1100", "gfx1151", "gfx1201"):
        extras += f"Provides-Extra: device-{gpu}\n"
        extras += f"Requires-Dist: amd-torch-device-{gpu}=={version}; extra == 'device-{gpu}'\n"
        kernels = {f"torch/.kpack/torch_{gpu}.kpack": label}
        pure_wheel(index / f"amd-torch-device-{gpu}", f"amd_torch_device_{gpu}", version, kernels)
    files = {
        "torch/__init__.py": b"",
        "torch/version.py": f"__version__ = '{version}'\nhip = '7.15'".encode(),
    }
    pack(index / "torch", files, name="torch", version=version, tag="py3-none-any", metadata=extras)


def test_amds_torch_is_that_of_the_cells_rocm_and_gains_each_cells_kernels(gpuwheel, tmp_path):
    for label in ("rocm10.0.0", "rocm10.1.0"):
        amds_torch(tmp_path / "index", label)
    project = plain_project(tmp_path / "p")
    variables = {"GPUWHEEL_INSTALL_TOOLKITS": "0"}
    variables["GPUWHEEL_ROCM_ROOTS"] = write(tmp_path / "rocm", rocm("10.0") | {"bin/hipcc": ""})

    def kernels_after_building(gpu):
        cell = ("--python", "3.11", "--torch", "2.15", "--backend", "rocm10.0", "--arch", gpu)
        gpuwheel("build", project, *cell, env=variables)
        return {file.stem: file.read_text() for file in gpuwheel.home.glob("envs/*/lib/*/*/torch/.kpack/*")}

    with serve(tmp_path / "index") as url:
        variables["GPUWHEEL_TORCH_INDEX"] = url
        assert kernels_after_building("gfx1100") == {"torch_gfx1100": "rocm10.0.0"}
        both = kernels_after_building("gfx1201")
        assert both == {"torch_gfx1100": "rocm10.0.0", "torch_gfx1201": "rocm10.0.0"}
    assert kernels_after_building("gfx1100") == both  # with no index


def test_repair_leaves_out_what_torch_loads_from_amds_pip_sdk(gpuwheel, tmp_path):
    environment = environment_with_torch(tmp_path / "env")
    (packages,) = environment.glob("lib/*/site-packages")
    blas = binaries.elf("libhipblas.so.3", 'extern "C" int multiply() { return 1; }')
    folder = lay_out(packages / "_rocm_sdk_libraries/lib", {"libhipblas.so.3": blas})
    write(packages, {"torch/__init__.py": f"import ctypes; ctypes.CDLL('{folder}/libhipblas.so.3')"})
    setup = f"""
        from setuptools import Extension, setup
        folders = ["{folder}"]
        blas = dict(libraries=[":libhipblas.so.3"], library_dirs=folders, runtime_library_dirs=folders)
        setup(name="plain", packages=[], ext_modules=[Extension("k", ["k.c"], **blas)])
    """
    files = {"setup.py": setup, "k.c": "int multiply(void); int f(void) { return multiply(); }"}
    project = plain_project(tmp_path / "p", "repair = true", files)
    (cell,) = gpuwheel("build", project, "--python", environment, "--backend", "cpu", "--json").json["cells"]
    assert "manylinux" in cell["artifact"]
    assert "hipblas" not in member(cell["artifact"], "RECORD")


def test_an_existing_environment_is_used_and_left_unchanged(gpuwheel, tmp_path):
    environment = environment_with_torch(tmp_path / "my env")
    pure_wheel(tmp_path / "links", "gpuwheel_test_helper", "1.0", {"helper.py": "VERSION = '4.5'"})
    setup = "import helper, setuptools, torch\n"
    setup += "setuptools.setup(name='plain', version=helper.VERSION, packages=['plain'])"
    system = '[build-system]\nrequires = ["setuptools", "torch==2.0.0", "gpuwheel-test-helper"]'
    project = plain_project(tmp_path / "p", files={"setup.py": setup, "pyproject.toml": system})
    before = tree_state(environment)
    result = gpuwheel(
        "build",
        project,
        "--python",
        environment / "bin/python",
        "--json",
        env={"UV_FIND_LINKS": tmp_path / "links"},
    )
    (cell,) = result.json["cells"]
    assert Path(cell["artifact"]).name == "plain-4.5+cputorch2.7-py3-none-any.whl"
    assert "torch-requirement-ignored" in finding_ids(cell, "note")
    assert tree_state(environment) == before


def test_install_puts_the_wheel_into_the_active_environment_and_keeps_its_torch(gpuwheel, tmp_path):
    environment = environment_with_torch(tmp_path / "env")
    project = plain_project(tmp_path / "p")
    write(project, {"setup.cfg": "[options]\ninstall_requires = torch>=99"})
    gpuwheel("build", project, "--install", env={"VIRTUAL_ENV": environment})
    check = "import plain, torch.version; print(plain.VALUE, torch.version.__version__)"
    assert subprocess.check_output([environment / "bin/python", "-c", check], text=True) == "1 2.7.1+cpu\n"


def test_an_old_setup_script_gets_what_it_takes_for_granted(gpuwheel, tmp_path):
    stand_in_torch(tmp_path / "mirror", "2.7.1+cpu", None)
    setup = "import pkg_resources, setuptools, subprocess\nsubprocess.check_call(['cmake', '--version'])\n"
    setup += "setuptools.setup(name='plain', version='1', packages=['plain'])"
    project = plain_project(tmp_path / "p", files={"setup.py": setup, "CMakeLists.txt": ""})
    (tmp_path / "bin").mkdir()
    for program in (use_build_tools() / "uv", sys.executable, "/usr/bin/g++", "/usr/bin/gcc"):
        (tmp_path / "bin" / Path(program).name).symlink_to(Path(program).resolve())
    without_cmake = {"PATH": tmp_path / "bin", "GPUWHEEL_TORCH_INDEX": tmp_path / "mirror"}
    assert gpuwheel("build", project, *CPU_CELL, env=without_cmake).json["cells"][0]["status"] == "built"


def test_condas_python_leaves_no_run_path_in_a_module(gpuwheel, tmp_path):
    stand_in_torch(tmp_path / "mirror", "2.7.1+cpu", None)
    python = install.conda("python3.12", "python=3.12") / "bin/python3.12"
    setup = (
        "from setuptools import Extension, setup\nsetup(name='plain', ext_modules=[Extension('k', ['k.c'])])"
    )
    project = plain_project(tmp_path / "p", files={"setup.py": setup, "k.c": "int n;"})
    result = gpuwheel(
        "build", project, "--python", python, *CPU_CELL[2:], env={"GPUWHEEL_TORCH_INDEX": tmp_path / "mirror"}
    )
    assert "build-run-path" not in finding_ids(result.json["cells"][0], "warning")
