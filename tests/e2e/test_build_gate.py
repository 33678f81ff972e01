"""Real torch and real nvcc, from gpuwheel's own installs."""

import json
import subprocess
import zipfile
from pathlib import Path

import pytest
from support.projects import CELL, KERNEL, finding_ids, member, torch_project, tree_state, write

from tools.dev.build import use_build_tools


def build(builder, project, *options, status=0, arch="8.0"):
    return builder("build", project, *CELL, "--arch", arch, "--json", *options, status=status).json["cells"][
        0
    ]


def test_a_project_that_asks_for_a_gpu_gets_its_kernels(builder, tmp_path):
    asks = "torch.cuda.is_available() and torch.cuda.get_device_capability() == (8, 0)"
    asks += (
        " and [torch.cuda.get_device_properties(i).major for i in range(torch.cuda.device_count())] == [8, 9]"
    )
    test = "import ctypes, glob, tiny, torch"
    test += "; assert ctypes.CDLL(glob.glob(tiny.__path__[0] + '/_C*')[0]).answer() == 42"
    test += "; assert not torch.cuda.is_available()"
    config = f'[build]\npin-torch = "minor"\ntest = ["python", "-c", "{test}"]\n'
    project = torch_project(tmp_path / "мой проект 项目", asks, {"gpuwheel.toml": config})
    before = tree_state(project)

    cell = build(builder, project, arch="8.0,9.0+PTX")

    wheel = Path(cell["artifact"])
    assert wheel == tmp_path / "dist/tiny-1.0+cu130torch2.11-cp311-cp311-linux_x86_64.whl"
    assert (cell["status"], cell["compiled"]) == ("built", 2)
    assert "gpu-emulated" in finding_ids(cell, "note")
    (binary,) = builder("inspect", wheel, "--json").json["files"][0]["binaries"]
    held = {(code["kind"], code["arch"]) for code in binary["device_code"]}
    assert held == {("sass", "sm_80"), ("sass", "sm_90"), ("ptx", "sm_90")}
    assert "Requires-Dist: torch==2.11.*" in member(wheel, "METADATA")
    assert json.loads(member(wheel, "gpuwheel.json"))["torch"] == "2.11.0+cu130"
    assert f"{builder.home}/" in next(
        line for line in Path(cell["log"]).read_text().splitlines() if "/nvcc " in line
    )
    assert tree_state(project) == before

    python = builder.home / "envs/cp311-2.11.0-cu130/bin/python"
    uv = use_build_tools() / "uv"
    common = ["install", "--no-index", "--no-deps", "--find-links", wheel.parent, "tiny", "--target"]
    subprocess.run([uv, "pip", *common, tmp_path / "uv", "--python", python], check=True)
    subprocess.run([uv, "tool", "run", "--python", python, "pip", *common, tmp_path / "pip"], check=True)
    for installer in ("uv", "pip"):
        assert (tmp_path / installer / "tiny-1.0+cu130torch2.11.dist-info").is_dir()


def test_a_project_that_drops_its_kernels_is_refused(builder, tmp_path):
    config = {"gpuwheel.toml": "[build]\nemulate-gpu = false\n"}
    cell = build(builder, torch_project(tmp_path / "p", "torch.cuda.is_available()", config), status=1)
    assert (cell["status"], cell["artifact"], finding_ids(cell)) == ("failed", None, ["no-device-code"])
    (refused,) = [note["message"] for note in cell["findings"] if note["id"] == "artifact-refused"]
    assert Path(refused.removeprefix("the refused file is ")).is_file()
    assert not list(tmp_path.glob("dist/*"))


def test_a_refusal_names_the_switches_that_the_script_reads(builder, tmp_path):
    setup = """
        import os, setuptools
        if os.environ.get("MY_LEGACY_CUDA") == "1" and os.getenv("FORCE_CUDA") and "WITH_GPU" in os.environ:
            print(os.environ["CUDA_HOME"], os.environ["CC"])
        setuptools.setup(name="plain", version="1.0", packages=["plain"])
    """
    project = write(tmp_path / "p", {"setup.py": setup, "plain/__init__.py": ""})
    (refusal,) = [f for f in build(builder, project, status=1)["findings"] if f["id"] == "no-device-code"]
    assert "setup.py reads MY_LEGACY_CUDA and WITH_GPU:" in refusal["hint"]


def test_a_missing_architecture_is_refused_and_unwanted_ones_can_be_trimmed(builder, tmp_path):
    flags = ["-gencode", "arch=compute_75,code=sm_75", "-gencode=arch=compute_80,code=sm_80"]
    project = torch_project(tmp_path / "p", options=f"extra_compile_args={ {'cxx': [], 'nvcc': flags} }")
    write(project, {"gpuwheel.toml": '[build]\nskip-fixes = ["archs-added"]\ntrim-archs = false'})
    cell = build(builder, project, "--trim-archs", arch="8.6;9.0", status=1)
    assert (finding_ids(cell), cell["device_code"]) == (["arch-missing"], ["sm_80"])
    assert not list(tmp_path.glob("dist/*"))


def test_a_kernel_that_does_nothing_on_one_gpu_is_refused_and_cxxflags_reach_the_compiler(builder, tmp_path):
    files = {
        "kernel.cu": KERNEL.replace(
            "x[threadIdx.x] *= 2;", "\n#if __CUDA_ARCH__ >= 800\nx[0] = 2;\n#endif\n"
        ),
        "host.cpp": 'static_assert(sizeof WORDS == sizeof "two words");',
    }
    project = torch_project(tmp_path / "p", files=files)
    flags = ("--env", "CXXFLAGS=-g0 '-DWORDS=\"two words\"'")
    assert finding_ids(build(builder, project, *flags, arch="7.5 8.0", status=1)) == ["kernel-missing"]
    write(project, {"gpuwheel.toml": "[build]\nallow-missing-kernels = true"})
    with zipfile.ZipFile(build(builder, project, *flags, arch="7.5 8.0")["artifact"]) as wheel:
        assert not any(b".debug_info" in wheel.read(name) for name in wheel.namelist())


def test_a_standard_that_torch_refuses_is_left_out(builder, tmp_path):
    # The guard of ATen.h, which is slow to include.
    guard = "#if __cplusplus < 201703L\n#error C++17 or later compatible compiler is required\n#endif\n"
    flags = {"cxx": ["-std=c++14", "-O2"], "nvcc": ["--std", "c++14", "-O2"]}
    files = {"host.cpp": guard, "kernel.cu": guard + KERNEL}
    cell = build(builder, torch_project(tmp_path / "p", files=files, options=f"extra_compile_args={flags}"))
    assert (cell["status"], cell["compiled"]) == ("built", 2)
    assert "cxx-standard-raised" in finding_ids(cell, "note")


def test_a_binary_that_does_not_load_is_refused(builder, tmp_path):
    host = {"host.cpp": 'namespace at { int gone(); }\nextern "C" int answer() { return at::gone(); }'}
    cell = build(builder, torch_project(tmp_path / "p", files=host), status=1)
    assert finding_ids(cell) == ["torch-abi-mismatch"]
    assert not list(tmp_path.glob("dist/*"))


def test_a_cmake_project_that_needs_the_driver_is_tested_with_the_stub(builder, tmp_path):
    files = {
        "pyproject.toml": """
            [build-system]
            requires = ["scikit-build-core"]
            build-backend = "scikit_build_core.build"
            [project]
            name = "tiny"
            version = "1.0"
            [tool.gpuwheel.build]
            test = ["python", "-c", "import ctypes, tiny; ctypes.CDLL(tiny.__path__[0] + '/libkernels.so')"]
        """,
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.24)
            project(tiny LANGUAGES CXX CUDA)
            add_library(driver SHARED driver.cpp)
            set_target_properties(driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
            add_library(kernels SHARED kernel.cu)
            target_link_libraries(kernels PRIVATE driver)
            install(TARGETS kernels DESTINATION tiny)
        """,
        "driver.cpp": 'extern "C" int cuInit(unsigned) { return 0; }',
        "kernel.cu": KERNEL + 'extern "C" int cuInit(unsigned);\nint start() { return cuInit(0); }',
    }
    cell = build(builder, write(tmp_path / "p", files), arch="8.6")
    assert (cell["status"], cell["device_code"]) == ("built", ["sm_86"])
    assert "driver-stub" in finding_ids(cell, "note")


def test_repair_bundles_the_projects_libraries_and_not_torchs(builder, tmp_path):
    write(tmp_path, {"helper/helper.c": "int helper(void) { return 42; }"})
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "helper.c", "-o", "libhelper.so"], cwd=tmp_path / "helper", check=True
    )
    files = {
        "host.cpp": 'extern "C" int helper();\nextern "C" int answer() { return helper(); }',
        "gpuwheel.toml": "[build]\nrepair = true\n"
        'label = "cu{cuda_major}torch{torch_minor}cxx11abi{cxx11abi}"',
    }
    folder = [str(tmp_path / "helper")]
    links = f"libraries=['helper'], library_dirs={folder}, runtime_library_dirs={folder}"
    links += ", extra_link_args=['-Wl,--no-as-needed,-l:libcudart.so.13,-lc10']"
    wheel = Path(build(builder, torch_project(tmp_path / "p", files=files, options=links))["artifact"])
    assert wheel.name.startswith("tiny-1.0+cu13torch2.11cxx11abiTRUE-cp311-cp311-manylinux")
    bundled = [row for row in member(wheel, "RECORD").splitlines() if row.startswith("tiny.libs/")]
    assert [row.split("-")[0] for row in bundled] == ["tiny.libs/libhelper"]


def test_a_module_under_another_name_is_refused(builder, tmp_path):
    files = {
        "setup.py": "from setuptools import *\n"
        "setup(name='tiny', version='1', ext_modules=[Extension('tiny', ['t.c'])])",
        "t.c": "void* PyInit_other(void) { return 0; }",
        "gpuwheel.toml": "[build]\nrequire-device-code = false",
    }
    assert finding_ids(build(builder, write(tmp_path / "p", files), status=1)) == ["module-name-mismatch"]


@pytest.mark.parametrize(
    ("more", "test", "errors"),
    [
        ("", "", []),
        ("", 'test = ["python", "-c", "import tiny"]', ["test-failed"]),
        ("int _ZN2at4goneEv(void); int f(void) { return _ZN2at4goneEv(); }", "", ["torch-abi-mismatch"]),
    ],
)
def test_a_binary_that_needs_the_driver_is_checked_without_loading(builder, tmp_path, more, test, errors):
    write(tmp_path, {"nvml.c": "int nvmlInit(void) { return 0; }"})
    soname = "-Wl,-soname,libnvidia-ml.so.1"
    subprocess.run(["gcc", "-shared", "nvml.c", soname, "-o", "libnvml.so"], cwd=tmp_path, check=True)
    setup = f"""
        from setuptools import Extension, setup
        module = Extension("tiny", ["tiny.c"], libraries=["nvml"], library_dirs=["{tmp_path}"])
        setup(name="tiny", version="1.0", ext_modules=[module])
    """
    files = {
        "setup.py": setup,
        "tiny.c": "int nvmlInit(void);\nint start(void) { return nvmlInit(); }" + more,
        "gpuwheel.toml": f"[build]\nrequire-device-code = false\n{test}",
    }
    cell = build(builder, write(tmp_path / "p", files), status=int(bool(errors)))
    assert finding_ids(cell) == errors
    assert "load-not-run" in finding_ids(cell, "warning")


def test_a_pybind11_module_passes(builder, tmp_path):
    binding = '#include <pybind11/pybind11.h>\nPYBIND11_MODULE(_C, m) { m.def("answer", [] { return 42; }); }'
    config = '[build]\ntest = ["python", "-c", "import torch, tiny._C; assert tiny._C.answer() == 42"]'
    options = 'extra_compile_args={"cxx": ["-O0", "-g0"], "nvcc": []}'
    project = torch_project(
        tmp_path / "p", files={"host.cpp": binding, "gpuwheel.toml": config}, options=options
    )
    assert build(builder, project)["status"] == "built"
