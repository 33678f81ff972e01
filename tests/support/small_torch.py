"""A stand-in for torch's libraries: real binaries with a few names of the same form."""

from support import binaries

C10 = """#include <string>
namespace c10 { void fail(const std::string&) {} int OPERATOR(long) { return 1; } }"""
USER = """#include <string>
namespace c10 { void fail(const std::string&); int empty(long); }
int f() { c10::fail("x"); return c10::empty(1); }"""


def _c10(abi=1, operator="empty"):
    return binaries.elf(
        "libc10.so", C10, options=[f"-D_GLIBCXX_USE_CXX11_ABI={abi}", f"-DOPERATOR={operator}"]
    )


def _version(version, cuda):
    lines = f"__version__ = '{version}'\ncuda: Optional[str] = {cuda!r}\nhip = None\n"
    return f"from typing import Optional\n{lines}".encode()


def linux_torch(*, version="2.11.0", cuda="13.0", abi=1, operator="empty"):
    files = {
        "torch/__init__.py": b"",
        "torch/version.py": _version(version, cuda),
        "torch/lib/libc10.so": _c10(abi, operator),
    }
    if cuda:
        runtime = binaries.elf(f"libcudart.so.{cuda.split('.')[0]}")
        files["torch/lib/libc10_cuda.so"] = binaries.elf("libc10_cuda.so", links=[runtime])
    return files


def linux_module():
    """It fits the default linux_torch()."""
    links = [
        _c10(),
        binaries.elf("libc10_cuda.so"),
        binaries.elf("libcudart.so.13"),
        binaries.elf("libcuda.so.1"),
    ]
    return binaries.elf(source=USER, holds=[binaries.fatbin("sm_80")], links=links)


def windows_torch(*, version="2.11.0", cuda="13.0", operator="empty"):
    c10 = binaries.pe(
        "c10.dll",
        f"namespace c10 {{ struct Shape; EXPORT int {operator}(const Shape&, bool) {{ return 1; }} }}",
    )
    files = {"torch/version.py": _version(version, cuda), "torch/lib/c10.dll": c10}
    if cuda:
        files["torch/lib/c10_cuda.dll"] = binaries.pe("c10_cuda.dll", "EXPORT int stream() { return 0; }")
    return files


def windows_module():
    torch = windows_torch()
    source = """namespace c10 { struct Shape; IMPORT int empty(const Shape&, bool); } IMPORT int stream();
    EXPORT int f(c10::Shape& shape) { return c10::empty(shape, true) + stream(); }"""
    links = [torch["torch/lib/c10.dll"], torch["torch/lib/c10_cuda.dll"]]
    return binaries.pe(source=source, holds=[binaries.fatbin("sm_80")], links=links)


def lay_out(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.read_bytes())
    return folder
