"""Wheels for an older glibc, with the compiler that gpuwheel installs, and equal bytes from equal builds."""

import hashlib
import json
import os
import shutil
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from support import binaries, cuda
from support.packing import pack
from support.program import Program
from support.projects import CELL, finding_ids, member, plain_project, write

from tools.dev import install
from tools.dev.shell import TEST_HOME

# Much of this is in no libstdc++ before GCC 9, 11 or 12, and the rest has state that must exist only once.
HOST = """
    #include <Python.h>
    #include <charconv>
    #include <condition_variable>
    #include <filesystem>
    #include <iostream>
    #include <locale>
    #include <mutex>
    #include <sstream>
    #include <thread>

    extern "C" void show() {
      std::ostringstream text;
      char digits[32];
      text << 4.5 << std::filesystem::path("/a/b.c").extension().string()
           << std::use_facet<std::numpunct<char>>(text.getloc()).thousands_sep()
           << std::string(digits, std::to_chars(digits, digits + 32, 0.25).ptr);
      std::mutex mutex;
      std::condition_variable changed;
      std::exception_ptr thrown;
      std::unique_lock lock(mutex);
      std::thread worker([&] {
        const std::scoped_lock held(mutex);
        try { (void)std::filesystem::file_size("/none"); } catch (...) { thrown = std::current_exception(); }
        changed.notify_one();
      });
      changed.wait(lock, [&] { return thrown != nullptr; });
      worker.join();
      try { std::rethrow_exception(thrown); } catch (const std::system_error&) { text << " caught"; }
      std::cout << text.str() << " " << __FILE__ << " " << __DATE__ << std::endl;
    }
"""
SETUP = """
    from glob import glob
    from setuptools import Extension, setup
    from torch.utils.cpp_extension import BuildExtension, CUDAExtension

    # As Debian's and conda's Pythons do, it names a folder that holds a newer C library.
    host = Extension("tiny.host", ["host.cpp"], library_dirs=["/usr/lib/x86_64-linux-gnu"])
    kernels = CUDAExtension("tiny._C", list({*glob("*.cu"), *glob("*.cc")}),
                            extra_compile_args={"cxx": [], "nvcc": ["-lineinfo"]})
    setup(name="tiny", version="1.0", packages=["tiny"], ext_modules=[host, kernels],
          cmdclass={"build_ext": BuildExtension})
"""
# Its line information names headers of torch, CUDA and GCC.
KERNEL = """
    #include <algorithm>
    #include <c10/util/Half.h>
    __global__ void clamp(c10::Half* x) { *x = std::min<float>(*x, 1); }
"""
FILES = {"setup.py": SETUP, "host.cpp": HOST, "kernel.cu": KERNEL, "tiny/__init__.py": ""}
FILES |= {f"{name}.cc": f"int {name}() {{ return 1; }}" for name in "abc"}
CALLER = """
    #include <dlfcn.h>
    int main(int count, char** words) { ((void (*)(void))dlsym(dlopen(words[1], RTLD_NOW), "show"))(); }
"""


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manylinux")
    variables = {"GPUWHEEL_CUDA_ROOTS": "", "CUDA_HOME": None, "GPUWHEEL_CACHE_DIR": folder / "cache"}
    return Program("linux", write(folder / "project", FILES), TEST_HOME, {**variables, "LIBRARY_PATH": None})


@pytest.fixture(scope="module")
def wheel(builder):
    (cell,) = builder("build", *CELL, "--arch", "8.6", "--glibc", "2.28", "--json").json["cells"]
    return Path(cell["artifact"])


def test_auditwheel_agrees_with_the_tag(wheel, tmp_path):
    assert wheel.name == "tiny-1.0+cu130torch2.11-cp311-cp311-manylinux_2_28_x86_64.whl"
    assert "Tag: cp311-cp311-manylinux_2_28_x86_64" in member(wheel, "/WHEEL")
    tools = install.pypi("auditwheel", "auditwheel==6.8.2", "patchelf")
    of_torch = [f"--exclude={name}" for name in ("libc10*", "libtorch*", "libcudart*")]
    repair = [
        tools / "auditwheel",
        "repair",
        "--plat=manylinux_2_28_x86_64",
        *of_torch,
        "-w",
        tmp_path,
        wheel,
    ]
    subprocess.run(repair, env={"PATH": str(tools)}, check=True)
    (repaired,) = tmp_path.glob("*.whl")
    assert not any(".libs/" in name for name in zipfile.ZipFile(repaired).namelist())


def test_it_runs_with_glibc_2_28_and_the_libstdcxx_of_gcc_7(wheel, tmp_path):
    old = install.conda("old-linux", "sysroot_linux-64=2.28", "libstdcxx-ng=7.5", "libgcc-ng=7.5")
    libc = old / "x86_64-conda-linux-gnu/sysroot/lib64"
    shutil.unpack_archive(wheel, tmp_path, "zip")
    write(tmp_path, {"caller.c": CALLER})
    compiler = next(TEST_HOME.glob("toolkits/gcc13*-glibc2.28/bin/*-gnu-gcc"))
    subprocess.run([compiler, "caller.c", "-ldl", "-o", "caller"], cwd=tmp_path, check=True)
    loader = [libc / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", f"{libc}:{old}/lib"]
    done = subprocess.run(
        [*loader, tmp_path / "caller", *tmp_path.glob("tiny/host*.so")],
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout == "4.5.c,0.25 caught ./host.cpp Jan  1 1980\n"


def test_the_record_is_enough_to_get_the_same_bytes_in_another_folder_and_home(builder, wheel, tmp_path):
    record = json.loads(member(wheel, "gpuwheel.json"))
    assert record["toolchain"] == {"cuda": "13.0.88", "gcc": "13.4.0", "sysroot": "2.28"}
    # Hard links stand for a second install of the toolkits.
    home = tmp_path / "another-home"
    (home / "toolkits").mkdir(parents=True)
    for name in ("cu130", "gcc13.4.0-glibc2.28"):
        shutil.copytree(
            TEST_HOME / "toolkits" / name, home / "toolkits" / name, True, copy_function=link_or_copy
        )
    (tmp_path / "link").symlink_to(home)
    project = write(tmp_path / "elsewhere", dict(reversed(FILES.items())))
    write(tmp_path, {"again.toml": f"[build]\nrequirements = {record['requirements']}"})
    options = ["--python", record["python"].rpartition(".")[0], "--torch", record["torch"].partition("+")[0]]
    options += [
        "--backend",
        record["backend"],
        "--arch",
        " ".join(record["archs"]),
        "--glibc",
        record["platform"],
    ]
    other = replace(builder, folder=project, home=tmp_path / "link")
    private = {"umask": 0o077, "env": {"TZ": "Asia/Tokyo", "GPUWHEEL_CACHE_DIR": None}}
    options += ["--config", tmp_path / "again.toml", "--json"]
    (cell,) = other("build", *options, **private).json["cells"]
    assert cell["reused"] == 0
    assert digest(Path(cell["artifact"])) == digest(wheel)

    builder("publish", wheel, "--to", tmp_path / "site", "--upload")
    again = builder("publish", cell["artifact"], "--to", tmp_path / "site", "--upload")
    assert "unchanged" in again.out


@pytest.mark.parametrize(
    "options",
    [("-g", "-rdc=true"), ("-DRUNS_WHOLE=1*2",), ("-Xcompiler", "-march=native")],
    ids=["debug information", "whole", "never cached"],
)
def test_nvcc_writes_the_same_object_in_another_folder_and_without_the_cache(gpuwheel, tmp_path, options):
    source = """
        #include <cassert>
        namespace { __global__ void k(int* x) { assert(x); } }
        void start(int* x) { k<<<1, 1>>>(x); }
    """
    folders = [write(tmp_path / name, {"k.cu": source}) for name in ("here", "elsewhere")]
    for folder, no_cache in zip(folders, (None, "1"), strict=True):
        as_in_build = {"GPUWHEEL_SOURCE_ROOT": folder, "GPUWHEEL_SOURCE_IS_COPY": "1"}
        as_in_build |= {"GPUWHEEL_NO_CACHE": no_cache, "GPUWHEEL_SKIP_FIXES": "any-processor"}
        command = (cuda.toolkit() / "bin/nvcc", *options, "-c", folder / "k.cu")
        gpuwheel("launch", *command, cwd=folder, env={**as_in_build, "GPUWHEEL_CACHE_DIR": folder / "cache"})
    assert digest(folders[0] / "k.o") == digest(folders[1] / "k.o")


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def digest(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def test_the_compiler_is_not_downloaded_where_that_is_forbidden(gpuwheel, tmp_path):
    options = ("--python", "3.11", "--torch", "2.11", "--backend", "cpu", "--glibc", "2.28", "--json")
    forbidden = {"GPUWHEEL_INSTALL_TOOLKITS": "0"}
    (cell,) = gpuwheel("build", plain_project(tmp_path / "p"), *options, env=forbidden, status=1).json[
        "cells"
    ]
    assert finding_ids(cell) == ["host-compiler-not-found"]
    assert not (gpuwheel.home / "envs").exists()


@pytest.mark.parametrize("glibc", ["2_28", "2_30"])
def test_verify_holds_a_wheel_to_the_whole_policy(gpuwheel, tmp_path, glibc):
    source = "#include <exception>\nstd::exception_ptr copy(const std::exception_ptr& e) { return e; }"
    packed = pack(tmp_path, {"m.so": binaries.elf(source=source)}, tag=f"py3-none-manylinux_{glibc}_x86_64")
    assert "needs CXXABI_1.3.13" in gpuwheel("verify", packed, status=None).out
