"""A stand-in for torch's CUDA build for Windows, which PyPI lacks, that the real MSVC can link against.

It is the CPU build, which has the headers of the CUDA half too. `c10_cuda` and `torch_cuda` export every
function and variable that those headers declare, and each function aborts. Clang names the exports.
"""

import re
import shutil
from pathlib import Path

from tools.dev import install

# The library that defines what each folder of torch's headers declares.
LIBRARIES = {"c10_cuda": ("c10/cuda",), "torch_cuda": ("ATen/cuda", "ATen/native/cuda")}
HEADERS = """
    c10/cuda/CUDACachingAllocator.h c10/cuda/CUDADeviceAssertionHost.h c10/cuda/CUDAException.h
    c10/cuda/CUDAFunctions.h c10/cuda/CUDAGraphsC10Utils.h c10/cuda/CUDAGuard.h c10/cuda/CUDAStream.h
    ATen/cuda/CUDABlas.h ATen/cuda/CUDAContext.h ATen/cuda/CUDAEvent.h ATen/cuda/CUDAGeneratorImpl.h
    ATen/cuda/CUDAGraph.h ATen/cuda/CachingHostAllocator.h ATen/cuda/EmptyTensor.h ATen/cuda/Exceptions.h
    ATen/cuda/PeerToPeerAccess.h ATen/cuda/Sleep.h
"""
# What a CUDA build answers on a machine without a GPU.
WITHOUT_GPU = "\n_C._cuda_getDeviceCount = lambda: 0\nbackends.cuda.is_built = lambda: True\n"


def rewrite(file, change):
    text = change(file.read_text(encoding="utf-8"))
    file.unlink()  # it is a hard link into uv's cache
    file.write_text(text, encoding="utf-8")


def pose_as_cuda_build(torch, cuda):
    """Changes what the CPU build in the folder `torch` says of itself. `cuda` is a version such as 13.0."""
    label = "+cu" + cuda.replace(".", "")
    rewrite(
        torch / "version.py",
        lambda text: re.sub(r"(?m)^cuda\b.*", f"cuda = '{cuda}'", text.replace("+cpu", label)),
    )
    rewrite(torch / "__init__.py", lambda text: text + WITHOUT_GPU)
    generated = "#pragma once\n#define C10_CUDA_BUILD_SHARED_LIBS\n"
    (torch / "include/c10/cuda/impl/cuda_cmake_macros.h").write_text(generated)


def _parse(torch, include_folders):
    install.debian("python3-clang-19", "libclang1-19", "libclang-common-19-dev")
    from clang import cindex

    source = "".join(f"#include <{name}>\n" for name in HEADERS.split())
    options = ["--target=x86_64-pc-windows-msvc19.44", "-std=c++20", "-w", "-ferror-limit=0"]
    options += ["-resource-dir=/usr/lib/llvm-19/lib/clang/19", f"-I{torch}/include"]
    options += [f"-idirafter{folder}" for folder in include_folders]
    unit = cindex.Index.create().parse("exports.cpp", options, [("exports.cpp", source)])
    if errors := [str(said) for said in unit.diagnostics if said.severity >= said.Error]:
        raise SystemExit("dev: Clang cannot read torch's CUDA headers:\n" + "\n".join(errors[:10]))
    return unit.cursor


def _declarations(scope, folders):
    for cursor in scope.get_children():
        if cursor.location.file is None or not cursor.location.file.name.startswith(folders):
            continue
        if cursor.kind.name in ("NAMESPACE", "CLASS_DECL", "STRUCT_DECL", "LINKAGE_SPEC"):
            yield cursor
            yield from _declarations(cursor, folders)
        elif cursor.linkage.name == "EXTERNAL":
            yield cursor


def _special_members(cursor):
    """A class exports these even where its header does not declare them. Spare names do no harm."""
    scopes = []
    while cursor.kind.name != "TRANSLATION_UNIT":
        scopes.append(cursor.spelling)
        cursor = cursor.semantic_parent
    # A name that comes again is written as its position.
    distinct = list(dict.fromkeys(scopes))
    name = "".join(str(distinct.index(s)) if s in scopes[:i] else f"{s}@" for i, s in enumerate(scopes))
    if not all(scope.isidentifier() for scope in scopes):
        return []
    return [f"??0{name}@QEAA@XZ", f"??1{name}@QEAA@XZ", f"??1{name}@UEAA@XZ"]


def _exports(unit, folders):
    """Each exported name, and whether it is a variable."""
    names = {}
    for cursor in _declarations(unit, folders):
        kind = cursor.kind.name
        if kind in ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "CONVERSION_FUNCTION", "VAR_DECL"):
            names[cursor.mangled_name] = kind == "VAR_DECL"
        elif kind in ("CLASS_DECL", "STRUCT_DECL"):
            names |= dict.fromkeys(_special_members(cursor), False)
    return names


def add_cuda_libraries(torch, cuda_root, include_folders, run_tool):
    """`run_tool(folder, *argv)` runs cl, link or lib. `include_folders` are those of MSVC and its SDK."""
    unit = _parse(torch, [*include_folders, cuda_root / "include", cuda_root / "include/cccl"])
    work = torch / "stand-in"
    work.mkdir()
    (work / "stub.c").write_text("void abort(void); void stub(void) { abort(); } char zeros[4096];\n")
    run_tool(work, "cl", "/nologo", "/c", "/MD", "stub.c")
    for library, folders in LIBRARIES.items():
        names = _exports(unit, tuple(f"{torch}/include/{folder}/" for folder in folders))
        defined = [f"{name}=zeros DATA" if is_data else f"{name}=stub" for name, is_data in names.items()]
        imported = [f"{name} DATA" if is_data else name for name, is_data in names.items()]
        (work / "defined.def").write_text("\n".join(["EXPORTS", *defined, ""]))
        (work / "imported.def").write_text("\n".join(["EXPORTS", *imported, ""]))
        run_tool(work, "link", "/nologo", "/DLL", "/DEF:defined.def", f"/OUT:{library}.dll", "stub.obj")
        options = ("/nologo", "/MACHINE:X64", "/DEF:imported.def", f"/NAME:{library}.dll")
        run_tool(work, "lib", *options, f"/OUT:{library}.lib")
        for suffix in (".dll", ".lib"):
            shutil.copy(work / f"{library}{suffix}", torch / "lib")
    shutil.rmtree(work)
    # The real build brings CUDA's runtime along.
    for runtime in Path(cuda_root).glob("bin/*/cudart64_*.dll"):
        shutil.copy(runtime, torch / "lib")
