"""A wheel holds the whole project at one moment, and is up to date only while all that it read is."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.index import stand_in_torch
from support.projects import commit_all, git, member, plain_project, write

CELL = ("--python", "3.11", "--torch", "2.7.1", "--backend", "cpu")
SETUP = """
    from setuptools import find_packages, setup
    setup(name="plain", version="1.0", packages=find_packages(), package_data={"plain": ["*.sh"]})
"""
LIST_FILES = """
    import os
    paths = [os.path.join(top, name) for top, _, files in os.walk("..", followlinks=True) for name in files]
    times = {path[3:]: os.stat(path).st_mtime for path in paths if ".git/" not in path}
    open("plain/seen.py", "w").write(repr(times))
"""
LARGE = 257 << 20


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    for version in ("2.7.1+cpu", "2.8.0+cpu"):
        stand_in_torch(folder / "mirror", version, None)
    return folder


@pytest.fixture
def builder(gpuwheel, shared):
    """With one home for all tests here, and a torch that takes no time to install or load."""
    gpuwheel.home = shared / "home"
    gpuwheel.variables["GPUWHEEL_TORCH_INDEX"] = shared / "mirror"
    return gpuwheel


def build(builder, project, *options):
    return builder("build", project, *CELL, "--json", *options).json["cells"][0]


def names_in(cell):
    with zipfile.ZipFile(cell["artifact"]) as wheel:
        return {name for name in wheel.namelist() if ".dist-info" not in name}


def large_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.truncate(path, LARGE)


def test_a_checkout_during_a_run_reaches_no_cell(builder, tmp_path):
    project = tmp_path / "p"
    config = f"""
        [[override]]
        when = {{ torch = "2.7" }}
        before = [["git", "-C", "{project}", "checkout", "-q", "wip"]]
        [[override]]
        when = {{ torch = "2.8" }}
        patches = ["new.patch"]
        before = [["sh", "-c", "git rev-parse HEAD > plain/commit.py"]]
    """
    patch = "--- /dev/null\n+++ b/plain/new.py\n@@ -0,0 +1 @@\n+main\n"
    commit = commit_all(plain_project(project, config, {"new.patch": patch}))
    git(project, "checkout", "-b", "wip")
    commit_all(
        write(project, {"plain/__init__.py": "VALUE = 2\n", "new.patch": patch.replace("main", "wip")})
    )
    git(project, "checkout", "-")
    second = builder("build", project, *CELL, "--torch", "2.8.0", "--json").json["cells"][1]["artifact"]
    assert git(project, "branch", "--show-current") == "wip"
    found = [member(second, name) for name in ("__init__.py", "new.py", "commit.py")]
    assert found == ["VALUE = 1\n", "main\n", f"{commit}\n"]


def test_untracked_files_that_a_build_may_need_are_copied(builder, tmp_path):
    files = {"list.py": LIST_FILES, "MANIFEST.in": "include vendor/dep.whl ../made/table.inc"}
    project = plain_project(tmp_path / "repo/p", 'before = [["python", "list.py"]]', files)
    commit_all(write(tmp_path / "repo", {".gitignore": "*.so\n*.dll\n*.bin\n*.o\nmade/\ndata"}))
    prebuilt = ["p/plain/libbundled.so", "p/plain/bundled.dll", "p/plain/plugin.so", "p/objects/fast.o"]
    needed = [*prebuilt, "p/vendor/dep.whl", "made/table.inc", "p/build/tool.py", "p/third/CMakeLists.txt"]
    stale = ["p/build/lib/plain/old.py", "p/third/CMakeCache.txt", "p/old.whl"]
    write(tmp_path / "repo", dict.fromkeys(needed + stale, ""))
    large_file(project / "plain/weights.bin")
    large_file(project / "runs/checkpoint.bin")
    large_file(tmp_path / "dataset/all.tar")
    (project / "data").symlink_to(tmp_path / "dataset")
    result = builder("build", project, *CELL, "--json")
    seen = eval(member(result.json["cells"][0]["artifact"], "seen.py"))
    assert seen.keys() - git(tmp_path / "repo", "ls-files").split() - {"p/plain/seen.py"} == {
        *needed,
        "p/plain/weights.bin",
    }
    assert all(seen[name] < seen["p/setup.py"] for name in prebuilt)
    assert "`p/runs/checkpoint.bin` is not copied" in result.err


def test_links_follow_the_rules_of_what_they_lead_to(builder, tmp_path):
    project = plain_project(tmp_path / "p")
    write(tmp_path, {"scratch/lib/plain/old.py": "", "p/wheelhouse/made.py": "MADE = 1", "wheels/.keep": ""})
    (project / "build").symlink_to("../scratch")
    (project / "out").symlink_to("../wheels")
    (project / "plain/made.py").symlink_to("../wheelhouse/made.py")
    (project / "loop").symlink_to("loop")
    (project / "up").symlink_to("..")
    cell = build(builder, project, "--out", project / "out")
    assert names_in(cell) == {"plain/__init__.py", "plain/made.py"}
    assert build(builder, project, "--out", project / "out")["status"] == "up-to-date"


def test_links_that_git_wrote_as_text_files_are_restored(builder, tmp_path):
    dirty = 'before = [["sh", "-c", "git describe --always --dirty > plain/state.py"]]'
    files = {"setup.py": SETUP, "backends/__init__.py": "NAME = 1"}
    origin = plain_project(tmp_path / "origin", dirty, files)
    write(tmp_path, {"shared/outer.py": "OUTER = 1"})
    links = {
        "backends": "../backends",
        "alias.py": "backends/__init__.py",
        "outer.py": "../../shared/outer.py",
    }
    for name, target in links.items():
        (origin / "plain" / name).symlink_to(target)
    commit_all(origin)
    git(tmp_path, "clone", "-c", "core.symlinks=false", "origin", "p")
    assert (tmp_path / "p/plain/backends").read_text() == "../backends"
    wheel = build(builder, tmp_path / "p")["artifact"]
    found = [member(wheel, f"plain/{name}") for name in ("backends/__init__.py", "alias.py", "outer.py")]
    assert found == ["NAME = 1", "NAME = 1", "OUTER = 1"]
    assert "dirty" not in member(wheel, "state.py")


def test_an_output_folder_keeps_its_source_and_a_new_mode_counts(builder, tmp_path):
    files = {"setup.py": SETUP, "plain/lib/__init__.py": "", "plain/tool.sh": ""}
    project = plain_project(tmp_path / "p", files=files)
    out = ("--out", project / "plain/lib")
    assert "plain/lib/__init__.py" in names_in(build(builder, project, *out))
    assert build(builder, project, *out)["status"] == "up-to-date"
    (project / "plain/tool.sh").chmod(0o755)
    with zipfile.ZipFile(build(builder, project, *out)["artifact"]) as wheel:
        assert wheel.getinfo("plain/tool.sh").external_attr >> 16 & 0o111


def test_an_output_folder_that_cannot_be_made_stops_the_run_at_once(gpuwheel, tmp_path):
    project = plain_project(tmp_path / "p")
    result = gpuwheel("build", project, *CELL, "--out", "p/setup.py/dist", env={"UV_OFFLINE": "1"}, status=2)
    assert "cannot write wheels to" in result.err


OUTSIDE_SETUP = """
    from setuptools import Extension, setup
    paths = dict(include_dirs=[r"{0}/first", r"{0}"], library_dirs=[r"{0}"], libraries=["outer"])
    setup(name="plain", packages=["plain"], ext_modules=[Extension("plain.k", ["k.c"], **paths)])
"""
OUTSIDE_CMAKE = """
    cmake_minimum_required(VERSION 3.20)
    project(k C)
    add_library(k SHARED k.c)
    target_include_directories(k PRIVATE "{0}/first" "{0}")
    target_link_libraries(k "{0}/libouter.a")
    install(TARGETS k)
"""


@pytest.mark.parametrize("kind", ["wheel", "library"])
def test_a_changed_outside_header_or_library_ends_up_to_date(builder, tmp_path, kind):
    outside = tmp_path / "out side"

    def make_library(value):
        write(outside, {"outer.c": f"int outer(void) {{ return {value}; }}"})
        subprocess.run(
            "cc -fPIC -c outer.c && ar rcs libouter.a outer.o", shell=True, cwd=outside, check=True
        )

    make_library(1)
    write(outside, {"outer.h": "#define N 1"})
    code = {"k.c": '#include "outer.h"\nint outer(void); int f(void) { return outer() + N; }'}
    if kind == "wheel":
        project = plain_project(tmp_path / "p", files={**code, "setup.py": OUTSIDE_SETUP.format(outside)})
    else:
        files = {**code, "CMakeLists.txt": OUTSIDE_CMAKE.format(outside), "gpuwheel.toml": "[library]"}
        project = write(tmp_path / "p", files)

    def status(*options):
        cell = CELL if kind == "wheel" else ("--backend", "cpu")
        return builder("build", project, *cell, "--json", *options).json["cells"][0]["status"]

    assert status() == "built"
    (outside / "outer.h").touch()
    assert status() == "up-to-date"
    write(outside, {"outer.h": "#define N 2"})
    assert status() == "built"
    write(outside, {"first/outer.h": "#define N 3"})
    assert [status(), status()] == ["built", "up-to-date"]
    make_library(2)
    assert status("--no-cache") == "built"
    # That build did not learn which headers it read.
    assert [status(), status()] == ["built", "up-to-date"]


READING_SETUP = """
    from pathlib import Path
    from setuptools import setup
    outside = Path(r"{0}")
    text = (outside / "value.txt").read_text() + str(sorted(file.name for file in outside.glob("parts/*")))
    Path("plain/__init__.py").write_text(f"VALUE = {{text!r}}")
    setup(name="plain", version="1.0", packages=["plain"])
"""


def test_a_changed_outside_file_that_a_script_reads_ends_up_to_date(builder, tmp_path):
    outside = write(tmp_path / "outside", {"value.txt": "1", "parts/a": "", "copied.py": "", "unread": ""})
    before = f'before = [["sh", "-c", "cp {outside}/copied.py plain/"]]'
    project = plain_project(tmp_path / "p", before, {"setup.py": READING_SETUP.format(outside)})

    def status_after(change):
        write(outside, change)
        return builder("build", project, *CELL, "--json").json["cells"][0]["status"]

    assert [status_after({}), status_after({"unread": "x"})] == ["built", "up-to-date"]
    for change in ({"value.txt": "2"}, {"parts/b": ""}, {"copied.py": "N = 1"}):
        assert status_after(change) == "built", change
    (wheel,) = tmp_path.glob("dist/*.whl")
    assert member(wheel, "__init__.py") == """VALUE = "2['a', 'b']\""""


def test_a_damaged_script_in_the_home_is_written_again(gpuwheel):
    command = ("run", "--backend", "cpu", "--", sys.executable, "-c", "")
    gpuwheel(*command)
    (script,) = Path(gpuwheel.home).glob("scripts/*/load_check.py")
    whole = script.read_bytes()
    script.write_bytes(b"")
    gpuwheel(*command)
    assert script.read_bytes() == whole
