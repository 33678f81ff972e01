"""Links the Linux executable again for other machines: it then needs only the C and C++ runtimes."""

import os
import shutil
import tempfile
from pathlib import Path

from tools.dev import install
from tools.dev.shell import output, run

# Debian has no static fmt or ISA-L, and its static curl, libarchive and libxml2 need a dozen more libraries.
# For each source package: the target to build, and its options.
RECIPES = {
    "curl": (
        "libcurl",
        "HTTP_ONLY=ON BUILD_CURL_EXE=OFF BUILD_SHARED_LIBS=OFF BUILD_TESTING=OFF CURL_USE_OPENSSL=ON "
        "CURL_ZLIB=OFF CURL_USE_LIBSSH2=OFF CURL_USE_LIBPSL=OFF USE_LIBIDN2=OFF "
        "CURL_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt CURL_CA_PATH=none",
    ),
    "libarchive": (
        "archive_static",
        "ENABLE_OPENSSL=OFF ENABLE_NETTLE=OFF ENABLE_LIBB2=OFF ENABLE_LZ4=OFF ENABLE_BZip2=OFF "
        "ENABLE_LIBXML2=OFF ENABLE_EXPAT=OFF ENABLE_PCREPOSIX=OFF ENABLE_ACL=OFF ENABLE_XATTR=OFF "
        "ENABLE_TAR=OFF ENABLE_CPIO=OFF ENABLE_CAT=OFF ENABLE_TEST=OFF ENABLE_WERROR=OFF",
    ),
    "libxml2": (
        "LibXml2",
        "BUILD_SHARED_LIBS=OFF LIBXML2_WITH_FTP=OFF LIBXML2_WITH_HTTP=OFF LIBXML2_WITH_LZMA=OFF "
        "LIBXML2_WITH_MODULES=OFF LIBXML2_WITH_PROGRAMS=OFF LIBXML2_WITH_PYTHON=OFF LIBXML2_WITH_TESTS=OFF "
        "LIBXML2_WITH_ZLIB=OFF",
    ),
    "libisal": ("lib", "have_threads=n"),
    "fmtlib": ("fmt", "FMT_TEST=OFF FMT_DOC=OFF"),
}
FROM_DEBIAN = ("pugixml", "pcre2-8", "re2", "utf8proc", "lz4", "zstd", "lzma", "z", "ssl", "crypto")
# libarchive's salt for encrypted zips is all that would ask for glibc 2.36.
OLDER_GLIBC = """#include <stdlib.h>
#include <unistd.h>
extern "C" void arc4random_buf(void* bytes, size_t size) noexcept { if (getentropy(bytes, size)) abort(); }
"""


def _compile(package: str, scratch: Path) -> Path:
    source = install.debian_source(package)
    target, options = RECIPES[package]
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    if package == "libisal":
        install.debian("make", "nasm")
        shutil.copytree(source, scratch, dirs_exist_ok=True)
        output("make", "-f", "Makefile.unx", jobs, "units=crc igzip", *options.split(), target, cwd=scratch)
        return scratch / "bin/isa-l.a"
    defines = (f"-D{option}" for option in ("CMAKE_C_FLAGS=-w", "CMAKE_BUILD_TYPE=Release", *options.split()))
    quiet = ("-Wno-dev", "-Wno-deprecated", "--no-warn-unused-cli")
    output("cmake", *quiet, "-GNinja", "-S", source, "-B", scratch, *defines)
    output("ninja", "-C", scratch, jobs, target)
    return next(scratch.rglob("lib*.a"))


def _static_library(package: str) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copy(_compile(package, Path(scratch)), folder / "static.a")

    return install.once(f"static-{package}", RECIPES[package], f"a static {package}", make) / "static.a"


def link_portable(build_folder: Path) -> Path:
    """From the objects that built `build_folder`/gpuwheel."""
    compiled = [_static_library(package) for package in RECIPES]
    program = build_folder / "portable/gpuwheel"
    program.parent.mkdir(exist_ok=True)
    own = [build_folder / "CMakeFiles/gpuwheel.dir/src/cli/main.cpp.o", build_folder / "libgpuwheel_core.a"]
    own.append(program.with_name("older_glibc.cpp"))
    own[-1].write_text(OLDER_GLIBC)
    run("g++", "-s", "-o", program, *own, *compiled, *(f"-l:lib{name}.a" for name in FROM_DEBIAN), "-pthread")
    return program
