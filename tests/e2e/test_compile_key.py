"""Inputs that no compiler lists, and the paths inside an object. Each is in the key, or nothing is cached."""

import os
import shutil
import zipfile

import pytest
from support import cuda
from support.index import stand_in_torch
from support.launching import assert_as_without_the_cache, compile_c, launch, with_assembler
from support.projects import plain_project, write


def result_of_last(gpuwheel):
    return max(gpuwheel("cache", "why", "--json").json["files"], key=lambda event: event["began"])["result"]


def test_a_shared_library_of_the_compiler_counts(gpuwheel, tmp_path):
    assembler = f"""
        #include <unistd.h>
        char* option(void);
        int main(int n, char** argv) {{
          char* words[64] = {{"as", option()}};
          for (int i = 1; i < n; ++i) words[i + 1] = argv[i];
          return execv("{shutil.which("as")}", words);
        }}
    """

    def library(folder, name):
        source = f'char* option(void) {{ return "--defsym={name}=1"; }}'
        compile_c(tmp_path / folder / "liboption.so", source, "-shared", "-fPIC")

    def assert_object_has(name, result):
        assert name.encode() in assert_as_without_the_cache(gpuwheel, "gcc", "-c", "k.c", env=env)
        assert result_of_last(gpuwheel) == result

    write(tmp_path, {"k.c": "int n;"})
    library("late", "first")
    compile_c(tmp_path / "tools/as", assembler, f"-L{tmp_path}/late", "-loption")
    env = {"COMPILER_PATH": str(tmp_path / "tools"), "LD_LIBRARY_PATH": f"{tmp_path}/early:{tmp_path}/late"}
    assert_object_has("first", "compiled")
    assert_object_has("first", "reused")
    library("late", "second")
    assert_object_has("second", "compiled")
    library("early", "third")
    assert_object_has("third", "compiled")


@pytest.mark.parametrize(
    ("variable", "name", "text"),
    [
        ("LIBRARY_PATH", "specs", "*cpp:\n+ -DNAME=arrived\n\n"),
        ("COMPILER_PATH", "as", f'#!/bin/sh\nexec {shutil.which("as")} --defsym arrived=1 "$@"'),
    ],
    ids=["specs", "assembler"],
)
def test_a_file_that_arrives_in_gccs_own_folders_misses(gpuwheel, tmp_path, variable, name, text):
    write(tmp_path, {"k.c": "int NAME;", "own/other": ""})
    env = {variable: str(tmp_path / "own")}
    assert [launch(gpuwheel, "gcc", "-c", "k.c", env=env)["result"] for _ in range(2)] == [
        "compiled",
        "reused",
    ]
    write(tmp_path / "own", {name: text})
    assert b"arrived" in assert_as_without_the_cache(gpuwheel, "gcc", "-c", "k.c", env=env)


@pytest.mark.parametrize(
    ("test", "again"),
    [
        ("#define TEXT(x) #x\n#define NAMED(x) TEXT(x.h)\n#if __has_include(NAMED(new))", "uncacheable"),
        ("#define HAS(x) __has_include(<x.h>)\n#if HAS(new)", "uncacheable"),
        ('#include "i/one.h"\n#define TWO ONE\n#if __has_include(TWO)', "reused"),
    ],
    ids=["pasted", "pieced", "two-macros"],
)
def test_a_name_that_macros_give_to_has_include_counts(gpuwheel, tmp_path, test, again):
    write(tmp_path, {"s/k.c": f"{test}\nint found;\n#endif", "s/i/one.h": '#define ONE "new.h"'})
    command = ("gcc", "-c", "s/k.c", *(["-Is"] if "<" in test else []))
    assert [launch(gpuwheel, *command)["result"] for _ in range(2)][1] == again
    write(tmp_path, {"s/new.h": ""})
    assert b"found" in assert_as_without_the_cache(gpuwheel, *command)


def test_equal_headers_under_pragma_once_count_as_one_only_while_their_times_agree(gpuwheel, tmp_path):
    header = "#pragma once\n+ 1\n"
    write(tmp_path, {"a/v.h": header, "b/v.h": header})
    write(tmp_path, {"k.c": 'int n = 0\n#include "a/v.h"\n#include "b/v.h"\n;'})
    os.utime(tmp_path / "a/v.h", (1, 1))
    objects = []
    for second in (1, 5, 1):
        os.utime(tmp_path / "b/v.h", (second, second))
        objects.append(assert_as_without_the_cache(gpuwheel, "gcc", "-c", "k.c"))
    assert objects[0] == objects[2] != objects[1]
    assert result_of_last(gpuwheel) == "reused"


@pytest.mark.parametrize("kind", ["script", "program"])
def test_a_wrapper_that_may_do_anything_is_not_cached(gpuwheel, tmp_path, kind):
    script = '#!/bin/sh\nexec gcc -DNAME=$(cat unseen) "$@"'
    write(tmp_path, {"k.c": "int NAME;", "my-gcc" if kind == "script" else "inner": script})
    if kind == "program":
        source = '#include <unistd.h>\nint main(int n, char** argv) { return execv("inner", argv); }'
        compile_c(tmp_path / "my-gcc", source)
    for name in ("first", "second"):
        write(tmp_path, {"unseen": name})
        assert name.encode() in assert_as_without_the_cache(gpuwheel, "./my-gcc", "-c", "k.c")
    assert result_of_last(gpuwheel) == "uncacheable"


@pytest.mark.parametrize(
    ("meanwhile", "result"),
    [
        ("touch other.o", "compiled"),
        ("ln A/sub/v.h B/hard.h", "compiled"),
        ("ln -f B/sub/v.h A/sub/v.h", "uncacheable"),
        ("echo >> A/sub/v.h", "uncacheable"),
        ("ln -sfn B inc", "uncacheable"),
        ("ln -sfn B inc; ln -sfn A inc", "uncacheable"),
        ("mv A old; mv B A", "uncacheable"),
        ("mv A old; mv old A", "uncacheable"),
        ("mv A/sub old; mv B/sub A/sub", "uncacheable"),
        ("ln -sfn ../../B/sub/v.h A/sub/link.h", "uncacheable"),
        ("rm maybe.h", "uncacheable"),
        ("rm A/sub/maybe.h", "uncacheable"),
    ],
)
def test_a_file_or_path_that_changes_during_the_compile_is_not_cached(gpuwheel, tmp_path, meanwhile, result):
    env = with_assembler(tmp_path, f'{meanwhile}\nexec $AS "$@"')
    tests = '#if __has_include("maybe.h") && __has_include(<sub/maybe.h>) && !__has_include("no.h")\n#endif'
    headers = {f"{name}/sub/v.h": f"extern int {name};" for name in "AB"}
    write(tmp_path, {"k.c": f"#include <sub/link.h>\n{tests}", **headers})
    write(tmp_path, {"maybe.h": "", "A/sub/maybe.h": "", "B/sub/maybe.h": ""})
    for link, target in (("inc", "A"), ("A/sub/link.h", "v.h"), ("B/sub/link.h", "v.h")):
        (tmp_path / link).symlink_to(target)
    assert launch(gpuwheel, "gcc", "-Iinc", "-c", "k.c", env=env)["result"] == result


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("const char* s = __FILE__;", ""),
        ("", "const char* h = __FILE__;"),
        ("const char* s = __builtin_FILE();", ""),
    ],
)
def test_an_object_that_names_a_file_is_not_reused_in_another_tree(gpuwheel, tmp_path, source, header):
    for tree in (tmp_path / "one", tmp_path / "two"):
        write(tree, {"k.cpp": f"#include <v.h>\n{source}", "i/v.h": header})
        made = assert_as_without_the_cache(gpuwheel, "g++", "-I", tree / "i", "-c", tree / "k.cpp")
        assert bytes(tree) in made


def test_device_code_that_names_its_file_is_not_reused_in_another_tree(gpuwheel, tmp_path):
    for tree in (tmp_path / "one", tmp_path / "two"):
        write(tree, {"k.cu": "__global__ void k(const char** out) { *out = __FILE__; }"})
        options = ("-arch=sm_80", "-Xfatbin", "-compress=false", "-c", tree / "k.cu")
        gpuwheel("launch", cuda.toolkit() / "bin/nvcc", *options)
        assert bytes(tree / "k.cu") in (tmp_path / "k.o").read_bytes()


def test_an_object_names_torchs_headers_alike_in_every_environment(gpuwheel, tmp_path):
    write(tmp_path, {"k.c": "#include <v.h>"})
    for environment, result in (("one", "compiled"), ("two", "reused")):
        headers = write(
            tmp_path / environment / "site-packages/torch/include", {"v.h": "char h[] = __FILE__;"}
        )
        assert launch(gpuwheel, "gcc", "-I", headers, "-c", "k.c")["result"] == result
        made = (tmp_path / "k.o").read_bytes()
        assert b"torch/include/v.h" in made and b"site-packages" not in made


def test_a_wheel_holds_no_path_of_the_machine_and_its_objects_serve_another_home(gpuwheel, tmp_path):
    stand_in_torch(tmp_path / "mirror/torch", "2.7.1+cpu", None)
    setup = """
        import os
        from setuptools import Extension, setup
        module = Extension("plain.k", ["k.c"], include_dirs=[os.path.abspath("i")], extra_compile_args=["-g"])
        setup(name="plain", version="1.0", packages=["plain"], ext_modules=[module])
    """
    files = {"setup.py": setup, "k.c": "#include <v.h>", "i/v.h": "char where[] = __FILE__;"}
    project = plain_project(tmp_path / "p", files=files)
    shared = {"GPUWHEEL_TORCH_INDEX": tmp_path / "mirror/torch", "GPUWHEEL_CACHE_DIR": tmp_path / "cache"}
    options = ("--python", "3.11", "--torch", "2.7.1", "--backend", "cpu", "--json")
    for home, reused in (("one", 0), ("two", 1)):
        env = {**shared, "GPUWHEEL_HOME": tmp_path / home}
        (cell,) = gpuwheel("build", project, *options, "--out", f"dist-{home}", env=env).json["cells"]
        assert cell["reused"] == reused
        with zipfile.ZipFile(tmp_path / cell["artifact"]) as wheel:
            (module,) = (wheel.read(name) for name in wheel.namelist() if name.endswith(".so"))
        assert b"./i/v.h" in module and bytes(tmp_path) not in module
