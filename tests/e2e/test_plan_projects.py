"""Several projects in one plan, and the cells that a destination lacks."""

import tarfile

import pytest
from support import binaries, github_releases
from support.packing import pack
from support.projects import commit_all, git, write
from support.publishing import LENIENT, labelled_wheel

MATRIX = """
[matrix]
os = "linux"
python = ["3.12", "3.13"]
torch = "2.11"
backend = "cu130"
[gpu]
cuda = "8.6"
"""
FIRST, SECOND = "linux-cp312-torch2.11.0-cu130", "linux-cp313-torch2.11.0-cu130"
CELL = ("--os", "linux", "--python", "3.12", "--torch", "2.11", "--backend", "cu130", "--arch", "8.6")


def project(folder, name, version="'1.0'", more="", **files):
    return write(folder, {"setup.py": f"setup(name={name!r}, version={version}, {more})", **files})


def farm(folder, *tables, top=MATRIX):
    return write(folder, {"gpuwheel.toml": top + "".join(f"[[project]]\n{table}\n" for table in tables)})


def names(result, key="cells"):
    return [f"{cell['project']}/{cell['id']}" for cell in result.json[key]]


def test_a_farm_takes_folders_sdists_and_git_urls(either_gpuwheel, tmp_path):
    project(tmp_path / "farm/a", "My_Ops", more="install_requires=['Packed>=1', 'numpy']")
    write(tmp_path / "packed-2.1", {"setup.py": "setup()", "PKG-INFO": "Name: packed\nVersion: 2.1\n"})
    with tarfile.open(tmp_path / "farm/packed-2.1.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "packed-2.1", "packed-2.1")
    write(project(tmp_path / "farm/b", "user"), {"pyproject.toml": "[build-system]\nrequires = ['my.ops']"})
    farm(
        tmp_path / "farm", "source = 'b'\npython = '3.12'", r"source = '.\a'", "source = 'packed-2.1.tar.gz'"
    )
    project(tmp_path / "b", "not-the-farms")

    assert (
        either_gpuwheel("plan", "farm", "--only", "*cp312*")
        .out.replace("\r", "")
        .endswith(
            "Project  Version  To build  Published  Dropped\n"
            "user     1.0      1         0          0\n"
            "my-ops   1.0      1         0          0\n"
            "packed   2.1      1         0          0\n"
        )
    )
    result = either_gpuwheel("plan", "--config", "farm/gpuwheel.toml", "--json")
    assert names(result)[:3] == [f"user/{FIRST}", f"my-ops/{FIRST}", f"my-ops/{SECOND}"]
    assert [entry["needs"] for entry in result.json["projects"]] == [["my-ops", "packed"], [], []]
    assert {cell["cpu"] for cell in result.json["cells"]} == {"x86_64"}
    for chosen in (("--project", "My.Ops"), ("--only", "my-ops/*")):
        assert names(either_gpuwheel("plan", "farm", *chosen, "--json")) == names(result)[1:3]


def test_the_farm_s_file_is_laid_over_the_project_s_own(gpuwheel, tmp_path):
    own = """
        [matrix]
        torch = "2.7"
        exclude = [{ python = "3.13" }]
        [build]
        env = { A = 1, B = 1, C = 1, D = 1 }
        patches = ["own.patch"]
    """
    write(project(tmp_path / "a", "a"), {"gpuwheel.toml": own, "own.patch": ""})
    table = "source = 'a'\nenv = { C = 3, D = 3 }\n"
    override = "[[project.override]]\nwhen = { os = 'linux' }\nenv = { D = 4 }"
    farm(tmp_path, table + override, top=MATRIX + "[build]\nenv = { B = 2, C = 2 }\n")
    result = gpuwheel("plan", "--json")
    (cell,) = result.json["cells"]
    assert cell["id"] == FIRST and result.json["findings"] == []
    assert [cell["env"][name] for name in "ABCD"] == ["1", "2", "3", "4"]

    farm(tmp_path, "source = 'a'", top="")
    assert gpuwheel("plan", "--json").json["cells"][0]["torch"] == "2.7.1"


def test_a_source_that_cannot_be_fetched_or_read_stops_no_other(gpuwheel, tmp_path):
    project(tmp_path / "a", "a")
    commit_all(project(tmp_path / "odd", "odd", **{"gpuwheel.toml": "[build]\nfuture-key = 1"}))
    sources = ("./gone", "a", f"git+file://{tmp_path}/odd")
    result = gpuwheel("plan", *sources, *CELL, "--json", status=1)
    assert names(result) == [f"a/{FIRST}"]
    assert [(entry["name"], bool(entry["error"])) for entry in result.json["projects"]] == [
        ("gone", True),
        ("a", False),
        ("odd", True),
    ]
    assert "gone: cannot find the source `./gone`" in result.err
    gpuwheel("plan", "./gone", status=2)
    assert "unknown key `future-key`" in gpuwheel("plan", "a", "odd", status=2).err


def test_an_option_has_to_suit_only_one_project(gpuwheel, tmp_path):
    project(tmp_path / "old", "old", more="python_requires='<3.13'")
    project(tmp_path / "new", "new", more="python_requires='>=3.13,<3.14'")
    result = gpuwheel("plan", "old", "new", *CELL, "--python", "3.13", "--json")
    assert names(result) == [f"old/{FIRST}", f"new/{SECOND}"]
    refused = gpuwheel("plan", "old", "new", *CELL, "--python", "3.14", status=2)
    assert "`--python 3.14` leaves no cell" in refused.err


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        (["name = 'a'"], (), "gpuwheel.toml:8: this project has no `source`"),
        (["source = 'a'\npyton = '3.12'"], (), "did you mean `python`?"),
        (["source = 'a'\ncuda = 'gfx1100'"], (), "gpuwheel.toml:10: gfx1100 does not belong in `cuda`"),
        (["source = 'a'\nname = '../a'"], (), "`../a` is no project's name"),
        (["source = 'a'\nversion = 'new'"], (), "`new` is no version"),
        (["source = 'a'\ntag = 'v*'"], (), "`tag` chooses the newest release of a git repository"),
        (["source = 'a'\ntorch = '2.10 2.11'\nlabel = ''"], (), "a: two cells would write one file"),
        (["source = 'a'", "source = './a/'"], (), "gpuwheel.toml:8 and gpuwheel.toml:10"),
        (["source = 'a'"], ("--project", "b"), "there is no project `b`"),
        (["source = 'a'"], ("a", "--config", "gpuwheel.toml"), "names its own projects"),
        (["source = 'a'"], ("a", "."), "has [[project]] tables of its own"),
        (["source = 'a'"], ("--job", "a/setup.py"), "not valid JSON"),
        (["source = 'a'\n[ci]\nshards = 2"], (), "`shards` is not for a farm"),
    ],
)
def test_a_fault_of_the_farm_is_bad_input(gpuwheel, tmp_path, tables, options, message):
    project(tmp_path / "a", "a")
    farm(tmp_path, *tables)
    assert message in gpuwheel("plan", *options, status=2).err


def test_tag_follows_the_newest_release(gpuwheel, tmp_path):
    upstream = project(tmp_path / "upstream", "ops", version="read_version()")
    for tag in ("v1.9", "v1.10", "v2.0rc1", "docs-3.0"):
        commit_all(write(upstream, {"state": tag}), tag)
    farm(tmp_path, f"source = 'git+file://{upstream}'\ntag = 'v*'")
    assert gpuwheel("plan", "--json").json["projects"][0]["version"] == "1.10"
    commit_all(write(upstream, {"state": "final"}), "v2.0")
    assert gpuwheel("plan", "--json").json["projects"][0]["version"] == "2.0"


@pytest.mark.parametrize("store", ["folder", "s3", "github"])
def test_a_destination_leaves_only_the_cells_that_it_lacks(gpuwheel, tmp_path, request, store):
    project(tmp_path / "a", "a")
    project(tmp_path / "b", "b", version="'2.0'")
    farm(tmp_path, "source = 'a'", "source = 'b'")
    labelled_wheel(tmp_path / "dist", name="a", tag="cp312-cp312-linux_x86_64")
    labelled_wheel(tmp_path / "dist", name="a", tag="cp313-cp313-win_amd64")
    labelled_wheel(tmp_path / "dist", name="b", tag="cp312-abi3-linux_x86_64")
    with github_releases.serve() as github:
        bucket = request.getfixturevalue("bucket") if store == "s3" else None
        gpuwheel.variables.update(bucket.variables if bucket else github.variables)
        to = {"folder": "site", "s3": bucket and bucket.address, "github": "github:me/demo@one"}[store]
        assert len(gpuwheel("plan", "--to", to, "--json").json["cells"]) == 4
        gpuwheel("publish", "dist", "--to", to, "--upload", LENIENT)
        result = gpuwheel("plan", "--to", to.replace("@one", "@two"), "--json")
    assert names(result, "published") == [f"a/{FIRST}"]
    assert names(result) == [f"a/{SECOND}", f"b/{FIRST}", f"b/{SECOND}"]
    assert result.json["published"][0]["file"] == "a-1.0+cu130torch2.11-cp312-cp312-linux_x86_64.whl"


def test_a_wheel_counts_as_published_only_if_its_name_is_known(gpuwheel, tmp_path):
    commit = commit_all(project(tmp_path / "a", "a", version="read_version()"))[:7]
    labelled_wheel(tmp_path / "dist", name="a")
    labelled_wheel(tmp_path / "dist", f"1.1+g{commit}.cu130torch2.11", name="a")
    gpuwheel("publish", "dist", "--to", "site", "--upload", LENIENT)
    unknown = gpuwheel("plan", "a", *CELL, "--to", "site", "--json")
    assert names(unknown) == [f"a/{FIRST}"] and unknown.json["findings"][0]["id"] == "version-unknown"

    by_commit = ("plan", "a", *CELL, "--to", "site", "--label", "g{commit}.{backend}torch{torch_minor}")
    assert gpuwheel(*by_commit).out == "0 cells\n\n1 cell already published\n"
    git(tmp_path / "a", "commit", "--allow-empty", "-m", "later")
    assert names(gpuwheel(*by_commit, "--json")) == [f"a/{FIRST}"]


def test_the_index_s_folder_tells_wheels_of_one_name_apart(gpuwheel, tmp_path):
    project(tmp_path / "a", "a")
    labelled_wheel(tmp_path / "site/cu130/torch2.10/a", "1.0+cu130", name="a")
    options = ("--backend", "cu130", "--label", "{backend}", "--to", "site", "--json")
    assert gpuwheel("plan", "a", "--torch", "2.10", *options).json["cells"] == []
    assert gpuwheel("plan", "a", "--torch", "2.11", *options).json["published"] == []


def test_a_published_wheel_that_lacks_an_architecture_is_not_up_to_date(gpuwheel, tmp_path):
    project(tmp_path / "a", "a")
    module = {"a/m.so": binaries.elf(holds=[binaries.fatbin("sm_80")]).read_bytes()}
    pack(tmp_path / "dist", module, name="a", version="1.0+cu130torch2.11", tag="cp312-cp312-linux_x86_64")
    gpuwheel("publish", "dist", "--to", "site", "--upload")
    plan = ("plan", "a", "--python", "3.12", "--torch", "2.11", "--backend", "cu130", "--to", "site")
    assert len(gpuwheel(*plan, "--arch", "8.6", "--json").json["published"]) == 1
    assert "has no code for 9.0" in gpuwheel(*plan, "--arch", "8.0 9.0", status=1).err
