"""Links the Linux executable again for other machines: it then needs only the C and C++ runtimes."""

import os
import shutil
import tempfile
from pathlib import Path

from tools.dev import install
from tools.dev.shell import output, run

# Debian has no static fmt or ISA-L, and its static curl and libarchive need a dozen more libraries.
CURL_OPTIONS = (
    "HTTP_ONLY=ON BUILD_CURL_EXE=OFF BUILD_SHARED_LIBS=OFF BUILD_TESTING=OFF CURL_USE_OPENSSL=ON CURL_ZLIB=OFF "
    "CURL_USE_LIBSSH2=OFF CURL_USE_LIBPSL=OFF USE_LIBIDN2=OFF "
    "CURL_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt CURL_CA_PATH=none"
)
ARCHIVE_LEFT_OUT = "OPENSSL NETTLE LIBB2 LZ4 BZip2 LIBXML2 EXPAT PCREPOSIX ACL XATTR TAR CPIO CAT TEST WERROR"
FROM_DEBIAN = ("pugixml", "pcre2-8", "lz4", "zstd", "lzma", "z", "ssl", "crypto")


def _jobs() -> str:
    return f"-j{len(os.sched_getaffinity(0))}"


def _with_cmake(source: Path, scratch: Path, target: str, options: list[str]) -> Path:
    defines = [
        f"-D{option}" for option in ("CMAKE_C_FLAGS=-O2 -DNDEBUG -w", "CMAKE_BUILD_TYPE=Release", *options)
    ]
    output(
        "cmake",
        "-Wno-dev",
        "-Wno-deprecated",
        "--no-warn-unused-cli",
        "-GNinja",
        "-S",
        source,
        "-B",
        scratch,
        *defines,
    )
    output("ninja", "-C", scratch, _jobs(), target)
    return next(scratch.rglob("lib*.a"))


def _compile(package: str, scratch: Path) -> Path:
    source = install.debian_source(package)
    if package == "curl":
        return _with_cmake(source, scratch, "libcurl", CURL_OPTIONS.split())
    if package == "libarchive":
        options = [f"ENABLE_{name}=OFF" for name in ARCHIVE_LEFT_OUT.split()]
        return _with_cmake(source, scratch, "archive_static", options)
    if package == "fmtlib":
        return _with_cmake(source, scratch, "fmt", ["FMT_TEST=OFF", "FMT_DOC=OFF"])
    install.debian("make", "nasm")
    shutil.copytree(source, scratch, dirs_exist_ok=True)
    output("make", "-f", "Makefile.unx", _jobs(), "units=crc igzip", "have_threads=n", "lib", cwd=scratch)
    return scratch / "bin/isa-l.a"


def _static_library(package: str) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copy(_compile(package, Path(scratch)), folder / "static.a")

    recipe = (CURL_OPTIONS, ARCHIVE_LEFT_OUT)
    return install.once(f"static-{package}", recipe, f"a static {package}", make) / "static.a"


def link_portable(build_folder: Path) -> Path:
    """From the objects that built `build_folder`/gpuwheel."""
    compiled = [_static_library(package) for package in ("curl", "libarchive", "libisal", "fmtlib")]
    program = build_folder / "portable/gpuwheel"
    program.parent.mkdir(exist_ok=True)
    own = [build_folder / "CMakeFiles/gpuwheel.dir/src/cli/main.cpp.o", build_folder / "libgpuwheel_core.a"]
    run("g++", "-s", "-o", program, *own, *compiled, *(f"-l:lib{name}.a" for name in FROM_DEBIAN), "-pthread")
    return program
