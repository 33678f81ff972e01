"""Slim compiles, with real compilers. A small library stands in torch's folder, to make each trap plain."""

import shutil
import subprocess
import zipfile
from textwrap import dedent

import pytest
from support import cuda
from support.launching import launch
from support.projects import CELL, KERNEL, finding_ids, torch_project, write

from tools.dev import install

LIBRARY = """
    #pragma once
    #include <cstdio>
    #include <map>
    #include <string>
    #include <tuple>
    namespace at {
    struct Half { float value; };
    struct Scalar { Scalar(int) {} };
    struct Unused { std::map<int, std::string> names; };
    inline const char* overload(...) { return "fallback"; }
    inline const char* overload(Scalar) { return "by conversion"; }
    template <class T> struct caster { static const char* name() { return "generic"; } };
    template <> struct caster<Half> { static const char* name() { return "specialised"; } };
    template <class T> const char* operator+(const T&, long) { return "generic operator"; }
    inline const char* operator+(const Half&, int) { return "own operator"; }
    template <class T> const char* describe(T value) { return found_late(value, 0); }
    template <class T> const char* found_late(T, long) { return "early"; }
    inline const char* found_late(Half, int) { return "found by its argument"; }
    struct Base { virtual const char* who() { return "base"; } const char* ask() { return who(); } };
    struct Derived : Base { const char* who() { return "derived"; } };
    struct Pair { template <int N> int get() const { return 10 + N; } int a = 1, b = 2; };
    struct Registrar { Registrar(const char* name) { std::printf("registered %s\\n", name); } };
    constexpr const char* name = "at load";
    static Registrar registrar(name);
    struct Holder { static inline Registrar member{"a member"}; };
    __attribute__((constructor)) static void early() { std::puts("constructor"); }
    struct Guard { ~Guard(); };
    inline Guard::~Guard() { std::puts("destroyed"); }
    }
    template <> struct std::tuple_size<at::Pair> { static constexpr int value = 2; };
    template <std::size_t N> struct std::tuple_element<N, at::Pair> { using type = int; };
    // No compiler accepts this, so a compile that passes has left it out.
    #ifdef POISON
    inline int unreachable() { return undeclared; }
    #endif
"""
PROGRAM = """
    #include <torch/extension.h>
    int main() {
      at::Guard guard;
      at::Derived derived;
      auto [a, b] = at::Pair();
      std::printf("%s, %s, %s, %s, %s, %d %d\\n", at::overload(1), at::caster<at::Half>::name(),
                  at::Half{} + 1, at::describe(at::Half{}), derived.ask(), a, b);
    }
"""
PRINTED = (
    "constructor\nregistered at load\nregistered a member\n"
    "by conversion, specialised, own operator, found by its argument, derived, 10 11\ndestroyed\n"
)


def compiler(name):
    if name == "nvcc":
        return [cuda.toolkit() / "bin/nvcc", "-x", "cu", "-arch=sm_80"]
    if name == "clang++":
        install.debian("clang")
    return [name]


def library(folder, text=LIBRARY):
    return f"-I{write(folder / 'torch/include', {'torch/extension.h': text})}"


@pytest.mark.parametrize("name", ["g++", "clang++", "nvcc"])
def test_a_slim_program_does_what_the_whole_one_does(gpuwheel, tmp_path, name):
    write(tmp_path / "p", {"k.cpp": PROGRAM})
    command = [*compiler(name), "-std=c++17", library(tmp_path), "-c", "p/k.cpp", "-o", "k.o"]
    event = launch(gpuwheel, *command, "-DPOISON")
    assert (event["slim"], event["why_whole"]) == (True, "")
    linker = compiler(name)[0]
    printed = []
    for _ in ("slim", "whole"):
        subprocess.run([linker, "k.o", "-o", "k"], cwd=tmp_path, check=True)
        printed.append(
            subprocess.run(["./k"], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        )
        subprocess.run(command, cwd=tmp_path, check=True)
    assert printed[0] == printed[1]
    assert sorted(printed[0].splitlines()) == sorted(PRINTED.splitlines())
    audited = launch(gpuwheel, *command, env={"GPUWHEEL_CACHE_AUDIT": "1"})
    assert audited["slim"] and audited["reason"].startswith("it was audited, and")
    assert (
        "undeclared"
        in gpuwheel("launch", *command, "-DPOISON", env={"GPUWHEEL_NO_SLIM": "1"}, status=None).err
    )


@pytest.mark.parametrize(
    ("name", "option"), [("g++", "-O2"), ("g++", "-flto"), ("clang++", "-O0"), ("nvcc", "-O2")]
)
def test_a_body_that_was_guessed_to_be_needless_comes_back_when_it_runs(gpuwheel, tmp_path, name, option):
    headers = {
        "ATen/core/ivalue.h": "struct IValue { int number() { return 42; } };",
        "torch/extension.h": """
            #include <ATen/core/ivalue.h>
            inline int value(int n) { return n; }
            inline int value(const char*) { return IValue().number(); }
        """,
    }
    include = f"-I{write(tmp_path / 'torch/include', headers)}"
    for argument, status, tries in (("7", 7, 1), ('""', 42, 2)):
        write(
            tmp_path / "p",
            {"k.cpp": f"#include <torch/extension.h>\nint main() {{ return value({argument}); }}"},
        )
        event = launch(gpuwheel, *compiler(name), option, include, "-c", "p/k.cpp", "-o", "k.o")
        assert (event["slim"], event["why_whole"]) == (True, "")
        assert 1 + sum("without the bodies" in stage for stage in event["stages_run"]) == tries
        subprocess.run([compiler(name)[0], "k.o", "-o", "k"], cwd=tmp_path, check=True)
        assert subprocess.run(["./k"], cwd=tmp_path, check=False).returncode == status


def test_an_error_is_the_whole_compilers_own(gpuwheel, tmp_path):
    write(tmp_path / "p", {"k.cpp": "#include <torch/extension.h>\nint n = at::overlaod(1);"})
    command = ["g++", "-std=c++17", library(tmp_path), "-c", "p/k.cpp"]
    said = gpuwheel("launch", *command, status=1).err
    assert said == subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stderr
    assert "did you mean" in said


def test_a_cut_that_went_too_far_costs_only_a_whole_compile(gpuwheel, tmp_path):
    # Nothing names Text, and only a conversion leads to its operator.
    text = "struct Log {}; struct Text { Text(int) {} }; inline int operator<<(Log, Text) { return 7; }"
    write(tmp_path / "p", {"k.cpp": "#include <torch/extension.h>\nint main() { return Log() << 1; }"})
    result = gpuwheel("launch", "g++", library(tmp_path, text), "-c", "p/k.cpp")
    (event,) = gpuwheel("cache", "why", "--json").json["files"]
    assert (result.err, event["slim"]) == ("", False) and "no match for" in event["why_whole"]
    assert "compiled whole" in gpuwheel("cache", "why").out
    subprocess.run(["g++", "k.o", "-o", "k"], cwd=tmp_path, check=True)
    assert subprocess.run(["./k"], cwd=tmp_path, check=False).returncode == 7


def test_an_audit_finds_what_a_cut_has_changed(gpuwheel, tmp_path):
    # The limit that docs/slim-compiles.md states: the library itself tries out such an operator.
    text = """
        struct Log {}; struct Text { Text(int) {} }; int operator<<(Log, Text);
        template <class T> auto put(T t, int) -> decltype(Log() << t) { return Log() << t; }
        int refuse();
        template <class T> int put(T, long) { return refuse(); }
    """
    write(tmp_path / "p", {"k.cpp": "#include <torch/extension.h>\nint f() { return put(1, 0); }"})
    command = ("g++", library(tmp_path, text), "-c", "p/k.cpp")
    assert "differs from a whole one" in gpuwheel("launch", *command, env={"GPUWHEEL_CACHE_AUDIT": "1"}).err
    assert b"refuse" not in (tmp_path / "k.o").read_bytes()


@pytest.mark.parametrize("name", ["g++", "nvcc"])
def test_an_audit_accepts_what_only_the_optimiser_has_changed(gpuwheel, tmp_path, name):
    # Without Second, GCC guesses that a Base is a First, and inlines the call behind a check of that guess.
    text = """
        int first(); int second();
        struct Base { virtual int get() = 0; };
        struct First : Base { int get() override { return first(); } };
        struct Second : Base { int get() override { return second(); } };
        inline Base* make_first() { return new First; }
        inline Base* make_second() { return new Second; }
    """
    source = "#include <torch/extension.h>\nint f(Base* b) { return b->get() + sizeof(make_first()); }"
    write(tmp_path / "p", {"k.cpp": source})
    command = (*compiler(name), "-O2", library(tmp_path, text), "-c", "p/k.cpp", "-o", "k.o")
    audited = launch(gpuwheel, *command, env={"GPUWHEEL_CACHE_AUDIT": "1"})
    assert audited["slim"] and audited["reason"].startswith("it was audited, and")
    assert b"_Z5firstv" in (tmp_path / "k.o").read_bytes()
    subprocess.run(command, cwd=tmp_path, check=True)
    assert b"_Z5firstv" not in (tmp_path / "k.o").read_bytes()


@pytest.mark.parametrize("name", ["g++", "nvcc"])
@pytest.mark.parametrize("openmp", ["-fopenmp", "-fno-openmp"])
def test_fast_math_still_calls_the_vector_functions_of_glibc(gpuwheel, tmp_path, name, openmp):
    loop = "void f(float* x, int n) { for (int i = 0; i < n; ++i) x[i] = std::exp(x[i]); }"
    write(tmp_path / "p", {"k.cpp": f"#include <torch/extension.h>\n{loop}"})
    options = [f"-Xcompiler=-ffast-math,{openmp}"] if name == "nvcc" else ["-ffast-math", openmp]
    include = library(tmp_path, "#include <cmath>")
    assert launch(gpuwheel, *compiler(name), "-O3", *options, include, "-c", "p/k.cpp", "-o", "k.o")["slim"]
    assert b"_ZGVbN4v_expf" in (tmp_path / "k.o").read_bytes()


def test_warnings_lines_and_dependencies_stay_right(gpuwheel, tmp_path):
    write(
        tmp_path / "p",
        {"k.cpp": "#include <torch/extension.h>\n\nint f() { int idle; return __builtin_LINE(); }"},
    )
    command = ["g++", "-std=c++17", "-Wall", "-O2", library(tmp_path), "-MD", "-c", "p/k.cpp"]
    assert "p/k.cpp:3:15: warning: unused variable" in gpuwheel("launch", *command).err
    assert "torch/extension.h" in (tmp_path / "k.d").read_text()
    slim = (tmp_path / "k.o").read_bytes()
    write(tmp_path / "p", {"k.cpp": "\n" + (tmp_path / "p/k.cpp").read_text().replace("\n", "\n\n", 1)})
    gpuwheel("launch", *command)
    assert (tmp_path / "k.o").read_bytes() != slim


def test_another_torch_serves_if_the_code_that_is_reached_is_equal(gpuwheel, tmp_path):
    write(tmp_path / "p", {"k.cpp": "#include <torch/extension.h>\nint f() { return used(); }"})
    results = []
    for number, (used, unused) in enumerate([(1, 1), (1, 2), (2, 2)]):
        text = f"inline int unused() {{ return {unused}; }}\n inline int used() {{ return {used}; }}"
        folder = library(tmp_path / f"env{number}", "\n" * number + text)
        results.append(launch(gpuwheel, "g++", "-O2", folder, "-c", "p/k.cpp")["result"])
    assert results == ["compiled", "reused", "compiled"]


@pytest.mark.parametrize("name", ["g++", "nvcc"])
def test_a_folder_of_headers_that_a_fix_adds_costs_the_other_files_no_compile(gpuwheel, tmp_path, name):
    write(tmp_path, {"p/k.cpp": "#include <torch/extension.h>\nat::Half half;", "eigen/Core": ""})
    command = (*compiler(name), library(tmp_path), "-std=c++17", "-c", "p/k.cpp")
    assert launch(gpuwheel, *command, env={"CPATH": None})["result"] == "compiled"
    assert launch(gpuwheel, *command, env={"CPATH": tmp_path / "eigen"})["result"] == "reused"


def test_hipcc_is_cut_for_each_gpu_and_a_further_gpu_compiles_alone(gpuwheel, tmp_path):
    install.debian("hipcc")
    text = "__attribute__((device)) inline int used() { return 3; }\ninline int idle() { return undeclared; }"
    write(
        tmp_path / "p",
        {"k.hip": "#include <torch/extension.h>\n__attribute__((global)) void k(int* x) { *x = used(); }"},
    )
    # Clang needs these of HIP's runtime to compile a kernel's stub.
    runtime = (
        "struct dim3 { unsigned x, y, z; };\n"
        'extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);\n'
    )
    command = [
        "hipcc",
        "--offload-arch=gfx1030",
        "-nogpuinc",
        library(tmp_path, runtime + text),
        "-c",
        "p/k.hip",
    ]
    event = launch(gpuwheel, *command)
    assert (event["slim"], event["why_whole"]) == (True, "")
    event = launch(gpuwheel, *command, "--offload-arch=gfx90a")
    assert (event["stages_reused"], event["stages_run"]) == (
        ["compiler gfx1030"],
        ["compiler gfx90a", "compiler"],
    )
    assert all(name in gpuwheel("inspect", "k.o").out for name in ("gfx1030", "gfx90a"))


def test_clang_cl_is_cut_and_lists_its_headers(gpuwheel, tmp_path):
    install.debian("clang")
    (tmp_path / "clang-cl").symlink_to(shutil.which("clang"))
    folder = library(
        tmp_path, "inline int used() { return VALUE; }\ninline int unreachable() { return undeclared; }"
    )
    write(
        tmp_path / "p",
        {"k.cpp": "#include <torch/extension.h>\n#undef VALUE\nint VALUE() { return used(); }"},
    )
    command = ["./clang-cl", "/O2", "/DVALUE=3", "/showIncludes", folder, "/c", "p/k.cpp", "/Fok.obj"]
    assert (
        f"Note: including file: {tmp_path}/torch/include/torch/extension.h"
        in gpuwheel("launch", *command).out
    )
    assert b"?VALUE@@" in (tmp_path / "k.obj").read_bytes()


def test_a_binding_keeps_the_type_casters_of_the_real_torch(builder, tmp_path):
    binding = """
        #include <torch/extension.h>
        std::vector<at::Tensor> twice(const std::optional<at::Tensor>& x, at::IntArrayRef shape,
                                      const at::Scalar& by) {
          TORCH_CHECK(x.has_value(), "no tensor for ", shape);
          return {(*x * by).reshape(shape), torch::ones({2}, torch::requires_grad())};
        }
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
          m.def("twice", [](std::optional<at::Tensor> x, std::vector<int64_t> shape) {
            return twice(x, shape, 2);
          });
        }
    """
    script = """
        import torch, binding
        doubled, ones = binding.twice(torch.arange(4.0), [2, 2])
        assert doubled.tolist() == [[0, 2], [4, 6]] and ones.requires_grad
        try:
            binding.twice(None, [3])
        except RuntimeError as error:
            assert "no tensor for [3]" in str(error)
        else:
            raise SystemExit("no error")
    """
    setup = """
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CppExtension
        setup(name="binding", version="1.0", cmdclass={"build_ext": BuildExtension},
              ext_modules=[CppExtension("binding", ["binding.cpp"], extra_compile_args=["-O0"])])
    """
    settings = f'[build]\nrequire-device-code = false\ntest = ["python", "-c", """{dedent(script)}"""]'
    project = write(
        tmp_path / "p",
        {"setup.py": setup, "binding.cpp": binding, "gpuwheel.toml": settings.replace("\n        ", "\n")},
    )
    (cell,) = builder("build", project, *CELL, "--arch", "8.0", "--json").json["cells"]
    (event,) = builder("cache", "why", "--json").json["files"]
    assert (cell["status"], event["slim"], event["why_whole"]) == ("built", True, "")


def test_slim_compiles_can_be_switched_off_in_both_ways(builder, tmp_path):
    project = torch_project(tmp_path / "p", files={"kernel.cu": KERNEL})

    def is_slim(*options):
        (cell,) = builder("build", project, *CELL, "--arch", "8.0", "--json", *options).json["cells"]
        assert cell["status"] == "built" and finding_ids(cell, "warning") == []
        return builder("cache", "why", "kernel.cu", "--json").json["files"][0]["slim"]

    assert is_slim()
    assert not is_slim("--no-slim")
    write(project, {"gpuwheel.toml": "[build]\nslim = false", "kernel.cu": dedent(KERNEL) + "\nint more;"})
    assert not is_slim()


@pytest.mark.parametrize(("flags", "has_debug_information"), [("", False), ("-g", True)])
def test_a_wheel_has_debug_information_only_if_asked(builder, tmp_path, flags, has_debug_information):
    options = ("--env", f"CXXFLAGS={flags}") if flags else ()
    (cell,) = builder(
        "build", torch_project(tmp_path / "p"), *CELL, "--arch", "8.0", *options, "--json"
    ).json["cells"]
    with zipfile.ZipFile(cell["artifact"]) as wheel:
        (module,) = (wheel.read(name) for name in wheel.namelist() if name.endswith(".so"))
    assert (b".debug_info" in module) == has_debug_information
