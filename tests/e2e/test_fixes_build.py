"""Projects that build only with a fix, with the real torch and nvcc."""

import json
import subprocess

import pytest
from support.fixing import build, fixes_of
from support.projects import (
    CELL,
    KERNEL,
    commit_all,
    finding_ids,
    git,
    member,
    plain_project,
    torch_project,
    tree_state,
    write,
)

from tools.dev import install

OLD_TORCH = """
    #include <THC/THC.h>
    extern THCState* state;
    static THCState* started = at::globalContext().lazyInitCUDA();

    extern "C" double total(int count) {
      at::Tensor x = at::arange(THCCeilDiv(count, 3), at::kDouble);
      AT_CHECK(!x.type().is_cuda(), "x is on the GPU");
      double sum = 0;
      AT_DISPATCH_FLOATING_TYPES(x.type(), "total", ([&] {
        for (int i = 0; i < x.size(0); ++i) sum += x.data<scalar_t>()[i] * sizeof(scalar_t);
      }));
      return sum;
    }
    void unused() { THCudaCheck(cudaStreamSynchronize(THCState_getCurrentStream(state))); }
"""
CHECK_TOTAL = (
    "import ctypes, glob, torch, tiny; total = ctypes.CDLL(glob.glob(tiny.__path__[0] + '/_C*')[0]).total;"
    "total.restype = ctypes.c_double; assert total(13) == 80"
)


def test_code_for_an_old_torch_builds_is_reported_and_becomes_a_patch(builder, tmp_path):
    flags = {"cxx": ["-std=c++14", "-g0", "-O0"], "nvcc": ["-gencode", "arch=compute_35,code=sm_35"]}
    files = {"host.cpp": OLD_TORCH, "gpuwheel.toml": f'[build]\ntest = ["python", "-c", "{CHECK_TOTAL}"]'}
    project = torch_project(tmp_path / "p", files=files, options=f"extra_compile_args={flags}")
    before = tree_state(project)
    build(builder, project, "--no-fixes", status=1)

    cell = build(builder, project)

    of_host = ["at-check", "cxx-standard-raised", "dispatch-on-type", "thc-headers"]
    listed = [(fix["id"], fix["file"]) for fix in cell["fixes"]]
    assert listed == [
        ("archs-added", "kernel.cu"),
        ("archs-dropped", "kernel.cu"),
        *((id, "host.cpp") for id in of_host),
    ]
    assert json.loads(member(cell["artifact"], "gpuwheel.json"))["fixes"] == cell["fixes"]
    assert tree_state(project) == before
    again = builder("build", project, *CELL, "--arch", "8.0")
    assert (
        "up-to-date" in again.out and f"Fixes: archs-added, archs-dropped, {', '.join(of_host)}" in again.out
    )

    patch = builder("fixes", project, *CELL, "--arch", "8.0", "--diff").out
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=project, check=True)
    assert build(builder, project, "--no-fixes")["fixes"] == []


def test_an_overwritten_list_and_a_probe_of_the_gpu_lose_to_the_cell(builder, tmp_path):
    project = torch_project(tmp_path / "p")
    preamble = """import os, subprocess
os.environ["TORCH_CUDA_ARCH_LIST"] = "3.0;Kepler;12.0a"
asked = subprocess.check_output("nvidia-smi --query-gpu=compute_cap --format=csv,noheader", shell=True)
assert asked.split() == [b"8.6", b"12.0"] and "CUB_HOME" not in os.environ
assert os.getenv("TINY_FORCE_BUILD", "FALSE") == "TRUE"
"""
    (project / "setup.py").write_text(preamble + (project / "setup.py").read_text())
    build(builder, project, "--no-fixes", arch="8.6 12.0", status=1)
    cell = build(builder, project, arch="8.6 12.0", env={"CUB_HOME": "/old/cub"})
    assert cell["device_code"] == ["sm_86", "sm_120a"]
    assert fixes_of(cell) == [
        "arch-list-kept",
        "cub-home-ignored",
        "download-switched-off",
        "gpu-probe-answered",
    ]


def test_a_makefiles_nvcc_meets_the_launcher(builder, tmp_path):
    install.debian("make")
    setup = """
        import os, setuptools
        assert os.system("make") == 0
        setuptools.setup(name="tiny", version="1.0", packages=["tiny"], package_data={"tiny": ["*.so"]},
                         has_ext_modules=lambda: True)
    """
    makefile = "NVCC ?= nvcc\ntiny/k.so:\n\t$(NVCC) -arch=sm_35 -Xcompiler -fPIC -c k.cu\n"
    makefile += "\t$(CUDA_HOME)/bin/nvcc -arch=sm_35 -shared k.o -o $@\n"
    files = {"setup.py": setup, "k.cu": KERNEL, "tiny/__init__.py": ""}
    project = write(tmp_path / "p", {**files, "Makefile": makefile.encode()})
    build(builder, project, "--no-fixes", status=1)
    cell = build(builder, project)
    assert (cell["device_code"], cell["compiled"]) == (["sm_80"], 1)
    assert "nvcc-through-launcher" in fixes_of(cell)


def test_a_template_kernel_in_another_file_and_a_cpp_extension_with_cuda_link(builder, tmp_path):
    declaration = "template <class T> __global__ void fill(T* x);\n"
    setup = """
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CppExtension
        setup(name="tiny", version="1.0", cmdclass={"build_ext": BuildExtension},
              ext_modules=[CppExtension("tiny_c", ["host.cpp", "define.cu", "use.cu"])])
    """
    files = {
        "setup.py": setup,
        "host.cpp": "#include <cuda_runtime_api.h>\n"
        "namespace c10::cuda { signed char device_count() noexcept; }\n"
        'extern "C" int cuDeviceGetCount(int*);\n'
        'extern "C" int count(int* n) { return c10::cuda::device_count() + cuDeviceGetCount(n); }',
        "define.cu": "template <class T> __global__ void fill(T* x) { *x = 1; }\n"
        "template __global__ void fill<int>(int*);",
        "use.cu": declaration + 'extern "C" void run(int* x) { fill<int><<<1, 1>>>(x); }',
    }
    project = write(tmp_path / "p", files)
    needed = {"template-kernels-shared", "torch-cuda-linked", "driver-linked"}
    assert needed <= set(fixes_of(build(builder, project)))
    write(project, {"gpuwheel.toml": '[build]\nskip-fixes = ["template-kernels-shared"]'})
    build(builder, project, status=1)


def test_an_extension_in_a_subfolder_gets_its_submodule_at_the_recorded_commit(builder, tmp_path):
    library = write(tmp_path / "library", {"value.h": "#define VALUE 42\n"})
    commit_all(library)
    origin = write(tmp_path / "origin", {"README.md": "A paper's code\n"})
    host = '#include "library/value.h"\nstatic_assert(VALUE == 42);'
    torch_project(origin / "ops", files={"host.cpp": host})
    commit_all(origin)
    git(origin, "submodule", "add", "../library", "ops/library")
    commit_all(origin)
    commit_all(write(library, {"value.h": "#define VALUE 43\n"}))
    git(tmp_path, "clone", origin, "clone")

    build(builder, tmp_path / "clone/ops", "--no-fixes", status=1)
    write(tmp_path, {"off.toml": "[build]\nfixes = false"})
    refused = build(builder, tmp_path / "clone", "--config", tmp_path / "off.toml", status=1)
    assert "the subfolder `ops`" in str(refused["findings"])
    cell = build(builder, tmp_path / "clone")

    assert [(fix["id"], fix["file"]) for fix in cell["fixes"]] == [
        ("extension-in-subfolder", "ops"),
        ("submodules-fetched", "ops/library"),
    ]
    assert not list((tmp_path / "clone/ops/library").iterdir())


def test_setup_py_gets_what_it_forgot_to_ask_for_but_no_package_that_an_error_names(builder, tmp_path):
    project = plain_project(tmp_path / "p")
    script = (project / "setup.py").read_text()
    old = "import dotenv, numpy, setuptools.extern\nassert numpy.int is int\n"
    write(project, {"setup.py": old + script})
    cell = build(builder, project)
    assert fixes_of(cell) == ["build-requirement-added", "old-setuptools", "removed-python-names"]
    assert "python-dotenv" in str(cell["fixes"])
    write(project, {"setup.py": "import cowsay\n" + script})
    assert build(builder, project, status=1)["fixes"] == []


def test_where_the_meaning_is_in_doubt_the_error_names_the_line_and_the_edit(builder, tmp_path):
    kernel = "\n\n__global__ void sum(float* x) { *x += __shfl_down(*x, 1); }\n"
    cell = build(builder, torch_project(tmp_path / "p", files={"kernel.cu": kernel.encode()}), status=1)
    (error,) = [finding for finding in cell["findings"] if finding["severity"] == "error"]
    assert "kernel.cu(3)" in error["message"] and "__shfl_down_sync(mask" in error["hint"]
    assert cell["fixes"] == []


def test_a_bundled_cub_and_an_atomic_add_of_the_projects_own_give_way(builder, tmp_path):
    files = {
        "third_party/cub/debug.cuh": """
            namespace cub { constexpr int Debug(cudaError_t, const char*, int) { return 77; } }
        """,
        "kernel.cu": f"""
            #include <cub/util_debug.cuh>
            #include "third_party/cub/debug.cuh"
            static_assert(cub::Debug(cudaSuccess, "", 0) == 77);
            __device__ double atomicAdd(double* address, double value) {{ return *address += value; }}
            __global__ void sum(double* x) {{ atomicAdd(x, 2.0); }}
            {KERNEL}
        """,
    }
    cell = build(builder, torch_project(tmp_path / "p", files=files))
    assert fixes_of(cell) == ["bundled-cub-renamed", "own-atomic-add"]


def test_an_unknown_fix_in_the_configuration_is_refused(gpuwheel, tmp_path):
    plain_project(tmp_path, 'skip-fixes = ["at-chek"]')
    refusal = gpuwheel("plan", *CELL, status=2).err
    assert "gpuwheel.toml:3" in refusal and "did you mean `at-check`?" in refusal


LONGS = b"""// A long story\r
#include <cstdio>\r
struct Tensor { template <class T> T* data_ptr() { static T values[] = {T(1L << 40), 2}; return values; } };\r
long double scale = 1.5L;\r
unsigned long total(const long* values, long long count) { return values[0] + values[count - 1]; }\r
int main() { printf("a long %llu", (unsigned long long)total(Tensor().data_ptr<long>(), 2)); }\r
"""


def test_the_patch_for_windows_widens_long_and_keeps_the_values(gpuwheel, tmp_path):
    project = plain_project(tmp_path / "p", files={"a.cpp": LONGS})
    options = ("--python", "3.12", "--torch", "2.11", "--backend", "cu130", "--json")
    assert gpuwheel("fixes", project, "--os", "linux", *options).json["fixes"] == []
    answer = gpuwheel("fixes", project, "--os", "windows", "--diff", *options).json
    assert [(fix["id"], fix["file"]) for fix in answer["fixes"]] == [("long-is-64-bits", "a.cpp")]
    subprocess.run(["git", "apply"], input=answer["diff"].encode(), cwd=project, check=True)
    assert (project / "a.cpp").read_bytes() == LONGS.replace(b"1L <<", b"INT64_C(1) <<").replace(
        b"unsigned long total(const long*", b"uint64_t total(const int64_t*"
    ).replace(b"<long>", b"<int64_t>")
    subprocess.run(["g++", "-include", "cstdint", "a.cpp", "-o", "a"], cwd=project, check=True)
    assert subprocess.check_output([project / "a"]) == b"a long %d" % (2**40 + 2)


@pytest.mark.parametrize(
    ("code", "is_fixed"),
    [
        ("auto p = (long*)t.data_ptr<int64_t>();", True),
        ("auto p = reinterpret_cast<unsigned long const*>(t.data<int64_t>());", True),
        ("typedef long idx;\nauto p = (idx*)t.data_ptr();", True),
        ("#ifndef _WIN32\nauto p = t.data_ptr<long>();\n#endif\nlong counter;", False),
        ("auto p = (long long*)t.data_ptr();\nlong counter;", False),
    ],
)
def test_each_way_to_read_a_tensor_as_long_is_noticed(gpuwheel, tmp_path, code, is_fixed):
    plain_project(tmp_path, files={"a.cpp": code})
    options = ("--os", "windows", "--python", "3.12", "--torch", "2.11", "--backend", "cu130", "--json")
    assert fixes_of(gpuwheel("fixes", *options).json) == ["long-is-64-bits"] * is_fixed


@pytest.mark.parametrize(("torch", "is_cxx20"), [("2.11", False), ("2.12", True)])
def test_a_lerp_of_the_projects_own_is_renamed_where_torch_asks_for_cxx20(
    gpuwheel, tmp_path, torch, is_cxx20
):
    plain_project(tmp_path, files={"a.cpp": "inline float lerp(float a, float b, float t) { return a; }"})
    options = ("--python", "3.12", "--torch", torch, "--backend", "cu130", "--json")
    assert fixes_of(gpuwheel("fixes", *options).json) == ["lerp-renamed"] * is_cxx20


def test_doctor_names_the_fixes_that_the_files_call_for(builder, tmp_path):
    torch_project(tmp_path, files={"host.cpp": 'void f() { AT_CHECK(true, ""); }'})
    assert "at-check" in finding_ids(builder("doctor", *CELL, "--json", status=None).json, "note")


def test_a_patch_for_a_subfolder_applies_at_the_top_and_keeps_setup_py_valid(gpuwheel, tmp_path):
    options = 'extra_compile_args=["-O2", "-gencode", "arch=compute_35,code=sm_35", "-arch=sm_50"]'
    torch_project(tmp_path / "repo/ops", 'dict(a="-arch=sm_35", b=1)', {"host.cpp": "AT_CHECK(1);"}, options)
    commit_all(tmp_path / "repo")
    patch = gpuwheel("fixes", "repo", *CELL, "--arch", "8.0", "--diff").out
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path / "repo", check=True)
    script = (tmp_path / "repo/ops/setup.py").read_text()
    assert 'extra_compile_args=["-O2", ]' in script and 'dict(a="-arch=sm_35", b=1)' in script
    assert (tmp_path / "repo/ops/host.cpp").read_text() == "TORCH_CHECK(1);"


def test_the_patch_takes_a_host_flag_away_with_the_option_that_hands_it_on(gpuwheel, tmp_path):
    flags = '["-Xcompiler", "-march=native", "--use_fast_math", "-mtune=native"]'
    torch_project(tmp_path / "p", "", {}, f"extra_compile_args={flags}")
    patch = gpuwheel("fixes", "p", *CELL, "--arch", "8.0", "--diff").out
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path / "p", check=True)
    assert 'extra_compile_args=["--use_fast_math", ]' in (tmp_path / "p/setup.py").read_text()


def test_a_package_is_not_passed_over_for_an_extension_that_it_bundles(gpuwheel, tmp_path):
    write(tmp_path, {"setup.py": "setup(name='mine', version='2')"})
    torch_project(tmp_path / "third_party/other")
    assert gpuwheel("plan", *CELL, "--json").json["cells"][0]["project"] == "mine"


def test_cmake_is_told_of_torch_only_where_the_build_runs_cmake(gpuwheel, tmp_path):
    plain_project(tmp_path, files={"CMakeLists.txt": "find_package(Torch REQUIRED)"})
    assert gpuwheel("fixes", *CELL, "--json").json["fixes"] == []
    write(tmp_path, {"setup.py": "subprocess.run(['cmake', '.'])"})
    assert "cmake-finds-torch" in fixes_of(gpuwheel("fixes", *CELL, "--json").json)


def test_a_cast_to_long_that_no_rewrite_can_mend_stops_the_build(builder, tmp_path):
    code = 'void f() {\n  long* p = (long*)t.data_ptr();\n  scanf("%ld", p);\n}'
    # The entry is for Windows, and the user's file lends it to this system.
    entry = {"fixes.toml": '[long-in-doubt]\nsystems = "linux"'}
    builder.variables["GPUWHEEL_DATA_DIR"] = write(tmp_path / "data", entry)
    cell = build(builder, plain_project(tmp_path / "p", files={"a.cpp": code}), status=1)
    assert finding_ids(cell) == ["long-in-doubt"] and "a.cpp:2" in str(cell["findings"])
