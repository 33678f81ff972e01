"""`gpuwheel doctor` and `gpuwheel run` on Linux."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest
from support import cuda, layouts
from support.packing import pack
from support.projects import finding_ids, plain_project, tree_state, write

from tools.dev import install
from tools.dev.build import use_build_tools

CU128 = ("--backend", "cu128", "--torch", "2.7.1")


@pytest.fixture
def gpuwheel(gpuwheel, tmp_path):
    toolkit = write(tmp_path / "cuda-12.8", layouts.linux_cuda("12.8.93"))
    gpuwheel.variables.update(GPUWHEEL_CUDA_ROOTS=toolkit, GPUWHEEL_INSTALL_TOOLKITS="0", CC=None, CXX=None)
    gpuwheel.variables.update(PATH=f"{tmp_path}/bin:/usr/bin:/bin", TORCH_CUDA_ARCH_LIST=None)
    gpuwheel.variables.update(GPUWHEEL_UV=use_build_tools() / "uv")
    return gpuwheel


def environment(folder, files):
    """Returns its folder of packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return write(next(folder.glob("lib/python*/site-packages")), files)


def doctor(gpuwheel, *options, status=0, **settings):
    return gpuwheel("doctor", "--json", *options, status=status, **settings).json


def test_one_screen_says_what_and_why_quickly_and_without_importing_torch(gpuwheel, tmp_path):
    environment(tmp_path / "env", layouts.torch("2.7.1+cu128", cuda="12.8"))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    screen = gpuwheel("doctor", "--python", tmp_path / "env").out
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime < 2
    for part in ("Found\n", "torch 2.7.1+cu128", "Chosen\n", "CUDA 12.8.93 and GCC", "the toolkit of cu128"):
        assert part in screen
    assert screen.endswith("Ready to build.\n")
    assert len(screen.splitlines()) <= 30


def test_a_cuda_home_that_does_not_fit_is_passed_over_for_condas_toolkit(gpuwheel, tmp_path):
    files = layouts.linux_cuda("12.8.93")
    moved = {
        name if name.startswith("bin") else f"targets/x86_64-linux/{name}": files[name] for name in files
    }
    conda = write(tmp_path / "conda", {"conda-meta/history": "", **moved})
    wrong = write(tmp_path / "old", layouts.linux_cuda("11.8.89"))
    shell = {"GPUWHEEL_CUDA_ROOTS": None, "CONDA_PREFIX": conda, "CUDA_HOME": wrong, "CPATH": None}
    result = gpuwheel(
        "run", *CU128, "--", "sh", "-c", 'echo "$CUDA_HOME $CPATH"; exit 5', env=shell, status=5
    )
    assert result.out == f"{conda} {conda}/targets/x86_64-linux/include\n"
    assert f"passed over CUDA 11.8.89 (CUDA_HOME={wrong})" in result.err


def test_pips_toolkit_is_made_to_link_without_changing_the_environment(gpuwheel, tmp_path):
    files = layouts.linux_cuda("13.9.1")
    files["lib/libcudart.so.13"] = files.pop("lib/libcudart.so")
    packages = environment(tmp_path / "env", layouts.torch("2.16.0+cu139", cuda="13.9"))
    write(packages / "nvidia/cu13", files)
    before = tree_state(tmp_path / "env")
    options = ("--python", tmp_path / "env", "--arch", "9.0")
    root = gpuwheel("run", *options, "--", "printenv", "CUDA_HOME", env={"GPUWHEEL_CUDA_ROOTS": None}).out
    assert Path(root.strip(), "lib64/libcudart.so").resolve() == packages / "nvidia/cu13/lib/libcudart.so.13"
    assert tree_state(tmp_path / "env") == before


def test_a_compiler_that_the_header_refuses_gives_way_to_one_that_it_accepts(gpuwheel, tmp_path):
    write(tmp_path, {"new/g++": "#!/bin/sh\necho '#define __GNUC__ 15'\n"})
    report = doctor(gpuwheel, *CU128, env={"CXX": tmp_path / "new/g++"})
    assert "host-compiler-too-new" in finding_ids(report, "note")
    assert report["cells"][0]["compiler"]["path"] == "/usr/bin/g++"
    report = doctor(gpuwheel, *CU128, env={"PATH": tmp_path / "new"}, status=1)
    assert finding_ids(report) == ["host-compiler-too-new"]


def test_a_cpu_torch_and_a_missing_one(gpuwheel, tmp_path):
    packages = environment(tmp_path / "env", {})
    python = ("--python", tmp_path / "env")
    assert "torch-missing-in-build-env" in finding_ids(doctor(gpuwheel, *python, status=1))
    write(packages, layouts.torch("2.7.1+cpu"))
    assert finding_ids(doctor(gpuwheel, *python), "warning").count("torch-cpu-only") == 1
    assert finding_ids(doctor(gpuwheel, *python, "--backend", "cu128", status=1)) == ["torch-cpu-only"]


def test_faults_of_the_python(gpuwheel, tmp_path):
    base = write(tmp_path / "conda", {"lib/libstdc++.so.6.0.21": ""})
    (base / "lib/libstdc++.so.6").symlink_to("libstdc++.so.6.0.21")
    elsewhere = f"import sys; sys.base_prefix = {str(base)!r}"
    files = {"base.pth": elsewhere, "torch/lib/libc10.so": "_ZN3c105ErrorC1ENSt7__cxx1112basic_string"}
    files["flash_attn-2.8.2+cu12torch2.7cxx11abiFALSE.dist-info/METADATA"] = ""
    environment(tmp_path / "env", files | layouts.torch("2.7.1+cu128", cuda="12.8"))
    flags = {"CXXFLAGS": "-O2 -D_GLIBCXX_USE_CXX11_ABI=0"}
    report = doctor(gpuwheel, "--python", tmp_path / "env", env=flags, status=1)
    assert finding_ids(report) == ["python-dev-files-missing", "cxx11-abi-mismatch"]
    assert {"cxx11-abi-mismatch", "libstdcxx-too-old"} <= set(finding_ids(report, "warning"))


def test_faults_of_the_project_and_the_shell(gpuwheel, tmp_path):
    files = {
        "setup.py": "import torch\n",
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)",
        "third/gloo/CMakeLists.txt": "CMAKE_MINIMUM_REQUIRED(VERSION 2.8.12 FATAL_ERROR)",
        "bin/cmake": "#!/bin/sh\necho cmake version 4.1.0\n",
    }
    write(tmp_path, files)
    environment(tmp_path / "env", {})
    wheel = pack(tmp_path / "dist", {}, tag="cp312-cp312-win_amd64")
    wheel.rename(wheel.with_name("demo-1.0+cu128-cp312-cp312-win_amd64.whl"))
    shell = {"PATH": tmp_path / "bin", "CXX": "/usr/bin/g++", "VIRTUAL_ENV": tmp_path / "env"}
    report = doctor(gpuwheel, *CU128, env=shell)
    warnings = {"cmake-too-new-or-old", "wheel-version-mismatch", "wheel-wrong-platform"}
    assert warnings <= set(finding_ids(report, "warning"))
    assert {"torch-missing-in-build-env", "ninja-missing", "arch-list-empty"} <= set(
        finding_ids(report, "note")
    )


def test_build_stops_at_an_empty_submodule_before_it_installs_anything(gpuwheel, tmp_path):
    modules = '\ufeff[submodule "ops"]\r\n\tpath = csrc/ops\r\n'.encode()
    project = plain_project(tmp_path / "project", files={".gitmodules": modules})
    (project / "csrc/ops").mkdir(parents=True)
    assert finding_ids(doctor(gpuwheel, project, *CU128, status=1)) == ["submodule-missing"]
    nothing = {"GPUWHEEL_TORCH_INDEX": tmp_path / "no-index", "UV_OFFLINE": "1"}
    (cell,) = gpuwheel("build", project, *CU128, "--json", env=nothing, status=1).json["cells"]
    assert finding_ids(cell) == ["submodule-missing"]
    assert not (gpuwheel.home / "envs").exists()
    (project / "csrc/glm").mkdir()
    write(project, {".gitmodules": modules.replace(b"ops", b"glm")})
    assert "submodule-missing" in finding_ids(doctor(gpuwheel, project, *CU128), "warning")


def test_pytorchs_source_names_its_cuda_libraries_and_its_oldest_cuda(gpuwheel, tmp_path):
    write(tmp_path, layouts.pytorch_source())
    (fault, *_) = doctor(gpuwheel, status=1)["findings"]
    assert (fault["id"], "cufft.h" in fault["message"]) == ("cuda-component-missing", True)
    assert "--with cufft" in fault["hint"]
    write(tmp_path / "cuda-12.8", {"include/cufft.h": ""})
    assert doctor(gpuwheel)["ok"]
    write(tmp_path / "cuda-12.8", layouts.linux_cuda("11.8.89"))
    assert finding_ids(doctor(gpuwheel, status=1)) == ["cuda-torch-mismatch"]


def test_run_needs_a_command_and_one_toolchain(gpuwheel):
    assert "after `--`" in gpuwheel("run", *CU128, status=2).err
    assert "cu128 and cu126" in gpuwheel("run", *CU128, "--backend", "cu126", "--", "true", status=2).err
    script = 'echo "$MAX_JOBS $TORCH_CUDA_ARCH_LIST $0"; cat'
    options = (*CU128, "--jobs", "3", "--arch", "sm_86")
    assert (
        gpuwheel("run", *options, "--", "sh", "-c", script, "--json", stdin=b"in").out == "3 8.6 --json\nin"
    )


def test_self_test_passes_with_a_real_nvcc_and_names_the_step_that_fails(gpuwheel, tmp_path):
    write(tmp_path, {"CMakeLists.txt": "", "gpuwheel.toml": "[library]\n"})
    real = {"GPUWHEEL_CUDA_ROOTS": cuda.toolkit()}
    report = gpuwheel("doctor", "--self-test", "--backend", "cu130", "--arch", "9.0a", env=real).out
    assert "the library holds sm_90a" in report
    assert str(Path.home()) not in report
    failed = doctor(gpuwheel, "--self-test", "--backend", "cu128", status=1)
    assert [step["step"] for step in failed["self_test"] if not step["ok"]] == ["compile the kernel"]


def test_debians_hipcc_is_found_and_knows_its_targets(gpuwheel):
    install.debian("hipcc", "libamdhip64-dev")
    toolkits = gpuwheel("toolkit", "list", "--json").json["toolkits"]
    (rocm,) = (toolkit for toolkit in toolkits if toolkit["path"] == "/usr")
    assert "hip" in rocm["packages"]
    options = ("--backend", rocm["backend"], "--self-test", "--arch")
    write(gpuwheel.folder, {"CMakeLists.txt": "", "gpuwheel.toml": "[library]\n"})
    assert doctor(gpuwheel, *options, "gfx90a")["self_test"][-1]["output"] == "the library holds gfx90a"
    assert "rocm-arch-unsupported" in finding_ids(doctor(gpuwheel, *options, "gfx1153", status=1))


def test_a_missing_uv_is_named(gpuwheel):
    findings = gpuwheel("doctor", "--backend", "cpu", "--json", env={"GPUWHEEL_UV": "no-such-uv"}).json[
        "findings"
    ]
    assert "uv-missing" in [finding["id"] for finding in findings]
