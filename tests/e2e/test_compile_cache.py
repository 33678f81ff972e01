"""The object cache, with real compilers and no torch headers."""

import os
import random
import shutil
import subprocess

import pytest
from support import cuda
from support.launching import assert_as_without_the_cache, launch, with_assembler
from support.program import executable
from support.projects import write

from tools.dev import install

ARCHS = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"]
KERNEL = """
    #include <factor.h>
    #if __CUDA_ARCH__ >= 900
    #include "hopper.h"
    #define EXTRA (HOPPER + 1)
    #else
    #define EXTRA 0
    #endif
    extern "C" __global__ void scale(int* x) { *x = *x * FACTOR + EXTRA; }
"""


def device_code(path):
    out = path.with_suffix(".fatbin")
    subprocess.run(["objcopy", "-O", "binary", "-j", ".nv_fatbin", path, out], check=True)
    assert out.stat().st_size
    return out.read_bytes()


def test_nvcc_misses_after_each_change_that_one_architecture_sees(gpuwheel, tmp_path):
    write(tmp_path, {"k.cu": KERNEL, "hopper.h": "#define HOPPER 1", "b/factor.h": "#define FACTOR 2"})
    command = [cuda.toolkit() / "bin/nvcc", *ARCHS, "-Ia", "-Ib", "-c", "k.cu", "-o", "k.o", "-MD"]
    seen = []

    def compile_anew(reason, **options):
        event = launch(gpuwheel, *command, **options)
        assert (event["result"], event["reason"]) == ("compiled", reason)
        assert device_code(tmp_path / "k.o") not in seen
        seen.append(device_code(tmp_path / "k.o"))

    compile_anew("it was not compiled before")
    write(tmp_path, {"k.cu": KERNEL.replace("+ 1", "+ 5")})
    compile_anew("the source changed")
    write(tmp_path, {"hopper.h": "#define HOPPER 7"})
    compile_anew("hopper.h changed")
    write(tmp_path, {"a/factor.h": "#ifndef FACTOR\n#define FACTOR 3\n#endif"})
    compile_anew("a/factor.h is new")
    compile_anew("the arguments changed", env={"NVCC_APPEND_FLAGS": "-DFACTOR=9"})

    (tmp_path / "k.d").unlink()
    assert launch(gpuwheel, *command, "--threads", "2")["result"] == "reused"
    assert "hopper.h" in (tmp_path / "k.d").read_text()
    assert device_code(tmp_path / "k.o") == seen[3]
    cuda.nvcc(*command[1:], cwd=tmp_path)
    assert device_code(tmp_path / "k.o") == seen[3]


def test_hipcc_misses_when_a_header_of_one_gpu_changes(gpuwheel, tmp_path):
    install.debian("hipcc")
    source = '#ifdef __gfx1030__\n#include "rdna.h"\n#endif\n__attribute__((device)) int k;\n'
    write(tmp_path, {"k.hip": source, "rdna.h": "// one"})
    command = ["hipcc", "--offload-arch=gfx1030", "--offload-arch=gfx90a", "-nogpuinc", "-c", "k.hip"]
    assert [launch(gpuwheel, *command)["result"] for _ in range(2)] == ["compiled", "reused"]
    write(tmp_path, {"rdna.h": "// two"})
    assert launch(gpuwheel, *command)["reason"] == "rdna.h changed"


def test_random_edits_give_the_same_object_with_and_without_the_cache(gpuwheel, tmp_path):
    source = """
        #include "one.h"
        #if __has_include(<maybe.h>)
        int maybe;
        #endif
        #define NAME <deep/two.h>
        #include NAME
        int values[] = {ONE, TWO, FLAG};
    """
    write(
        tmp_path,
        {"s/k.c": source, "c/one.h": "#define ONE 0", "c/deep/two.h": "#define TWO 0", "flags": "-DFLAG=0"},
    )
    command = ["gcc", "-Ia", "-isystem", "b", "-idirafter", "c", "@flags", "-c", "s/k.c", "-o"]
    texts = {"one.h": "#define ONE {}", "deep/two.h": "#define TWO {}", "maybe.h": "// {}"}
    edits = [(f"{folder}/{name}", text) for folder in "abs" for name, text in texts.items()]
    dice = random.Random(4)
    for _ in range(48):
        name, text = dice.choice([*edits, ("flags", "-DFLAG={}")])
        if name != "flags" and (tmp_path / name).exists():
            (tmp_path / name).unlink()
        else:
            write(tmp_path, {name: text.format(dice.randrange(1, 3))})
            os.utime(tmp_path / name, (1, 1))
        gpuwheel("launch", *command, "cached.o")
        subprocess.run([*command, "plain.o"], cwd=tmp_path, check=True)
        assert (tmp_path / "cached.o").read_bytes() == (tmp_path / "plain.o").read_bytes(), name
    stats = gpuwheel("cache", "stats", "--json").json
    assert stats["hits"] > 2 and stats["misses"] > 2 and stats["uncacheable"] == 0


def test_random_edits_give_the_same_device_code_with_and_without_the_cache(gpuwheel, tmp_path):
    write(tmp_path, {"k.cu": KERNEL, "hopper.h": "#define HOPPER 1", "b/factor.h": "#define FACTOR 2"})
    options = [*ARCHS, "-Ia", "-Ib", "-c", "k.cu", "-o"]
    edits = {"hopper.h": "HOPPER", "a/factor.h": "FACTOR", "b/factor.h": "FACTOR"}
    dice = random.Random(4)
    results = set()
    for _ in range(8):
        name = dice.choice(list(edits))
        write(tmp_path, {name: f"#define {edits[name]} {dice.randrange(1, 3)}"})
        results.add(launch(gpuwheel, cuda.toolkit() / "bin/nvcc", *options, "cached.o")["result"])
        cuda.nvcc(*options, "plain.o", cwd=tmp_path)
        assert device_code(tmp_path / "cached.o") == device_code(tmp_path / "plain.o"), name
    assert results == {"compiled", "reused"}


def test_a_move_hits_and_replays_but_another_torch_or_compiler_misses(gpuwheel, tmp_path):
    write(
        tmp_path / "one",
        {"src/k.c": "#include <version.h>\n#warning careful\nint v = V;", "torch/version.h": "#define V 1"},
    )
    moved = shutil.copytree(tmp_path / "one", tmp_path / "two words")

    def command(root, compiler="gcc"):
        return [compiler, "-I", root / "torch", "-MMD", "-MF", "k.d", "-c", root / "src/k.c", "-o", "k.o"]

    gpuwheel("launch", *command(tmp_path / "one"))
    assert f"{moved}/src/k.c:2:2: warning: #warning careful" in gpuwheel("launch", *command(moved)).err
    assert "two\\ words/torch/version.h" in (tmp_path / "k.d").read_text()
    assert gpuwheel("cache", "stats", "--json").json["hits"] == 1

    launch(gpuwheel, *command(tmp_path / "one"), "-g")
    assert launch(gpuwheel, *command(moved), "-g")["reason"] == "a path in the debug information changed"
    in_place = ["gcc", "-g", "-c", moved / "src/k.c", "-I"]
    launch(gpuwheel, *in_place, moved / "torch", "-Iunread")
    assert launch(gpuwheel, *in_place, moved / "torch", "-Iother")["result"] == "reused"
    assert "which has moved" in launch(gpuwheel, *in_place, tmp_path / "one/torch", "-Iother")["reason"]
    write(moved, {"torch/version.h": "#define V 2"})
    assert launch(gpuwheel, *command(moved))["reason"] == f"{moved}/torch/version.h changed"
    for level in ("-O1", "-O2"):
        write(tmp_path, {"my-gcc": f'#!/bin/sh\nexec gcc {level} "$@"\n'})
        (tmp_path / "my-gcc").chmod(0o755)
        assert launch(gpuwheel, *command(moved, "./my-gcc"))["reason"] == "the arguments changed"
    assert launch(gpuwheel, *command(moved, "g++"), "-O2")["reason"].endswith("the compiler changed")


def test_damage_and_a_full_cache_cost_only_a_compile(gpuwheel, tmp_path):
    write(tmp_path, {"k.c": "int n = 1;"})
    command = ["gcc", "-c", "k.c"]
    launch(gpuwheel, *command)
    good = (tmp_path / "k.o").read_bytes()
    for kind in ("object", "entry", "index"):
        (file,) = (gpuwheel.home / "cache").rglob(f"*.{kind}")
        file.write_bytes(file.read_bytes()[:-1] + b"?")
        assert launch(gpuwheel, *command)["result"] == "compiled"
        assert (tmp_path / "k.o").read_bytes() == good
    assert launch(gpuwheel, *command, env={"GPUWHEEL_CACHE_AUDIT": "1"})["reason"].endswith("was equal")
    launch(gpuwheel, *command, "-O2", env={"GPUWHEEL_CACHE_SIZE": "1K"})
    assert gpuwheel("cache", "stats", "--json").json["bytes"] <= 1024


@pytest.mark.parametrize(
    ("source", "status", "result"),
    [("char t[] = __TIME__;", 0, "uncacheable"), ("int broken(", 1, "failed")],
)
def test_what_cannot_be_cached_is_compiled_each_time(gpuwheel, tmp_path, source, status, result):
    write(tmp_path, {"k.c": source})
    assert [launch(gpuwheel, "gcc", "-c", "k.c", status=status)["result"] for _ in range(2)] == [result] * 2
    assert (tmp_path / "k.o").exists() == (status == 0)


def test_the_twin_of_a_header_that_is_read_once_is_watched(gpuwheel, tmp_path):
    header = "#pragma once\n#define V 1\n"
    write(
        tmp_path, {"a/v.h": header, "b/v.h": header, "k.c": '#include "a/v.h"\n#include "b/v.h"\nint v = V;'}
    )
    for folder in "ab":
        os.utime(tmp_path / folder / "v.h", (1, 1))
    launch(gpuwheel, "gcc", "-c", "k.c")
    write(tmp_path, {"b/v.h": header + "#undef V\n#define V 2\n"})
    assert launch(gpuwheel, "gcc", "-c", "k.c")["reason"] == "b/v.h changed"


def test_a_folder_that_is_named_twice_and_a_time_in_a_flag_count(gpuwheel, tmp_path):
    write(tmp_path, {"a/v.h": "int a;", "b/v.h": "int b;", "c/other.h": "", "k.c": "#include <v.h>"})
    for last in "ac":
        event = launch(gpuwheel, "gcc", "-I", tmp_path / "a", "-Ib", "-isystem", last, "-c", "k.c")
        assert event["result"] == "compiled"
    assert launch(gpuwheel, "gcc", "-Ia", "-DWHEN=__TIME__", "-c", "k.c")["result"] == "uncacheable"


def test_an_edit_to_the_specs_file_of_gcc_misses(gpuwheel, tmp_path):
    for value in ("first", "second"):
        write(tmp_path, {"k.c": "int NAME;", "lib/specs": f"*cpp:\n+ -DNAME={value}\n\n"})
        launch(gpuwheel, "gcc", "-c", "k.c", env={"LIBRARY_PATH": tmp_path / "lib"})
        assert value.encode() in (tmp_path / "k.o").read_bytes()


@pytest.mark.parametrize(
    ("source", "new"),
    [
        ('#include "d.h"\n#if HAVE_C\nint c;\n#endif', "c.h"),
        ('#if 0 /* two\nlines */ || __has_include("c.h")\nint c;\n#endif', "c.h"),
        ('#if __has_include ( "my conf.h" )\nint c;\n#endif', "my conf.h"),
        ('# /* a remark */ include "d.h"', "d.h"),
    ],
)
def test_a_new_header_misses_however_it_is_asked_for(gpuwheel, tmp_path, source, new):
    write(tmp_path, {"s/k.c": source, "i/d.h": '#define HAVE_C __has_include("c.h")'})
    before = assert_as_without_the_cache(gpuwheel, "gcc", "-Ii", "-c", "s/k.c")
    write(tmp_path / "s", {new: "int d;"})
    assert assert_as_without_the_cache(gpuwheel, "gcc", "-Ii", "-c", "s/k.c") != before


def test_an_edit_to_the_assembler_in_gccs_own_folders_misses(gpuwheel, tmp_path):
    for name in ("first", "second"):
        assembler = f'#!/bin/sh\nexec {shutil.which("as")} --defsym {name}=1 "$@"'
        write(tmp_path, {"k.c": "int n;", "tools/as": assembler})
        env = {"COMPILER_PATH": str(tmp_path / "tools")}
        assert name.encode() in assert_as_without_the_cache(gpuwheel, "gcc", "-c", "k.c", env=env)


def test_a_wrapper_misses_when_path_gives_it_another_compiler(gpuwheel, tmp_path):
    write(tmp_path, {"k.c": "int NAME;", "my-gcc": '#!/bin/sh\nexec cc "$@"'})
    for name in ("first", "second"):
        write(tmp_path, {f"{name}/cc": f'#!/bin/sh\nexec gcc -DNAME={name} "$@"'})
        env = {"PATH": f"{tmp_path / name}:{os.environ['PATH']}"}
        assert name.encode() in assert_as_without_the_cache(gpuwheel, "./my-gcc", "-c", "k.c", env=env)


def test_debug_information_names_the_link_through_which_the_folder_was_entered(gpuwheel, tmp_path):
    write(tmp_path, {"real/k.c": "int n;"})
    (tmp_path / "link").symlink_to("real")
    for folder in (tmp_path / "real", tmp_path / "link"):
        assert_as_without_the_cache(gpuwheel, "gcc", "-g", "-c", "k.c", env={"PWD": str(folder)}, cwd=folder)


def test_an_audit_warns_of_an_object_that_differs(gpuwheel, tmp_path):
    write(tmp_path, {"k.c": "int n;"})
    env = with_assembler(tmp_path, 'exec $AS --defsym key_$(cat unseen)=1 "$@"')
    for unseen, warns in (("11111111", False), ("11111111", False), ("22222222", True)):
        write(tmp_path, {"unseen": unseen})
        said = gpuwheel("launch", "gcc", "-c", "k.c", env={**env, "GPUWHEEL_CACHE_AUDIT": "1"}).err
        assert ("differs from a new one" in said) == warns


def test_a_wrapper_that_launches_again_does_not_wait_for_itself(gpuwheel, tmp_path):
    wrapper = f'#!/bin/sh\nexec {executable("linux")} launch g++ "$@"'
    write(tmp_path, {"my-g++": wrapper, "k.cpp": "#include <Python.h>\nint n;"})
    for minor in (11, 12):
        command = ("./my-g++", "-O2", "-I", python_headers(tmp_path, minor), "-c", "k.cpp")
        event = launch(gpuwheel, *command, env={"GPUWHEEL_JOBS": "1"}, timeout=120)
    assert event["result"] == "reused-across-pythons"


def test_another_cache_is_passed_over_and_this_one_can_be_emptied(gpuwheel, tmp_path):
    write(tmp_path, {"k.c": "int n;", "ccache": "#!/bin/sh\nexit 9"})
    command = ("./ccache", "gcc", "-c", "k.c")
    launch(gpuwheel, *command)
    gpuwheel("cache", "prune")
    assert launch(gpuwheel, *command)["result"] == "reused"
    for verb in ("prune", "clear"):
        gpuwheel("cache", verb, env={"GPUWHEEL_CACHE_SIZE": "1K"} if verb == "prune" else {})
        assert launch(gpuwheel, *command)["result"] == "compiled"


def test_the_launcher_works_wherever_the_compiler_does(gpuwheel, tmp_path):
    gpuwheel("launch", "gcc", "-xc", "-c", "/dev/stdin", "-o", "piped.o", stdin=b"int from_a_pipe;")
    assert b"from_a_pipe" in (tmp_path / "piped.o").read_bytes()
    write(tmp_path, {"k.c": "int n;", "a file": ""})
    assert launch(gpuwheel, "gcc", "-c", "k.c", env={"TMPDIR": tmp_path / "gone"})["result"] == "compiled"
    gpuwheel(
        "launch", "gcc", "-c", "k.c", "-o", "homeless.o", env={"GPUWHEEL_HOME": tmp_path / "a file/home"}
    )
    assert (tmp_path / "homeless.o").read_bytes() == (tmp_path / "k.o").read_bytes()


def python_headers(folder, minor):
    library = f'#ifdef _MSC_VER\n#pragma comment(lib,"python3{minor}.lib")\n#endif\n'
    state = f"typedef struct _ts {{ char fields[{minor}]; }} PyThreadState;\n"
    files = {
        "pyconfig.h": library,
        "patchlevel.h": f"#define PY_VERSION_HEX 0x03{minor:02x}0000\n",
        "Python.h": '#include "pyconfig.h"\n#include "patchlevel.h"\n' + state,
    }
    return write(folder / f"python3.{minor}", files)


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("int n = 1;", "reused-across-pythons"),
        ("int n = PY_VERSION_HEX;", "compiled"),
        ('#include "helper.h"\nint n = size();', "compiled"),
        (
            "#if PY_VERSION_HEX < 0x030c0000\nint n = __builtin_LINE();\n"
            "#else\nint n = __builtin_LINE();\n#endif",
            "compiled",
        ),
    ],
)
def test_another_python_gets_the_object_only_if_it_cannot_tell(gpuwheel, tmp_path, code, result):
    write(
        tmp_path,
        {
            "k.cpp": f"#include <Python.h>\n{code}",
            "helper.h": "inline int size() { return sizeof(PyThreadState); }",
        },
    )
    for minor in (11, 12):
        command = ["g++", "-O2", "-I", python_headers(tmp_path, minor), "-c", "k.cpp", "-o"]
        event = launch(gpuwheel, *command, "k.o")
    assert event["result"] == result
    subprocess.run([*command, "plain.o"], cwd=tmp_path, check=True)
    assert (tmp_path / "k.o").read_bytes() == (tmp_path / "plain.o").read_bytes()
    free_threaded = shutil.copytree(tmp_path / "python3.12", tmp_path / "python3.12t")
    assert launch(gpuwheel, "g++", "-O2", "-I", free_threaded, "-c", "k.cpp")["result"] == "compiled"
    debug = write(python_headers(tmp_path, 13), {"pyconfig.h": "#define Py_DEBUG 1"})
    assert (
        launch(gpuwheel, "g++", "-O2", "-I", debug, "-c", "k.cpp")["reason"] == "the kind of Python changed"
    )


def test_nvcc_compares_the_passes_of_every_architecture_across_pythons(gpuwheel, tmp_path):
    body = "__global__ void k(int* x) {\n#if __CUDA_ARCH__ >= 900\n*x = VALUE;\n#endif\n}"
    write(tmp_path, {"k.cu": "#include <Python.h>\n" + body})
    for value, result in (("1", "reused-across-pythons"), ("PY_VERSION_HEX", "compiled")):
        command = [cuda.toolkit() / "bin/nvcc", *ARCHS, f"-DVALUE={value}", "-c", "k.cu", "-I"]
        events = [launch(gpuwheel, *command, python_headers(tmp_path, minor)) for minor in (11, 12)]
        assert events[1]["result"] == result, events


def test_a_reused_coff_object_names_no_import_library_of_another_python(gpuwheel, tmp_path):
    install.debian("clang", "lld")
    (tmp_path / "clang-cl").symlink_to(shutil.which("clang"))
    write(tmp_path, {"k.c": "#include <Python.h>\n__declspec(dllexport) int f(void) { return 1; }"})
    command = ["./clang-cl", "/O2", "/Zl", "/showIncludes", "-c", "k.c", "/Fok.obj", "-I"]
    gpuwheel("launch", *command, python_headers(tmp_path, 11))
    out = gpuwheel("launch", *command, python_headers(tmp_path, 12)).out
    assert gpuwheel("cache", "stats", "--json").json["hits_across_pythons"] == 1
    assert f"Note: including file: {tmp_path}/python3.12/pyconfig.h\n" in out
    subprocess.run(["lld-link", "/dll", "/noentry", "k.obj"], cwd=tmp_path, check=True)
