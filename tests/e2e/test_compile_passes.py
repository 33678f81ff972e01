"""The work that nvcc's stages share among architectures, Pythons and torch versions."""

import re
from functools import partial

import pytest
from support import cuda
from support.launching import launch
from support.projects import write

LIST = "the list of kernels"
# Host code reaches the table `threads`, which is large enough that listing the kernels pays.
TORCH = """
    #include <Python.h>
    namespace at {{
    constexpr int threads[] = {{ {threads} }};
    struct Half {{ short bits; }};
    struct TensorBase {{ int size = threads[0]; }};
    struct Tensor : TensorBase {{}};
    // In `at`, this hides a global `pick`, so only the next one fits a call there.
    int pick(const Tensor&);
    template <class T> __device__ int pick(T) {{ return 2; }}
    __device__ inline int factor() {{
    #ifdef __CUDA_ARCH__
      return {factor};
    #else
      return 0;
    #endif
    }}
    }}
"""
KERNELS = """
    #include <torch/extension.h>
    enum class Mode { plain, twice };
    template <class T> struct Pair { T first, second; };
    template <class T> __device__ T total;
    namespace { namespace device {
    template <class T, Mode mode> __global__ void fill(T* x, Pair<T>) {
    #if __CUDA_ARCH__ >= 900
      x += 1;
    #endif
      *x = T{static_cast<short>(at::factor() * (mode == Mode::twice ? 2 : 1))};
    }
    } }
    template <class T> void run(void* x) {
      device::fill<T, Mode::twice><<<1, at::threads[0]>>>(static_cast<T*>(x), {});
    }
    void dispatch(void* x, bool half) {
      half ? run<at::Half>(x) : [&] { run<int>(x); }();
      cudaMemcpyToSymbol(total<long>, x, 8);
    }
"""


@pytest.fixture
def build(gpuwheel, tmp_path):
    def build(
        archs, source=KERNELS, *options, python=11, threads=1, factor=3, table=60_000, audit=False, nvcc=None
    ):
        torch = f"env-{python}-{threads}/site-packages/torch/include"
        files = {
            f"{torch}/torch/extension.h": TORCH.format(threads=f"{threads}," * table, factor=factor),
            f"python3.{python}/Python.h": '#include "patchlevel.h"\n',
            f"python3.{python}/patchlevel.h": f"#define PY_MINOR_VERSION {python}\n"
            f"#define PYTHON_API_VERSION {python}\n",
            "p/k.cu": source,
        }
        write(tmp_path, files)
        command = [nvcc or cuda.toolkit() / "bin/nvcc", f"-I{torch}", f"-Ipython3.{python}", *options]
        command += [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]
        event = launch(gpuwheel, *command, "-c", "p/k.cu", env={"GPUWHEEL_CACHE_AUDIT": "1"} if audit else {})
        assert event["why_whole"] == ""
        return event

    return build


def device_stages(event):
    return sorted(stage for stage in event["stages_run"] if stage.startswith((LIST, "cicc", "a try")))


def reused_passes(event):
    return [stage for stage in event["stages_reused"] if stage.startswith("preprocessor")]


@pytest.fixture
def build_small(build):
    return partial(build, table=1)


@pytest.mark.parametrize("release", ["12", "13"])
def test_one_list_of_kernels_serves_all_architectures_and_the_kernels_serve_another_torch(build, release):
    nvcc = cuda.nvcc_of(release)
    first = build([80, 90], audit=True, nvcc=nvcc)
    assert device_stages(first) == ["cicc compute_80", "cicc compute_90", LIST]
    assert "the whole compile gave the same code" in first["reason"]
    assert device_stages(build([80, 90], threads=2, nvcc=nvcc)) == [LIST]
    edited = KERNELS.replace("x += 1", "x += 2")
    assert device_stages(build([80, 90], edited, threads=2, nvcc=nvcc)) == ["cicc compute_90"]


def test_a_toolkit_behind_a_link_counts_as_a_library(build, tmp_path):
    """GCC names system headers by their real paths when those are shorter. A project's code is never cut."""
    link = tmp_path / ("long" * 30)
    link.symlink_to(cuda.toolkit())
    source = """
        #include <thrust/complex.h>
        #include <torch/extension.h>
        template <class T> __global__ void idle_kernel(T*) {}
        void start_kernel(int* x) { idle_kernel<<<1, at::threads[0]>>>(x); }
    """
    assert LIST in build([80], source, nvcc=link / "bin/nvcc")["stages_run"]


def test_a_kernel_needs_nothing_of_the_host_functions_that_take_a_tensor(build):
    source = """
        #include <torch/extension.h>
        __device__ int pick(at::Half) { return 1; }
        namespace at {
        struct Packed {
          Packed(const Tensor& tensor) : size(tensor.size) {}
          int size;
        };
        __global__ void k(Packed packed, int* x) { *x = packed.size + pick(Half{}); }
        }
        void run(const at::Tensor& tensor) { at::k<<<1, 1>>>(tensor, nullptr); }
    """
    event = build([80], source, audit=True)
    assert device_stages(event) == ["cicc compute_80"] and "gave the same code" in event["reason"]
    assert device_stages(build([80], source, threads=2)) == []


ASKS = """
    template <class T> __device__ auto ask(T* x, int) -> decltype({call}, 0) {{ return 11; }}
    template <class T> __device__ int ask(T*, long) {{ return 22; }}
    __global__ void k(Args a, int* x) {{ *x = ask(&a, 0); }}
"""
# No kernel calls these functions, but each has a bearing on a kernel.
UNCALLED = {
    "a method": "struct Args { at::Tensor view(); };" + ASKS.format(call="x->view()"),
    "a function": "struct Args {}; at::Tensor view(Args*);" + ASKS.format(call="view(x)"),
    "a default constructor": "struct Args { Args(const at::Tensor& = {}); };" + ASKS.format(call="T()"),
    "a constructor": """
        struct Args { Args(const at::Tensor&); };
        __global__ void k(Args a, int* x) { *x = __is_constructible(Args, at::Tensor); }
    """,
    "the layout": """
        struct Base { const at::Tensor* source; int n; Base() = default; Base(const Base&) = default; };
        struct Args : Base { int m; };
        __global__ void k(Args a, int* x) { *x = a.m; }
    """,
    "a move": """
        struct Args {
          const at::Tensor* source; int n;
          Args(Args&&) = default;
          __host__ __device__ Args(const Args& other) : n(other.n + 100) {}
        };
        __global__ void k(Args a, int* x) { *x = Args(static_cast<Args&&>(a)).n; }
    """,
}


@pytest.mark.parametrize("code", UNCALLED.values(), ids=list(UNCALLED))
def test_a_host_function_that_takes_a_tensor_stays_if_a_kernel_can_tell(build, code):
    source = f"""
        #include <torch/extension.h>
        {code}
        constexpr int sizes[] = {{ {"1," * 60_000} }};
        template <class T> __global__ void idle(T*) {{}}
        void run(int* x) {{ idle<<<1, sizes[0]>>>(x); }}
    """
    event = build([80], source, table=1, audit=True)
    assert device_stages(event) == ["cicc compute_80", LIST] and "gave the same code" in event["reason"]


@pytest.mark.parametrize(
    "kernel",
    [
        "__global__ void k(auto* x) { *x = 1; }",
        "template <class T> __constant__ T scale = 2;\n"
        "template <class T> __global__ void k(T* x) { *x *= scale<T>; }",
    ],
    ids=["an auto parameter", "a variable that only a kernel names"],
)
def test_less_plain_templates_need_no_second_try(build, kernel):
    source = f"#include <torch/extension.h>\n{kernel}\nvoid run(int* x) {{ k<<<1, at::threads[0]>>>(x); }}"
    event = build([80], source, "-std=c++20", audit=True)
    assert device_stages(event) == ["cicc compute_80", LIST] and "gave the same code" in event["reason"]


@pytest.mark.parametrize(
    "more",
    [
        "#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900\nvoid newer(void* x) { run<long>(x); }\n#endif",
        "template <class F> __global__ void each(F f) { f(); }\n"
        "void lambda(int* x) { each<<<1, 1>>>([=] __device__ { *x = 1; }); }",
        "namespace a { template <class T> __global__ void twin(T* x) { *x = 1; } }\n"
        "namespace { namespace a { template <class T> __global__ void twin(T* x) { *x = 2; } }\n"
        "void inner(int* x) { a::twin<<<1, 1>>>(x); } }\n"
        "void outer(int* x) { inner(x); }",
    ],
    ids=["only some architectures", "a lambda", "one name in two namespaces"],
)
def test_kernels_that_one_list_cannot_name_are_still_those_of_a_whole_compile(build, more):
    event = build([80, 90], KERNELS + more, "--extended-lambda", audit=True)
    assert "the whole compile gave the same code" in event["reason"]


def test_a_further_python_or_architecture_preprocesses_no_architecture_again(build, tmp_path):
    assert reused_passes(build([80, 86])) == []
    first = (tmp_path / "k.o").read_bytes()
    second = build([80, 86], python=12)
    assert (second["stages_run"], len(reused_passes(second))) == ([], 2)
    assert (tmp_path / "k.o").read_bytes() == first
    further = build([80, 86, 90], python=13)
    assert reused_passes(further) == ["preprocessor 800", "preprocessor 860"]
    assert [stage for stage in further["stages_run"] if stage.startswith("cicc")] == ["cicc compute_90"]
    # The host's text does not show this edit, so only the inputs that the entry has inherited can.
    edited = build([80, 86], python=12, factor=4)
    assert reused_passes(edited) == [] and "cicc compute_80" in edited["stages_run"]


def test_pythons_folder_may_be_named_twice(build_small):
    """As on Windows, where setuptools passes both `include` and `Include`."""
    build_small([80], KERNELS, "-I./python3.11")
    assert reused_passes(build_small([80], KERNELS, "-I./python3.12", python=12)) == ["preprocessor 800"]


def test_a_header_that_only_the_device_reads_is_still_watched(build_small, tmp_path):
    source = '#include <torch/extension.h>\n#ifdef __CUDA_ARCH__\n#include "device.h"\n#endif\n'
    write(tmp_path, {"p/device.h": "static_assert(true);"})
    build_small([80], source)
    assert reused_passes(build_small([80], source, "-MD", "-MF", "k.d", python=12))
    assert re.search(r"p/device\.h", (tmp_path / "k.d").read_text())
    write(tmp_path, {"p/device.h": "static_assert(1 == 1);"})
    assert "cicc compute_80" in build_small([80], source, python=12)["stages_run"]


@pytest.mark.parametrize(
    ("macro", "archs", "python"),
    [
        ("PY_MINOR_VERSION", [80], 12),
        ("PYTHON_API_VERSION", [80], 12),
        ("sizeof((int[]){__CUDA_ARCH_LIST__})", [80, 90], 11),
    ],
)
def test_device_code_that_asks_for_the_python_or_the_list_is_compiled_again(
    build_small, macro, archs, python
):
    kernel = f"__global__ void k(int* x) {{\n#ifdef __CUDA_ARCH__\n*x = {macro};\n#endif\n}}"
    source = f"#include <torch/extension.h>\n{kernel}"
    build_small([80], source)
    assert "cicc compute_80" in build_small(archs, source, python=python)["stages_run"]
