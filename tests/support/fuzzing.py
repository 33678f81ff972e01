"""Builds and runs the targets of tests/fuzz, with AddressSanitizer and UndefinedBehaviorSanitizer."""

import os
import subprocess
import zipfile
from functools import cache
from io import BytesIO

from support import binaries
from tools.dev import install
from tools.dev.build import install_libraries, use_build_tools
from tools.dev.shell import ROOT, locked, run

TARGETS = ("zip", "device-code", "elf-ar", "pe-coff", "text")
# The linker drops what the targets do not reach, and with it the need for the rest of gpuwheel.
SOURCES = """tests/fuzz/*.cpp src/binary/*.cpp src/inspect/module.cpp src/inspect/needs.cpp
src/inspect/reach.cpp src/wheel/[lmnpt]*.cpp src/wheel/re[cq]*.cpp src/io/byte_source.cpp
src/io/compression.cpp src/io/zip_[rm]*.cpp src/io/simple_index.cpp src/base/json.cpp src/base/value.cpp
src/base/url.cpp src/base/bytes.cpp src/base/error.cpp src/base/text.cpp src/base/uni*.cpp src/model/arch.cpp
src/model/coverage.cpp src/model/gpus.cpp src/model/version.cpp src/platform/cxx_runtime.cpp
src/platform/system_linux.cpp src/io/placeholder.cpp src/io/html.cpp src/base/secrets.cpp
src/model/platform.cpp src/io/text_file.cpp src/platform/code_page_linux.cpp"""
FLAGS = """--no-default-config --sysroot=/ --gcc-toolchain=/usr --target=x86_64-linux-gnu -std=c++20 -O1
-gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
-ffunction-sections -fdata-sections -fuse-ld=lld -Wl,--gc-sections -lfmt -lisal -llz4 -lzstd
-isystem /usr/include/libxml2 -lxml2 -lutf8proc"""


@cache
def fuzzer():
    install_libraries()
    prefix = install.conda("fuzzing", "clang-22=22.1.0", "compiler-rt22=22.1.0", "lld=22.1.0")
    folder = ROOT / "build/fuzz"
    folder.mkdir(parents=True, exist_ok=True)
    files = [file for pattern in SOURCES.split() for file in sorted(ROOT.glob(pattern))]
    unity = "".join(f'#include "{file}"\n' for file in files)
    rules = f"""rule link
  command = {prefix}/bin/clang++-22 $in "-I{ROOT}/src" -MMD -MF $out.d {" ".join(FLAGS.split())} -o $out
  depfile = $out.d
build fuzzer: link all.cpp
"""
    with locked("fuzzer"):
        for name, text in {"all.cpp": unity, "build.ninja": rules}.items():
            if not (folder / name).exists() or (folder / name).read_text() != text:
                (folder / name).write_text(text)
        run(use_build_tools() / "ninja", cwd=folder)
    return folder / "fuzzer"


def _zip(method, *, zip64):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr("folder/", b"")
        for name, repeats in (("a.py", 3), ("folder/b", 100_000 if method and zip64 else 10)):
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(b"import torch\n" * repeats)
    return buffer.getvalue()


def _seeds(target):
    fatbins = [
        binaries.fatbin("sm_80 sm_90a compute_90", "-Xfatbin=-compress-all", f"--compress-mode={mode}")
        for mode in ("size", "speed", "none")
    ]
    exporter = binaries.pe("c10.dll", "EXPORT int one() { return 1; }")
    objects = [
        binaries.coff("int a_long_name(); int f() { return a_long_name(); }", holds=fatbins[:1]),
        binaries.hip_object("gfx90a"),
    ]
    cubin = binaries.nvcc("k.cubin", "sm_90", "-cubin")
    small = ("-s", "-Wl,-z,noseparate-code,-z,norelro,-rpath,$ORIGIN")
    return {
        "zip": [
            _zip(method, zip64=zip64)
            for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            for zip64 in (False, True)
        ],
        "elf-ar": [
            binaries.elf(source="int* f() { return new int; }", holds=fatbins[:1], options=small),
            objects[1],
            cubin,
            binaries.static_library(*objects),
            exporter.with_suffix(".lib"),
        ],
        "pe-coff": [
            exporter,
            binaries.pe(
                source="IMPORT int one(); EXPORT int f() { return one(); }",
                holds=fatbins[:1],
                links=[exporter],
            ),
            objects[0],
        ],
        "device-code": [
            cubin,
            *fatbins,
            binaries.hip_bundle("gfx90a"),
            binaries.kernel_pack("gfx1100", "gfx1101"),
            *(binaries.packed_bundle(version, version % 2, "gfx90a") for version in (1, 2, 3)),
        ],
        "text": [
            b"?call@empty@_ops@at@@SA?AVTensor@3@V?$ArrayRef@_J@c10@@V?$optional@W4ScalarType@c10@@@std@@1P6AXH@Z@Z",
            b"??0?$basic_string@DU?$char_traits@D@std@@$0BA@@std@@QEAA@$$QEAV01@@Z",
            b"_ZN3c106detail14torchCheckFailEPKcS2_jRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
            b"libcudart.so.12",
            b"a_b-1!2.0rc1.post2.dev3+cu128torch2.9.0andhigher.post4-1-cp39-abi3-manylinux_2_28_x86_64.whl",
            b"a[b, c] @ file:///a ; (os_name == 'nt' or '3.1' < python_version) and 'a' not in extra",
            b"Requires-Dist: torch (>=2.1,!=2.2.*,~=2.0)",
            b"<a data-yanked href='../../a-1%2Bcu.whl?a=1&amp;b#sha256=ab'>a</a>",
            b"pt210rocm6.2.4cxx11abiTRUE",
            b"manylinux_2_28_x86_64",
            b"Name: a\r\nVersion: 2\r\n more\r\n\r\nbody",
            b'"a,""b",sha256=AA,1\r\nRECORD,,\n',
        ],
    }[target]


def start(target, folder, *options):
    """Its log and any input that breaks it go into `folder`."""
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(_seeds(target)):
        (corpus / f"seed{number}").write_bytes(seed if isinstance(seed, bytes) else seed.read_bytes())
    # zstd reserves the window that a frame names, up to 2 GiB, but touches only what it writes.
    limits = (
        "-max_len=32768",
        "-malloc_limit_mb=2200",
        "-rss_limit_mb=1500",
        "-timeout=120",
        "-print_final_stats=1",
        "-print_funcs=0",
    )
    with (folder / "log").open("w") as log:
        return subprocess.Popen(
            [fuzzer(), *limits, *options, corpus],
            cwd=folder,
            env={**os.environ, "FUZZ_TARGET": target},
            stderr=log,
        )
