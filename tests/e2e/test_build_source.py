"""What the build sees of the project, wherever it comes from."""

import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from support.index import serve
from support.projects import CELL, commit_all, git, member, plain_project, tree_state, write

LIST_FILES = """
    import pathlib
    names = sorted(str(p) for p in pathlib.Path().rglob("*") if p.is_file() and ".git" not in p.parts)
    pathlib.Path("plain/seen.py").write_text(repr(names))
"""
GIT_VERSION = """
    import subprocess
    from setuptools import setup
    version = subprocess.check_output(["git", "describe", "--tags", "--dirty=.dev0"], text=True).strip()
    setup(name="plain", version=version, packages=["plain"])
"""
PATCH = "--- a/plain/__init__.py\n+++ b/plain/__init__.py\n@@ -1 +1 @@\n-VALUE = 1\n+VALUE = 2\n"


def wheel_of(builder, source, **options):
    return Path(builder("build", source, *CELL, "--json", **options).json["cells"][0]["artifact"])


def sdist(project, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        archive.add(project, "plain-1.0")
    return path


def test_stale_output_is_left_out_and_tracked_files_are_not(builder, tmp_path):
    kept = {"list.py": LIST_FILES, "build/helper.py": "", ".gitignore": "*.so\ngenerated.h\n"}
    project = plain_project(tmp_path / "p", 'before = [["python", "list.py"]]', kept)
    commit_all(project)
    stale = [
        "build/lib/plain/old.py",
        "plain/_C.cpython-310-x86_64-linux-gnu.so",
        "venv/pyvenv.cfg",
        "x.egg-info/PKG-INFO",
    ]
    write(project, dict.fromkeys([*stale, "generated.h", "new.cu"], ""))
    write(project, {"plain/_old.so": b"\0PyInit__old\0"})
    before = tree_state(project)
    seen = eval(member(wheel_of(builder, project), "seen.py"))
    assert set(seen) == {*kept, "generated.h", "new.cu", "gpuwheel.toml", "plain/__init__.py", "setup.py"}
    assert tree_state(project) == before


def test_a_project_inside_a_repository_keeps_its_version_and_neighbours(builder, tmp_path):
    files = {"setup.py": GIT_VERSION, "fix.patch": PATCH.replace("\n", "\r\n").encode("utf-16")}
    copy = 'before = [["cp", "../shared.py", "plain/shared.py"]]\npatches = ["fix.patch"]'
    project = plain_project(tmp_path / "repo/python", copy, files)
    commit_all(write(tmp_path / "repo", {"shared.py": "SHARED = 1"}), tag="3.4")
    wheel = wheel_of(builder, project)
    assert wheel.name.startswith("plain-3.4.dev0+cu130torch2.11-")
    assert (member(wheel, "__init__.py"), member(wheel, "shared.py")) == ("VALUE = 2\n", "SHARED = 1")
    assert git(project, "status", "--porcelain") == ""


def test_new_code_beside_a_project_counts_before_git_tracks_it(builder, tmp_path):
    listing = LIST_FILES.replace("Path().rglob", "Path('..').rglob")
    project = plain_project(
        tmp_path / "repo/python", 'before = [["python", "list.py"]]', {"list.py": listing}
    )
    commit_all(write(tmp_path / "repo", {"csrc/old.cu": "", ".gitignore": "out/"}))
    wheel_of(builder, project)
    code = ["csrc/new.cu", "csrc/more/new.cuh", "include/new.h"]
    other = ["csrc/weights.pt", "data/1.jpg", "out/made.h", "env/pyvenv.cfg", "env/include/Python.h"]
    write(tmp_path / "repo", dict.fromkeys(code + other, ""))
    seen = {name.removeprefix("../") for name in eval(member(wheel_of(builder, project), "seen.py"))}
    assert {name for name in seen if not name.startswith("python/")} == {*code, "csrc/old.cu", ".gitignore"}


@pytest.mark.parametrize("top", ["repo", "repo/python"])
def test_a_repository_that_git_cannot_read_is_refused(builder, tmp_path, top):
    project = plain_project(tmp_path / "repo/python")
    write(tmp_path / top, {".git": "gitdir: ../moved-away"})
    assert builder("build", project, *CELL, "--json", status=2).json["error"]["id"] == "git-unreadable"


@pytest.mark.parametrize(("requires", "refused"), [("setuptools", False), ("setuptools_scm", True)])
def test_a_machine_without_git_refuses_only_a_project_that_needs_git(gpuwheel, tmp_path, requires, refused):
    settings = {"pyproject.toml": f'[build-system]\nrequires = ["{requires}"]'}
    commit_all(plain_project(tmp_path / "p", files=settings))
    bare = {"PATH": tmp_path / "nothing", "GPUWHEEL_UV": "none", "GPUWHEEL_INSTALL_TOOLKITS": "0"}
    result = gpuwheel("build", "p", *CELL, "--json", env=bare, status=2 if refused else 1)
    assert ("git-unreadable" in result.err, len(result.json["cells"])) == (refused, 0 if refused else 1)


def test_the_projects_own_local_version_stays_beside_the_label(builder, tmp_path):
    setup = "from setuptools import setup\nsetup(name='plain', version='1.2+1.gabc1234', packages=['plain'])"
    wheel = wheel_of(builder, plain_project(tmp_path / "p", files={"setup.py": setup}))
    assert wheel.name.startswith("plain-1.2+1.gabc1234.cu130torch2.11-")


def test_without_the_network_a_tag_or_a_commit_is_found_and_a_branch_is_not(gpuwheel, tmp_path):
    repository = plain_project(tmp_path / "repo")
    commit = commit_all(repository, tag="1.1")
    git(repository, "branch", "gone")
    git(repository, "branch", "work")

    def plan(ref, status=0):
        return gpuwheel("plan", f"git+file://{repository}{ref}", *CELL, status=status).err

    plan("@gone")
    git(repository, "branch", "-D", "gone")
    assert "no branch, tag or commit `gone`" in plan("@gone", status=2)
    repository.rename(tmp_path / "away")
    for ref in ("", "@work"):
        assert f"name it: @{commit}" in plan(ref, status=1)
    for ref in ("1.1", commit, commit[:9]):
        plan(f"@{ref}")


def test_a_patch_that_does_not_fit_fails_the_cell(builder, tmp_path):
    project = plain_project(
        tmp_path / "p", 'patches = ["fix.patch"]', {"fix.patch": PATCH.replace("= 1", "= 7")}
    )
    assert "fix.patch` does not apply" in builder("build", project, *CELL, status=1).err


def test_a_git_url_with_a_tag_a_subdirectory_and_a_submodule(builder, tmp_path):
    commit_all(write(tmp_path / "library", {"vendored.py": "V = 5"}))
    update = '[["git", "submodule", "update", "--init", "."], ["cp", "third/vendored.py", "plain"]]'
    plain_project(tmp_path / "repo/sub", f"before = {update}", {"setup.py": GIT_VERSION})
    git(tmp_path / "repo", "init")
    git(tmp_path / "repo", "submodule", "add", "../library", "sub/third")
    commit_all(tmp_path / "repo", tag="1.1")
    commit_all(write(tmp_path / "repo", {"later": ""}), tag="1.2")
    allow = {"GIT_ALLOW_PROTOCOL": "file"}
    wheel = wheel_of(builder, f"git+file://{tmp_path}/repo@1.1#subdirectory=sub", env=allow)
    assert wheel.name.startswith("plain-1.1+")
    assert member(wheel, "vendored.py") == "V = 5"
    assert "no branch, tag or commit `9`" in builder("build", f"git+file://{tmp_path}/repo@9", status=2).err


def test_a_requirement_is_fetched_once(builder, tmp_path):
    name = f"plain{abs(hash(tmp_path))}"
    project = plain_project(tmp_path / "p")
    wheel_of(builder, sdist(project, tmp_path / f"index/{name}/{name}-1.0.tar.gz"))
    with serve(tmp_path / "index") as url:
        mirror = {"UV_DEFAULT_INDEX": url}
        assert "cannot find a source archive" in builder("build", f"{name}==2.0", env=mirror, status=1).err
        wheel = wheel_of(builder, f"{name}==1.0", env=mirror)
        builder("plan", f"{name}>=1", *CELL, env=mirror)
    # A newer release may be out, whatever uv or gpuwheel remember.
    offline = {**mirror, "UV_OFFLINE": "1"}
    assert "cannot find a source archive" in builder("plan", f"{name}>=1", *CELL, env=offline, status=1).err
    wheel.unlink()
    assert zipfile.is_zipfile(wheel_of(builder, f"{name}==1.0", env=mirror))


@pytest.mark.parametrize(("name", "target"), [("../escape", ""), ("/escape", ""), ("p/link", "../../escape")])
def test_an_sdist_that_climbs_out_is_refused(either_gpuwheel, tmp_path, name, target):
    with tarfile.open(tmp_path / "bad.tar.gz", "w:gz") as archive:
        entry = tarfile.TarInfo(name)
        entry.type, entry.linkname = (tarfile.SYMTYPE if target else tarfile.REGTYPE), target
        archive.addfile(entry, io.BytesIO())
    assert either_gpuwheel("build", "bad.tar.gz", "--json", status=2).json["error"]["id"] == "unsafe-path"
    assert not list(tmp_path.rglob("escape"))


@pytest.mark.parametrize("form", ["gztar", "xztar", "zip"])
def test_archives_unpack_with_names_in_any_script(either_gpuwheel, tmp_path, form):
    write(tmp_path / "p", {"项目/setup.py": "", "项目/gpuwheel.toml": "[matrix]\nnonsense = 1"})
    archive = Path(shutil.make_archive(tmp_path / "source", form, tmp_path / "p"))
    error = either_gpuwheel("build", archive, status=2).err
    assert "项目" in error and "nonsense" in error


def test_a_missing_folder_is_not_taken_for_a_requirement(gpuwheel):
    assert "no such file or folder" in gpuwheel("build", "./nowhere", status=2).err
