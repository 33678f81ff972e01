"""The launcher and the cache of gpuwheel.exe, with the real nvcc.exe."""

import os
import subprocess

import pytest
from support import windows_parts
from support.program import executable, windows_path
from support.projects import KERNEL, tree_state, write
from support.windows import WindowsMachine

from tools.dev.shell import ROOT

AUTOGRAD = "torch/csrc/dynamo/compiled_autograd.h"
ALLOCATOR = "c10/cuda/CUDACachingAllocator.h"


@pytest.fixture
def machine(tmp_path):
    machine = WindowsMachine(tmp_path)
    machine.add_real_cuda()
    machine.set(GPUWHEEL_MSVC=machine.add_portable_msvc(tmp_path / "msvc", "14.44.35207"))
    return machine


def launch(machine, *argv, status=0):
    """What gpuwheel says of one compile."""
    launcher = windows_path(executable("windows"))
    options = ("--backend", "cu130", "--arch", "8.6")
    return machine.gpuwheel("run", *options, "--", launcher, "launch", *argv, status=status).err


def test_wine_torchs_faulty_headers_are_corrected_and_the_object_survives_a_move(machine, tmp_path):
    # The stand-in for cl.exe cannot read torch's headers whole, so these hold their faulty lines alone.
    real = windows_parts.python_with_torch() / "Lib/site-packages/torch/include"
    (guard,) = (line for line in (real / AUTOGRAD).read_text().splitlines() if "USE_CUDA" in line)
    constructor = [line for line in (real / ALLOCATOR).read_text().splitlines() if "small" in line.lower()]
    constructor = [line for line in constructor if "bool small" in line or "(small)" in line]
    members = "cudaStream_t stream; bool is_small_pool; size_t total_size;"
    headers = {
        AUTOGRAD: f"{guard}\n#else\n#error C2872\n#endif\n",
        ALLOCATOR: "\n".join(["struct StreamSegmentSize {", *constructor, members, "};"]),
    }
    source = f"""
        #define small char
        #include <{AUTOGRAD}>
        #include <{ALLOCATOR}>
        #if defined(USE_CUDA) || defined(WIN32_LEAN_AND_MEAN)
        #error a fix has changed the project's macros
        #endif
    """
    write(machine.project, {"k.cu": source + KERNEL})
    one = write(tmp_path / "one", headers)
    before = tree_state(one)
    said = launch(machine, "nvcc", f"-I{windows_path(one)}", "-c", "k.cu", "-o", "k.obj")
    assert "1 compiled" in said and "[torch-compiled-autograd]" in said and "[torch-small-parameter]" in said
    assert tree_state(one) == before

    two = one.rename(tmp_path / "two")
    said = launch(machine, "nvcc", f"-I{windows_path(two)}", "-c", "k.cu", "-o", "k.obj")
    assert "1 reused" in said and "[torch-compiled-autograd]" in said
    write(machine.project, {"k.cpp": "int n;"})
    assert "copy of" not in launch(machine, "cl", f"-I{windows_path(two)}", "-c", "k.cpp")


def test_wine_nvcc_takes_a_portable_msvc_when_a_project_replaces_its_flags(machine):
    write(
        machine.project, {"k.cu": KERNEL, "go.bat": "@set NVCC_APPEND_FLAGS=-O1\r\n@nvcc -E k.cu -o k.ii\r\n"}
    )
    machine.gpuwheel("run", "--backend", "cu130", "--arch", "8.6", "--", r".\go.bat")
    assert "twice" in (machine.project / "k.ii").read_text()


def test_wine_a_hit_sees_a_new_header_and_a_write_through_another_link(machine):
    write(
        machine.project,
        {"k.cpp": "#include <Sub/Value.h>\nint n = VALUE;", "late/sub/value.h": "#define VALUE 1"},
    )
    (machine.project / "early").mkdir()
    os.link(machine.project / "late/sub/value.h", machine.project / "link.h")
    argv = ("cl", "-Iearly", "-Ilate", "-c", "k.cpp")
    assert "1 compiled" in launch(machine, *argv)
    assert "1 reused" in launch(machine, *argv)
    (machine.project / "link.h").write_text("#define VALUE 2")
    assert "1 compiled" in launch(machine, *argv)
    write(machine.project, {"early/SUB/other.h": ""})
    assert "1 compiled" in launch(machine, *argv)
    write(machine.project, {"early/SUB/VALUE.H": "#error shadowed"})
    launch(machine, *argv, status=1)


def test_wine_the_pdb_server_of_a_run_ends_with_the_run(machine):
    starter = """
        #include <process.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
          _spawnl(_P_NOWAIT, "mspdbsrv.exe", "mspdbsrv", ".", "server", "1", "600000", "1", NULL);
          return getenv("_MSPDBSRV_ENDPOINT_") == NULL;
        }
    """
    folder = write(machine.project / "work", {"starter.c": starter})
    for source, program in ((ROOT / "tests/support/hungry.c", "mspdbsrv.exe"), ("starter.c", "starter.exe")):
        subprocess.run(
            ["x86_64-w64-mingw32-gcc-posix", "-static", source, "-o", program], cwd=folder, check=True
        )
    machine.gpuwheel("run", "--backend", "cpu", "--", r".\starter.exe", cwd=folder, timeout=120)
    machine.gpuwheel("run", "--backend", "cpu", "--", "cmd", "/c", "rmdir", "/s", "/q", "work")
    assert not folder.exists()


def test_wine_a_header_may_gain_a_link_during_the_compile_as_uv_gives_it(machine):
    compiler = r"""
        #include <stdio.h>
        #include <windows.h>
        int main(void) {
          puts("Note: including file: include\\a.h");
          fclose(fopen("k.obj", "w"));
          return !CreateHardLinkA("other/a.h", "include/a.h", NULL);
        }
    """
    files = {"fake/cl.c": compiler, "k.cpp": "#include <a.h>", "include/a.h": "", "other/b.h": ""}
    folder = write(machine.project, files)
    subprocess.run(["x86_64-w64-mingw32-gcc-posix", "cl.c", "-o", "cl.exe"], cwd=folder / "fake", check=True)
    machine.gpuwheel("launch", folder / "fake/cl.exe", "/Iinclude", "-c", "k.cpp")
    (event,) = machine.gpuwheel("cache", "why", "--json").json["files"]
    assert event["result"] == "compiled"


def test_wine_a_file_that_stops_at_an_ambiguous_std_gets_the_conforming_mode_once(machine):
    # As the real nvcc.exe and cl answer to `using namespace at`.
    compiler = r"""
        #include <stdio.h>
        #include <string.h>
        int main(int argc, char** argv) {
          const int conforming = strcmp(argv[argc - 1], "/permissive-") == 0;
          fputs(conforming ? "+" : "-", fopen("tries.txt", "a"));
          if (!conforming) puts("xutility(1557): error C2872: 'std': ambiguous symbol");
          return conforming ? 0 : 2;
        }
    """
    folder = write(machine.project, {"fake/nvcc.c": compiler, "k.cu": "using namespace at;"})
    subprocess.run(
        ["x86_64-w64-mingw32-gcc-posix", "nvcc.c", "-o", "nvcc.exe"], cwd=folder / "fake", check=True
    )
    for tries in ("-+", "-++"):
        result = machine.gpuwheel("launch", folder / "fake/nvcc.exe", "-c", "k.cu")
        assert (folder / "tries.txt").read_text() == tries
        assert "C2872" not in result.out and "[conforming-mode]" in result.err
