"""The fixes of one command, with the real GCC and nvcc. Each case fails without its fix."""

import subprocess
from textwrap import dedent

import pytest
from support.cuda import toolkit
from support.projects import KERNEL, write

OFF = {"GPUWHEEL_SKIP_FIXES": "*"}
MAIN = '\nint main() { __builtin_printf("%lld", (long long)(VALUE)); }\n'

# The fix, the flags, the source, and the VALUE that it computes.
HOST_CASES = {
    "cstdint": ("standard-include", [], "#define VALUE (std::uint8_t(300) + UINT16_MAX)", "65579"),
    "cfloat": ("standard-include", [], "#define VALUE (FLT_MAX > 3e38f)", "1"),
    "limits": (
        "standard-include",
        [],
        "#include <cstddef>\n#define VALUE std::numeric_limits<short>::max()",
        "32767",
    ),
    "two rounds": (
        "standard-include",
        [],
        "#include <cstddef>\nint a[] = {3, 4};\n#define VALUE std::accumulate(a, a + 2, INT_MAX - 9)",
        "2147483645",
    ),
    "cl's flags": ("msvc-flags-translated", ["/O2", "/EHsc", "/wd4819", "/DVALUE=7", "/std:c++17"], "", "7"),
    "-Werror": ("warnings-not-fatal", ["-Wall", "-Werror"], "static int unused;\n#define VALUE 5", "5"),
    "old standard": (
        "cxx-standard-raised",
        ["-std=c++14"],
        "#if __cplusplus < 201703L\n#error You need C++17 to compile PyTorch\n#endif\n"
        "#define VALUE __cplusplus",
        "201703",
    ),
    "CHECK_LT": (
        "check-macros",
        [],
        "#define TORCH_CHECK_LT(a, b) ((a) < (b) ? 1 : 2)\n#define VALUE CHECK_LT(4, 3)",
        "2",
    ),
    "AT_CHECK": (
        "at-check",
        [],
        '#define TORCH_CHECK(condition, ...) ((condition) ? 1 : 2)\n#define VALUE AT_CHECK(false, "no")',
        "2",
    ),
}


def output_of(tmp_path):
    subprocess.run(["g++", "a.o", "-o", "a"], cwd=tmp_path, check=True)
    return subprocess.run([tmp_path / "a"], check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("case", HOST_CASES)
def test_a_host_file_compiles_only_with_its_fix_and_computes_the_right_value(gpuwheel, tmp_path, case):
    fix, flags, source, value = HOST_CASES[case]
    write(tmp_path, {"a.cpp": source + MAIN})
    gpuwheel.variables["GPUWHEEL_SOURCE_ROOT"] = tmp_path
    command = ("launch", "g++", *flags, "-c", "a.cpp", "-o", "a.o")
    gpuwheel(*command, env={"GPUWHEEL_SKIP_FIXES": fix}, status=1)
    done = gpuwheel(*command)
    assert f"[{fix}]" in done.err and "error" not in done.err.replace("as an error", "").replace(
        "-Werror", ""
    )
    assert output_of(tmp_path) == value
    assert (tmp_path / "a.cpp").read_text() == (source + MAIN).lstrip("\n")


@pytest.mark.parametrize(
    ("code", "fix", "has_avx2"),
    [
        ("", "any-processor", "0"),
        (
            "#include <immintrin.h>\n__m256i twice(__m256i* x) { return _mm256_add_epi32(*x, *x); }",
            "processor-with-avx2",
            "1",
        ),
        ("#ifdef __AVX2__\n#include <immintrin.h>\n#endif\n__m256 zero;", "processor-with-avx2", "1"),
        ("#include <immintrin.h>\nint zeros(int x) { return _lzcnt_u32(x); }", "processor-with-avx2", "1"),
    ],
)
def test_code_for_this_processor_gets_only_the_instructions_that_it_needs(
    gpuwheel, tmp_path, code, fix, has_avx2
):
    value = "\n#ifdef __AVX2__\n#define VALUE 1\n#else\n#define VALUE 0\n#endif"
    write(tmp_path, {"a.cpp": code + value + MAIN})
    said = gpuwheel("launch", "g++", "-march=native", "-mtune=native", "-c", "a.cpp", "-o", "a.o").err
    assert f"[{fix}]" in said and output_of(tmp_path) == has_avx2


def test_a_later_compile_starts_with_the_fix_that_an_error_called_for(gpuwheel, tmp_path):
    write(tmp_path, {"a.cpp": "float most = FLT_MAX;\n"})
    for result in ("compiled", "reused"):
        assert "[standard-include]" in gpuwheel("launch", "g++", "-c", "a.cpp").err
        assert gpuwheel("cache", "why", "a.cpp", "--json").json["files"][0]["result"] == result


def test_a_clean_file_gets_no_fix_and_a_broken_file_keeps_its_error(gpuwheel, tmp_path):
    write(
        tmp_path,
        {"a.cpp": '// AT_CHECK, M_PI\nconst char* s = "";\n', "b.cpp": "int x = FLT_MAX + nothing;\n"},
    )
    assert gpuwheel("launch", "g++", "-O3", "-Werror", "-c", "a.cpp").err == ""
    failure = gpuwheel("launch", "g++", "-c", "b.cpp", status=1).err
    assert "nothing" in failure and "‘FLT_MAX’" not in failure


def test_a_question_about_a_flag_keeps_its_true_answer(gpuwheel, tmp_path):
    write(tmp_path, {"scratch/a.cpp": "static int unused;\n", "project/setup.py": ""})
    inside = {"GPUWHEEL_SOURCE_ROOT": tmp_path / "project"}
    gpuwheel("launch", "g++", "-Wall", "-Werror", "-c", "scratch/a.cpp", env=inside, status=1)


def test_a_link_loses_a_library_that_cuda_has_removed(gpuwheel, tmp_path):
    write(tmp_path, {"a.cpp": "int one() { return 1; }\n"})
    gpuwheel("launch", "g++", "-fPIC", "-c", "a.cpp")
    command = ("launch", "g++", "-shared", "a.o", "-lnvToolsExt", "-lTHC", "-o", "a.so")
    gpuwheel(*command, env=OFF, status=1)
    notes = gpuwheel(*command).err
    assert "[nvtx-3]" in notes and "[old-torch-libraries]" in notes and (tmp_path / "a.so").exists()


def test_a_cpp_file_gets_the_toolkits_headers(gpuwheel, tmp_path):
    write(tmp_path, {"a.cpp": "#include <cuda.h>\n#define VALUE (CUDA_VERSION / 1000)" + MAIN})
    cell = {"GPUWHEEL_FOR_CUDA": "13.0", "CUDA_HOME": toolkit()}
    # Some machines have the toolkit's headers in /usr/local/include, which this root hides.
    (tmp_path / "root/usr").mkdir(parents=True)
    (tmp_path / "root/usr/include").symlink_to("/usr/include")
    command = ("launch", "g++", "--sysroot=root", "-c", "a.cpp")
    gpuwheel(*command, env={**cell, **OFF}, status=1)
    assert "[cuda-include-folder]" in gpuwheel(*command, env=cell).err
    assert output_of(tmp_path) == "13"


def codes_after(gpuwheel, flags, wanted, source=KERNEL):
    write(gpuwheel.folder, {"k.cu": source})
    gpuwheel(
        "launch", toolkit() / "bin/nvcc", *flags.split(), "-c", "k.cu", env={"GPUWHEEL_FOR_ARCHS": wanted}
    )
    (binary,) = gpuwheel("inspect", "k.o", "--json").json["files"][0]["binaries"]
    return " ".join(
        sorted(code["arch"] + ("+PTX" if code["kind"] == "ptx" else "") for code in binary["device_code"])
    )


@pytest.mark.parametrize(
    ("flags", "wanted", "codes"),
    [
        ("-gencode arch=compute_35,code=sm_35", "8.6", "sm_86"),
        ("-arch=sm_86", "8.6 12.0+PTX", "sm_120 sm_120+PTX sm_86 sm_86+PTX"),
        ("-gencode=arch=compute_90a,code=sm_90a", "8.0 9.0", "sm_90a"),
        ("", "8.9", "sm_89"),
    ],
)
def test_the_cells_architectures_win(gpuwheel, flags, wanted, codes):
    assert codes_after(gpuwheel, flags, wanted) == codes


def test_a_file_that_is_written_for_newer_gpus_keeps_its_targets(gpuwheel):
    source = '__global__ void wait() { asm volatile("cp.async.wait_all;"); }'
    assert codes_after(gpuwheel, "-gencode=arch=compute_80,code=sm_80", "7.5 8.0", source) == "sm_80"
    source = "__global__ void size(int* x) { *x = __clusterSizeInBlocks(); }"
    assert codes_after(gpuwheel, "-gencode=arch=compute_90,code=sm_90", "8.0 9.0", source) == "sm_90"


@pytest.mark.parametrize(
    ("fix", "source"),
    [
        (
            "thrust-include",
            "#include <thrust/device_ptr.h>\nint* f(int* a) { return thrust::unique(a, a + 4); }",
        ),
        ("nvtx-3", '#include <nvToolsExt.h>\nvoid f() { nvtxMarkA("here"); }'),
        ("standard-include", "__global__ void k(float* x) { *x = FLT_MAX; }"),
    ],
)
def test_a_kernel_file_compiles_only_with_its_fix(gpuwheel, tmp_path, fix, source):
    write(tmp_path, {"k.cu": source})
    command = ("launch", toolkit() / "bin/nvcc", "-arch=sm_80", "-c", "k.cu")
    assert gpuwheel(*command, env=OFF, status=None).status != 0
    assert f"[{fix}]" in gpuwheel(*command).err


CUB_NAMES = """
    #include <cub/thread/thread_operators.cuh>
    struct Half { __host__ __device__ double operator()(int n) const { return n / 2.0; } };
    cub::CountingInputIterator<int> numbers(3);
    cub::TransformInputIterator<int, Half, decltype(numbers)> halves(numbers, Half());
    #define VALUE (100 * cub::Sum()(1, 2) + 10 * cub::Max()(4, 5) + halves[2] * 2)
"""
HALVES = """
    #include <cuda_fp16.h>
    __global__ void k(__half* x) { x[0] = x[1] * x[2]; }
    #define VALUE (4 * float(__float2half(1.5f) + __float2half(0.25f)))
"""


@pytest.mark.parametrize(
    ("fix", "source", "value"), [("cub-names", CUB_NAMES, "354"), ("half-operators", HALVES, "7")]
)
def test_a_fixed_cuda_file_computes_the_right_value(gpuwheel, tmp_path, fix, source, value):
    write(tmp_path, {"a.cu": dedent(source) + MAIN})
    nvcc = toolkit() / "bin/nvcc"
    torchs = ("-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__")
    command = ("launch", nvcc, "-arch=sm_80", *torchs, "-c", "a.cu")
    assert gpuwheel(*command, env=OFF, status=None).status != 0
    assert f"[{fix}]" in gpuwheel(*command).err
    subprocess.run([nvcc, "a.o", "-o", "a"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a"], check=True, capture_output=True, text=True).stdout == value


# What today's torch has, in small. The real headers would take half a minute for each case.
SMALL_TORCH = {
    "c10/core/ScalarType.h": "namespace at { constexpr int kInt = 3; }",
    "c10/cuda/CUDAGuard.h": "namespace at::cuda { struct CUDAGuard { int device; }; }",
    "ATen/cuda/CUDAContext.h": "namespace at::cuda { inline int getCurrentCUDAStream() { return 5; } }",
    "ATen/ATen.h": """
        #pragma once
        namespace at {
        using Tensor = int;
        struct IntArrayRef { int rows, columns; };
        struct DeprecatedTypeProperties { int options() const { return 100; } };
        inline Tensor zeros(IntArrayRef sizes, int options) { return options + sizes.rows * sizes.columns; }
        inline Tensor zeros(IntArrayRef, int, int) { return 0; }
        inline Tensor ones(IntArrayRef, int) { return 0; }
        inline Tensor empty(IntArrayRef, int) { return 0; }
        }
    """,
}


@pytest.mark.parametrize(
    ("fix", "source", "value"),
    [
        ("moved-torch-headers", "#include <ATen/ScalarType.h>\n#define VALUE at::kInt", "3"),
        ("torch-include", "#define VALUE at::cuda::getCurrentCUDAStream()", "5"),
        ("torch-include", "namespace at::cuda {}\n#define VALUE at::cuda::CUDAGuard{6}.device", "6"),
        ("type-before-sizes", "#define VALUE at::zeros(at::DeprecatedTypeProperties(), {2, 3})", "106"),
    ],
)
def test_a_file_for_an_old_torch_computes_the_right_value(gpuwheel, tmp_path, fix, source, value):
    write(tmp_path, {"a.cpp": f"#include <ATen/ATen.h>\n{source}{MAIN}"})
    command = ("launch", "g++", f"-I{write(tmp_path / 'torch', SMALL_TORCH)}", "-c", "a.cpp")
    gpuwheel(*command, env=OFF, status=1)
    assert f"[{fix}]" in gpuwheel(*command).err
    assert output_of(tmp_path) == value


@pytest.mark.parametrize(
    ("fix", "source", "edit"),
    [
        ("old-sparse-products", "void f() { cusparseScsrgemm(0); }", "cusparseSpGEMM"),
        ("old-warp-functions", "__global__ void k(int* x) { *x = __ballot(*x); }", "_sync(mask"),
        ("texture-references", "texture<float, 1> t;", "cudaCreateTextureObject"),
        (
            "removed-device-properties",
            "int f(cudaDeviceProp p) { return p.clockRate; }",
            "cudaDevAttrClockRate",
        ),
        ("thc-tensors", "void f() { THCudaTensor* t; }", "at::Tensor"),
    ],
)
def test_a_fault_without_a_safe_fix_is_explained_with_its_edit(gpuwheel, tmp_path, fix, source, edit):
    write(tmp_path, {"k.cu": source})
    failed = gpuwheel("launch", toolkit() / "bin/nvcc", "-arch=sm_80", "-c", "k.cu", status=None)
    assert failed.status != 0
    said = gpuwheel("explain", write(tmp_path, {"log": failed.out + failed.err}) / "log", "--json").out
    assert edit in said, fix


OWN_FIX = """
    [my-answer]
    summary = "ANSWER was defined"
    tools = "gcc"
    undeclared = "ANSWER"
    include = "#define ANSWER 42"
"""


def test_a_user_adds_a_fix(gpuwheel, tmp_path):
    write(tmp_path, {"a.cpp": "#define VALUE ANSWER" + MAIN})
    write(gpuwheel.home, {"data/fixes.toml": OWN_FIX})
    assert "ANSWER was defined" in gpuwheel("launch", "g++", "-c", "a.cpp").err
    assert output_of(tmp_path) == "42"
    log = write(tmp_path, {"log": "a.cpp:3:9: error: 'ANSWER' was not declared in this scope\n"}) / "log"
    assert "the fix `my-answer`" in gpuwheel("explain", log).out


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("undeclared", "undeclard", "did you mean `undeclared`?"),
        ('"ANSWER"', '"(ANSWER"', "no regular expression"),
        ('"gcc"', '"g++"', "`g++` is not gcc"),
        ('include = "#define ANSWER 42"', 'headers."../x.h" = ""', "../x.h"),
    ],
)
def test_a_faulty_fix_of_the_users_is_named_with_its_line(gpuwheel, old, new, said):
    write(gpuwheel.home, {"data/fixes.toml": OWN_FIX.replace(old, new)})
    refusal = gpuwheel("fixes", "--all", status=2).err
    assert "fixes.toml:1" in refusal and said in refusal
