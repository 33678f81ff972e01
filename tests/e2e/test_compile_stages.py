"""nvcc's stages and their cache, with CUDA 12 and 13."""

import random
import re
import subprocess

import pytest
from support import cuda
from support.launching import launch
from support.projects import write

LIBRARY = """
    #include <Python.h>
    namespace at {{
    constexpr int sizes[] = {{ {sizes} }};
    inline int unused() {{ return {unused}; }}
    __host__ __device__ inline int factor() {{ return {factor}; }}
    inline int host_only() {{ return {host}; }}
    }}
"""
SOURCE = """
    #include <torch/extension.h>
    namespace {{
    __device__ int counter;
    template <class T> __global__ void add(T* x) {{ *x += at::factor() + counter; }}
    }}
    __global__ void scale(int* x) {{
    #if __CUDA_ARCH__ >= 900
      *x += {hopper};
    #endif
      *x *= {scale};
    }}
    void launch_add(void* x) {{ add<<<at::sizes[0], at::host_only()>>>(static_cast<{type}*>(x)); }}
    void launch_scale(int* x) {{ scale<<<1, {threads}>>>(x); }}
"""
VALUES = {
    "python": 1,
    "unused": 1,
    "factor": 2,
    "host": 3,
    "hopper": 4,
    "scale": 5,
    "type": "float",
    "threads": 6,
}


@pytest.fixture(params=["12", "13"])
def nvcc(request):
    return cuda.nvcc_of(request.param)


def command_for(nvcc, folder, archs, table=1, **changes):
    """A large `table` makes the host code large enough for the launcher to list the kernels first."""
    values = {**VALUES, "sizes": "1," * table, **changes}
    # Another torch lies in another environment.
    torch = folder / f"env-{values['unused']}/site-packages/torch/include"
    write(torch, {"torch/extension.h": LIBRARY.format(**values)})
    python = folder / f"python3.{values['python']}"
    write(
        python,
        {
            "Python.h": '#include "patchlevel.h"',
            "patchlevel.h": f"enum {{ minor_version = {values['python']} }};",
        },
    )
    write(folder, {"p/k.cu": SOURCE.format(**values)})
    targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]
    return [nvcc, *targets, f"-I{torch}", f"-I{python}", "-c", "p/k.cu"]


def machine_code(path):
    """Each kernel's instructions, by architecture and by its name without the module id."""
    fatbin = path.with_suffix(".fatbin")
    subprocess.run(["objcopy", "-O", "binary", "-j", ".nv_fatbin", path, fatbin], check=True)
    code = {}
    for number, cubin in enumerate(fatbin.read_bytes().split(b"\x7fELF")[1:]):
        file = path.with_suffix(".cubin")
        file.write_bytes(b"\x7fELF" + cubin)
        sections = subprocess.run(
            ["readelf", "-SW", file], capture_output=True, text=True, check=False
        ).stdout
        for name, offset, size in re.findall(r"\.text\.(\S+) +PROGBITS +\w+ (\w+) (\w+)", sections):
            start = int(offset, 16)
            code[number, re.search(r"(add|scale).*", name)[0]] = file.read_bytes()[
                start : start + int(size, 16)
            ]
    assert code
    return code


def test_each_change_runs_only_the_stages_that_it_reaches(gpuwheel, tmp_path, nvcc):
    def stages(archs, **changes):
        event = launch(gpuwheel, *command_for(nvcc, tmp_path, archs, **changes))
        assert (event["slim"], event["why_whole"]) == (True, "")
        return sorted(stage for stage in event["stages_run"] if stage not in ("cudafe++", "host compiler"))

    assert stages([80]) == ["cicc compute_80", "ptxas sm_80"]
    assert stages([80, 90]) == ["cicc compute_90", "ptxas sm_90"]
    assert stages([80, 90], threads=32) == []
    assert stages([80, 90], host=64, unused=2) == []
    assert stages([80, 90], hopper=9) == ["cicc compute_90", "ptxas sm_90"]
    assert len(stages([80, 90], type="double")) == 4
    assert launch(gpuwheel, *command_for(nvcc, tmp_path, [80, 90], unused=3))["result"] == "reused"


def test_random_changes_give_the_device_code_of_a_plain_nvcc(gpuwheel, tmp_path):
    dice = random.Random(18)
    changes, archs = {}, [80]
    for _ in range(10):
        name = dice.choice([*VALUES, "archs", "archs", "python"])
        if name == "archs":
            archs = sorted(dice.sample([80, 86, 90], dice.randint(1, 2)))
        else:
            changes[name] = dice.choice(["float", "int"]) if name == "type" else dice.randint(1, 3)
        command = command_for(cuda.toolkit() / "bin/nvcc", tmp_path, archs, table=60_000, **changes)
        assert launch(gpuwheel, *command, "-o", "staged.o")["why_whole"] == ""
        subprocess.run([*command, "-o", "plain.o"], cwd=tmp_path, check=True)
        assert machine_code(tmp_path / "staged.o") == machine_code(tmp_path / "plain.o"), (changes, archs)


def test_equal_names_in_the_unnamed_namespaces_of_two_files_stay_apart(gpuwheel, tmp_path, nvcc):
    source = """
        namespace {{ __global__ void k() {{}} int value() {{ return {0}; }} }}
        int f{0}() {{ k<<<1, 1>>>(); return value(); }}
    """
    files = {"a/k.cu": source.format(1), "b/k.cu": source.format(2)}
    write(tmp_path, {**files, "main.cpp": "int f1(), f2();\nint main() { return 10 * f1() + f2(); }"})
    for folder in "ab":
        assert launch(gpuwheel, nvcc, "-c", f"{folder}/k.cu", "-o", f"{folder}/k.o")["slim"]
    subprocess.run([nvcc, "main.cpp", "a/k.o", "b/k.o", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.run(["./main"], cwd=tmp_path, check=False).returncode == 12


def test_an_object_is_the_same_with_and_without_the_cache(gpuwheel, tmp_path):
    command = command_for(cuda.toolkit() / "bin/nvcc", tmp_path, [80])
    objects = set()
    for env in ({"GPUWHEEL_NO_CACHE": "1"}, {}, {}):
        gpuwheel("launch", *command, env=env)
        objects.add((tmp_path / "k.o").read_bytes())
    assert len(objects) == 1


def test_a_further_architecture_keeps_the_others_unless_a_kernel_is_named_after_the_list(gpuwheel, tmp_path):
    nvcc = cuda.toolkit() / "bin/nvcc"
    start = "#include <thrust/pair.h>\n#include <thrust/functional.h>\n"
    for kernel, is_reused in (
        ("__global__ void k(int* x) { *x = thrust::minimum<int>()(*x, thrust::square<int>()(2)); }", True),
        ("__global__ void k(thrust::square<int> f, int* x) { *x = f(*x); }", False),
    ):
        write(tmp_path, {"k.cu": start + kernel})
        launch(gpuwheel, nvcc, "-arch=sm_80", "-c", "k.cu")
        event = launch(gpuwheel, nvcc, "-arch=sm_80", "-gencode=arch=compute_90,code=sm_90", "-c", "k.cu")
        assert event["why_whole"] == "" and ("cicc compute_80" in event["stages_reused"]) == is_reused


@pytest.mark.parametrize("option", ["-rdc=true", "-lineinfo", "-G", "--extended-lambda"])
def test_options_that_change_the_stages_are_followed(gpuwheel, tmp_path, option):
    command = command_for(cuda.toolkit() / "bin/nvcc", tmp_path, [80])
    event = launch(gpuwheel, *command, option, env={"GPUWHEEL_CACHE_AUDIT": "1"})
    assert (event["slim"], event["why_whole"]) == (True, "")
    subprocess.run(
        [command[0], "-arch=sm_80", "-shared", "-dlink", "k.o", "-o", "linked.o"], cwd=tmp_path, check=True
    )


def test_a_kernel_that_is_launched_without_a_name_is_not_lost(gpuwheel, tmp_path, nvcc):
    source = """
        template <class T> __global__ void k(T* x) { *x = 1; }
        struct Op {
          template <class T> void operator()(T* x) { k<T><<<1, 1>>>(x); }
          void run(float* x) { (*this)(x); }
        };
        void f(float* x) { Op().run(x); }
    """
    write(tmp_path, {"k.cu": source})
    assert launch(gpuwheel, nvcc, "-arch=sm_80", "-c", "k.cu")["slim"]
    subprocess.run(
        ["objcopy", "-O", "binary", "-j", ".nv_fatbin", "k.o", "k.fatbin"], cwd=tmp_path, check=True
    )
    assert b".text._Z1kIfEvPT_" in (tmp_path / "k.fatbin").read_bytes()


def test_a_librarys_device_variable_that_only_the_device_names_is_registered(gpuwheel, tmp_path):
    header = "static __device__ int table[2] = {1, 2};"
    body = "__global__ void k(int* x) {\n#ifdef __CUDA_ARCH__\n*x = table[*x]++;\n#endif\n}"
    write(tmp_path, {"t/torch/extension.h": header, "p/k.cu": f"#include <torch/extension.h>\n{body}"})
    assert launch(gpuwheel, cuda.toolkit() / "bin/nvcc", "-It", "-c", "p/k.cu")["why_whole"] == ""


def test_an_algorithm_of_thrust_is_cut_under_cxx20(gpuwheel, tmp_path):
    source = """
        #include <thrust/execution_policy.h>
        #include <thrust/fill.h>
        void clear(int* x) { thrust::fill(thrust::device, x, x + 3, 0); }
    """
    write(tmp_path, {"k.cu": source})
    assert launch(gpuwheel, cuda.toolkit() / "bin/nvcc", "-std=c++20", "-c", "k.cu")["why_whole"] == ""


def test_line_information_follows_a_moved_line(gpuwheel, tmp_path):
    command = [cuda.toolkit() / "bin/nvcc", "-lineinfo", "-c", "k.cu"]
    for blank_lines in ("//\n", "//\n\n\n"):
        write(tmp_path, {"k.cu": blank_lines + "__global__ void k(int* x) { *x = 1; }"})
        assert launch(gpuwheel, *command)["stages_reused"] == []


def test_an_nvcc_whose_steps_are_not_understood_is_run_whole(gpuwheel, tmp_path):
    write(tmp_path, {"k.cu": "__global__ void k() {}"})
    event = launch(gpuwheel, cuda.toolkit() / "bin/nvcc", "-DSTARS=1*2", "-c", "k.cu")
    assert (event["result"], event["slim"]) == ("compiled", False) and "a shell would expand" in event[
        "why_whole"
    ]
