"""Many compiles together: the budget, the build tools, shards and the shared cache."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from support.index import serve
from support.launching import with_assembler
from support.program import wait_until
from support.projects import CELL, KERNEL, finding_ids, is_alive, plain_project, torch_project, write

from tools.dev import install
from tools.dev.build import WINDOWS_PACKAGES, use_build_tools

RUN = ("run", "--backend", "cpu")
HUNGRY = Path(__file__).parents[1] / "support/hungry.c"
SETUP = """
    from setuptools import Extension, setup
    setup(name="plain", version="1.0", packages=["plain"],
          ext_modules=[Extension(f"plain.{m}", [f"{m}{n}.c" for n in range(3)], extra_compile_args=["-g0"])
                       for m in "ab"])
"""


@pytest.fixture
def hungry(either_gpuwheel, tmp_path):
    windows = either_gpuwheel.system == "windows"
    if windows:
        install.debian(*WINDOWS_PACKAGES)
    compiler = "x86_64-w64-mingw32-gcc-posix" if windows else "gcc"
    program = tmp_path / "hungry.exe"
    subprocess.run([compiler, "-static", HUNGRY, "-o", program], check=True)
    return program


def paired_compiler(folder):
    """Each compile waits until another has begun."""
    return f"""
        #!/bin/sh
        case "$*" in *" -c "*)
          touch {folder}/began-$$
          for n in $(seq 600); do [ $(ls {folder}/began-* | wc -l) -gt 1 ] && break; sleep 0.1; done
          [ $n = 600 ] && exit 9
        esac
        exec gcc "$@"
    """


def room_for_one(gpuwheel):
    """A budget that holds the largest compile so far, and not even the first moments of a second."""
    return str(max(event["peak"] for event in gpuwheel("cache", "why", "--json").json["files"]) + (4 << 20))


def test_the_budget_decides_how_many_run(either_gpuwheel, hungry, tmp_path):
    def most_at_once(budget):
        env = {"GPUWHEEL_MEMORY": budget, "GPUWHEEL_JOBS": "8"}
        jobs = [
            either_gpuwheel.start("launch", hungry, tmp_path, name, "60", "600", seconds, env=env)
            for name in "ab"
        ]
        errors = [job.communicate()[1].decode() for job in jobs]
        assert [job.returncode for job in jobs] == [0, 0], errors
        return max(int((tmp_path / f"{name}.log").read_text().split()[-1]) for name in "ab"), errors

    seconds = "2"
    assert most_at_once("1G")[0] == 2
    assert most_at_once(room_for_one(either_gpuwheel)) == (1, ["", ""])
    count, errors = most_at_once("30M")
    assert count == 1 and "even alone" in errors[0]


def test_the_younger_of_two_that_outgrow_the_budget_is_stopped_and_run_again(
    either_gpuwheel, hungry, tmp_path
):
    env = {"GPUWHEEL_MEMORY": "300M", "GPUWHEEL_JOBS": "8"}
    jobs = []
    for name, size, seconds in (("old", "140", "10"), ("young", "200", "1")):
        jobs.append(either_gpuwheel.start("launch", hungry, tmp_path, name, size, "100", seconds, env=env))
        wait_until((tmp_path / f"{name}.running").exists, jobs[-1])
    assert [(job.communicate()[1], job.returncode) for job in jobs] == [(b"", 0)] * 2
    events = either_gpuwheel("cache", "why", "--json").json["files"]
    assert {"young" in event["source"].split(): event["restarts"] for event in events} == {False: 0, True: 1}


def test_two_runs_share_one_budget(gpuwheel, tmp_path):
    subprocess.run(["gcc", HUNGRY, "-o", "hungry"], cwd=tmp_path, check=True)
    script = '"$GPUWHEEL_LAUNCHER" launch ./hungry . $0 60 600 2'
    # The first round teaches gpuwheel what each compile needs.
    for is_first in (True, False):
        limits = ("--memory", "1G" if is_first else room_for_one(gpuwheel), "--jobs", "8")
        runs = [gpuwheel.start(*RUN, *limits, "--", "sh", "-c", script, name) for name in "ab"]
        said = [run.communicate()[1] for run in runs]
        assert [run.returncode for run in runs] == [0, 0], said
    assert [(tmp_path / f"{name}.log").read_text().split()[-1] for name in "ab"] == ["1", "1"]


def test_a_killed_launcher_takes_the_compilers_children_along(gpuwheel, tmp_path):
    write(
        tmp_path,
        {"my-gcc": "#!/bin/sh\nsleep 600 & echo $! > child.new; mv child.new child; wait", "k.c": ""},
    )
    with gpuwheel.start("launch", "./my-gcc", "-c", "k.c") as launcher:
        wait_until((tmp_path / "child").exists, launcher)
        launcher.kill()
    wait_until(lambda: not is_alive(int((tmp_path / "child").read_text())))


def test_a_projects_own_limit_on_ninja_gives_way(gpuwheel, tmp_path):
    rule = "rule compile\n  command = $cxx -c $in -o $out $post_cflags\n"
    builds = "".join(f"build {name}.o: compile {name}.c\n" for name in "abcdef")
    sources = {f"{name}.c": f"int {name};" for name in "abcdef"}
    write(
        tmp_path,
        {"build.ninja": f"cxx = ./my-gcc\n{rule}{builds}", "my-gcc": paired_compiler(tmp_path), **sources},
    )
    # As torch starts it under MAX_JOBS=1.
    start = f"import subprocess; subprocess.check_call(['{use_build_tools()}/ninja', '-v', '-j', '1'])"
    said = gpuwheel(*RUN, "--jobs", "2", "--memory", "16G", "--", sys.executable, "-c", start).err
    assert "6 compiled" in said and "Slowest" in said and "Largest" in said


def test_under_wine_the_shared_pdb_server_is_neither_counted_nor_stopped(gpuwheel_exe, tmp_path):
    install.debian(*WINDOWS_PACKAGES)
    starter = """
        #include <process.h>
        #include <windows.h>
        int main(void) {
          _spawnl(_P_NOWAIT, "mspdbsrv.exe", "mspdbsrv", ".", "server", "300", "3000", "4", NULL);
          Sleep(1500);
        }
    """
    write(tmp_path, {"starter.c": starter})
    for source, program in ((HUNGRY, "mspdbsrv.exe"), ("starter.c", "starter.exe")):
        subprocess.run(
            ["x86_64-w64-mingw32-gcc-posix", "-static", source, "-o", program], cwd=tmp_path, check=True
        )
    gpuwheel_exe("launch", tmp_path / "starter.exe")
    (event,) = gpuwheel_exe("cache", "why", "--json").json["files"]
    assert 0 < event["peak"] < 200 << 20
    wait_until((tmp_path / "server.log").exists)


def test_after_an_interruption_only_the_compile_in_flight_is_done_again(gpuwheel, tmp_path):
    assembler = '[ -e quick.o ] && [ ! -e again ] && { touch begun; sleep 600; }\nexec $AS "$@"'
    gpuwheel.variables.update(with_assembler(tmp_path, assembler))
    write(tmp_path, {"quick.c": "int a;", "slow.c": "int b;"})
    both = 'for name in quick slow; do "$GPUWHEEL_LAUNCHER" launch gcc -c $name.c; done'
    first = gpuwheel.start(*RUN, "--", "sh", "-c", both)
    wait_until((tmp_path / "begun").exists, first)
    first.terminate()
    first.communicate()
    assert first.returncode == 130
    (tmp_path / "again").touch()
    assert "1 compiled, 1 reused" in gpuwheel(*RUN, "--", "sh", "-c", both).err


def test_the_cache_works_under_wine(gpuwheel_exe, tmp_path):
    install.debian(*WINDOWS_PACKAGES)
    stand_in = r"""
        #include <stdio.h>
        int main(void) {
          puts("k.cpp\nHinweis: Einlesen der Datei:  include\\a.h");
          return fputc(fgetc(fopen("include/a.h", "r")), fopen("k.obj", "w")) == EOF;
        }
    """
    write(tmp_path, {"cl.c": stand_in, "k.cpp": "#include <a.h>", "include/a.h": "1"})
    subprocess.run(["x86_64-w64-mingw32-gcc-posix", "cl.c", "-o", "cl.exe"], cwd=tmp_path, check=True)
    for text in "112":
        write(tmp_path, {"include/a.h": text, "k.obj": ""})
        out = gpuwheel_exe(
            "launch", tmp_path / "cl.exe", "/showIncludes", "/Iinclude", "-c", "k.cpp", "/Fok.obj"
        ).out
        assert (tmp_path / "k.obj").read_text() == text
        assert "Hinweis: Einlesen der Datei:" in out
    stats = gpuwheel_exe("cache", "stats", "--json").json
    assert (stats["hits"], stats["misses"]) == (1, 2)


def test_a_compile_that_ran_out_of_memory_is_tried_once_more(gpuwheel, tmp_path):
    script = (
        "echo $TMPDIR >> tries; [ -e once ] && exit; touch once; echo 'LLVM ERROR: out of memory'; exit 1"
    )
    assert gpuwheel("launch", "sh", "-c", script).out == ""
    folders = (tmp_path / "tries").read_text().split()
    assert len(folders) == 2 and not Path(folders[0]).exists()
    gpuwheel("launch", "sh", "-c", "kill -9 $$", status=137)


def test_cmake_compiles_through_the_launcher(gpuwheel, tmp_path):
    write(
        tmp_path,
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_library(p k.c)",
            "k.c": "int n;",
        },
    )
    cmake = use_build_tools() / "cmake"
    script = f"{cmake} -GNinja -B $0 -DCMAKE_C_COMPILER_WORKS=1 && {cmake} --build $0"
    assert "1 compiled, 0 reused" in gpuwheel(*RUN, "--", "sh", "-c", script, "one").err
    assert "0 compiled, 1 reused" in gpuwheel(*RUN, "--", "sh", "-c", script, "two").err


def test_a_shared_cache_is_read_by_all_and_written_by_the_runs_that_say_so(gpuwheel, bucket, tmp_path):
    write(tmp_path, {"k.c": "int n;"})
    compile_it = (sys.executable, "-c", "import subprocess; subprocess.check_call(['gcc', '-c', 'k.c'])")

    may_write = {"GPUWHEEL_SHARED_CACHE_WRITE": "1"}

    def on(machine, **more):
        env = {
            **bucket.variables,
            "GPUWHEEL_SHARED_CACHE": bucket.address,
            "GPUWHEEL_CACHE_DIR": tmp_path / machine,
        }
        return gpuwheel(*RUN, "--", *compile_it, env={**env, **more}).err

    assert "1 compiled" in on("untrusted")
    assert "1 compiled" in on("barred", GPUWHEEL_SHARED_CACHE_READ_ONLY="1", **may_write)
    assert not bucket.keys()
    assert "1 compiled" in on("first", **may_write)
    assert "1 reused" in on("second")
    refused = on("third", AWS_SECRET_ACCESS_KEY="wrong")
    assert "cannot read the shared cache" in refused and "1 compiled" in refused
    with serve(tmp_path) as gone:
        pass
    lost = on("fourth", **{name: gone for name in bucket.variables if "ENDPOINT" in name})
    assert "cannot read the shared cache" in lost and "1 compiled" in lost
    folder = {"GPUWHEEL_SHARED_CACHE": tmp_path / "share"}
    assert "1 compiled" in on("fifth", **folder, **may_write)
    assert "1 reused" in on("sixth", **folder)


def test_shards_share_out_every_extension_and_a_last_run_links(builder, tmp_path):
    sources = {f"{m}{n}.c": f"int {m}{n};" for m in "ab" for n in range(3)}
    project = plain_project(tmp_path / "p", files={"setup.py": SETUP, **sources})
    shards = [
        builder("build", project, *CELL, "--shard", f"{k}/2", "--json").json["cells"][0] for k in (1, 2)
    ]
    assert [(cell["status"], cell["artifact"]) for cell in shards] == [("partial", None)] * 2
    assert (
        sorted(cell["compiled"] for cell in shards)[0] > 0 and sum(cell["compiled"] for cell in shards) == 6
    )
    assert not list(tmp_path.glob("dist/*"))
    result = builder("build", project, *CELL, "--json").json
    assert [result["cells"][0][key] for key in ("status", "compiled", "reused")] == ["built", 0, 6]
    spans = [
        item for item in json.loads(Path(result["trace"]).read_text())["traceEvents"] if item["ph"] == "X"
    ]
    assert sorted(span["name"] for span in spans) == sorted(sources)


def test_a_time_limit_stops_the_run_cleanly(builder, tmp_path):
    project = plain_project(tmp_path / "p", 'before = [["sleep", "600"]]')
    (cell,) = builder("build", project, *CELL, "--time-limit", "2s", "--json", status=1).json["cells"]
    assert (cell["status"], finding_ids(cell)) == ("partial", ["time-limit"])


def test_a_torch_build_goes_on_where_it_failed(builder, tmp_path):
    project = torch_project(tmp_path / "p", files={"gpuwheel.toml": '[build]\ntest = ["false"]'})
    command = ("build", project, *CELL, "--arch", "8.0", "--json")
    first, second = (builder(*command, status=1).json["cells"][0] for _ in range(2))
    assert (first["compiled"], first["reused"], second["compiled"], second["reused"]) == (2, 0, 0, 2)
    assert finding_ids(second) == ["test-failed"]


def test_a_kernel_with_line_information_and_torchs_headers_serves_a_second_python(builder, tmp_path):
    kernel = "#include <Python.h>\n#include <c10/macros/Macros.h>\n" + dedent(KERNEL)
    options = 'extra_compile_args={"cxx": [], "nvcc": ["-O2", "-lineinfo"]}'
    # Projects of one name share a work folder, which a test on the other worker may hold.
    project = torch_project(tmp_path / "with-lines", files={"kernel.cu": kernel}, options=options)
    command = ("build", project, *CELL, "--python", "3.12", "--arch", "8.0", "--audit-cache", "--json")
    cells = builder(*command).json["cells"]
    assert [finding_ids(cell, "warning") for cell in cells] == [[], []]
    (event,) = builder("cache", "why", "kernel.cu", "--json").json["files"]
    assert event["reason"] == "it was audited, and the cached object was equal"


def test_a_kernel_with_all_of_torch_extension_h_serves_a_second_python(builder, tmp_path):
    kernel = "#include <torch/extension.h>\n" + dedent(KERNEL)
    kernel += "at::Tensor like(const at::Tensor& x) { return torch::empty_like(x); }"
    project = torch_project(tmp_path / "p", files={"kernel.cu": kernel})
    builder("build", project, *CELL, "--python", "3.12", "--arch", "8.0")
    (event,) = builder("cache", "why", "kernel.cu", "--json").json["files"]
    assert event["result"] in ("reused", "reused-across-pythons")


def test_an_abi3_wheel_is_built_once(builder, tmp_path):
    setup = """
        from setuptools import Extension, setup
        setup(name="plain", version="1.0", ext_modules=[Extension("k", ["k.c"], py_limited_api=True)],
              options={"bdist_wheel": {"py_limited_api": "cp310"}})
    """
    source = """
        #define Py_LIMITED_API 0x030a0000
        #include <Python.h>
        PyObject* one(void) { return PyLong_FromLong(1); }
    """
    project = plain_project(tmp_path / "p", files={"setup.py": setup, "k.c": source})
    cells = builder("build", project, *CELL, "--python", "3.12", "--json").json["cells"]
    assert [cell["compiled"] + cell["reused"] for cell in cells] == [1, 0]
    assert cells[0]["artifact"] == cells[1]["artifact"] and "-cp310-abi3-" in cells[0]["artifact"]


def test_without_ninja_an_extensions_sources_compile_together_and_a_failure_stops_the_build(
    builder, tmp_path
):
    setup = f"""
        import os
        from setuptools import Extension, setup
        os.environ["CC"] = "{tmp_path}/my-gcc"
        setup(name="plain", version="1.0", ext_modules=[Extension("both", ["a.c", "b.c"])])
    """
    write(tmp_path, {"my-gcc": paired_compiler(tmp_path)})
    project = plain_project(tmp_path / "p", files={"setup.py": setup, "a.c": "int a;", "b.c": "int b;"})
    command = ("build", project, *CELL, "--jobs", "2", "--memory", "16G", "--json")
    assert builder(*command).json["cells"][0]["compiled"] == 2
    write(project, {"a.c": "int broken("})
    (cell,) = builder(*command, status=1).json["cells"]
    log = Path(cell["log"]).read_text()
    assert "a.c:1:1: error" in log and "-shared" not in log


def test_a_project_that_looks_at_each_object_gets_its_compiles_in_order(builder, tmp_path):
    setup = """
        from setuptools import Extension, setup
        from setuptools.command.build_ext import build_ext

        class Own(build_ext):
            def build_extensions(self):
                stock = self.compiler._compile
                self.compiler._compile = lambda made, *more: (stock(made, *more), open(made).close())
                super().build_extensions()

        setup(name="plain", ext_modules=[Extension("both", ["a.c", "b.c"])], cmdclass={"build_ext": Own})
    """
    project = plain_project(tmp_path / "p", files={"setup.py": setup, "a.c": "int a;", "b.c": "int b;"})
    assert builder("build", project, *CELL, "--jobs", "2", "--json").json["cells"][0]["compiled"] == 2


def test_only_a_compile_whose_failure_fails_the_build_is_required(builder, tmp_path):
    compiler = f"""
        #!/bin/sh
        for word; do
          case $word in [a-z]*.c) echo $word=$GPUWHEEL_COMPILES_REQUIRED >> {tmp_path}/seen;; esac
        done
        exec gcc "$@"
    """
    setup = f"""
        import os
        from setuptools import Extension, setup
        from setuptools.command.build_ext import build_ext

        class Own(build_ext):
            def build_extensions(self):
                self.compiler.compile(["probe.c"])
                super().build_extensions()

            def build_extension(self, ext):
                if ext.name != "caught":
                    return super().build_extension(ext)
                try:
                    super().build_extension(ext)
                except Exception:
                    pass

        os.environ["CC"] = "{tmp_path}/my-gcc"
        names = ("caught", "optional", "needed")
        modules = [Extension(n, [n + ".c"], optional=n == "optional") for n in names]
        setup(name="plain", ext_modules=modules, cmdclass={{"build_ext": Own}})
    """
    write(tmp_path, {"my-gcc": compiler})
    sources = {f"{name}.c": "int n;" for name in ("probe", "caught", "optional")}
    project = plain_project(tmp_path / "p", files={"setup.py": setup, "needed.c": "int broken(", **sources})
    builder("build", project, *CELL, status=1)
    assert (tmp_path / "seen").read_text().split() == ["probe.c=", "caught.c=", "optional.c=", "needed.c=1"]
