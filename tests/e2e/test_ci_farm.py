"""A farm's workflow. tests/unit/workflow/farm_test.cpp has the packing, and test_ci.py the linters."""

import pytest
import yaml
from support.actions import Runner
from support.index import serve
from support.projects import commit_all, write

MATRIX = """
[matrix]
os = ["linux", "windows"]
python = ">=3.14"
torch = ">=2.16"
backend = ">=cu134"
[[project]]
source = "a"
"""
TORCH_WHEELS = [
    "torch-2.16.0+cu134-cp314-cp314-manylinux_2_28_x86_64.whl",
    "torch-2.16.1+cu134-cp314-cp314-manylinux_2_28_x86_64.whl",
    "torch-2.99.0+cu134-cp314-cp314-manylinux_2_28_x86_64.whl",
    "torch-2.99.0+cu140-cp314-cp314-manylinux_2_28_x86_64.whl",
    "torch-2.99.0+cu140-cp316-cp316-manylinux_2_28_x86_64.whl",
    "torch-2.99.0+cu140-cp314-cp314-win_amd64.whl",
    "torch-2.99.0+cu141-cp314-cp314-manylinux_2_28_aarch64.whl",
    "torch-2.99.0+xpu-cp314-cp314-win_amd64.whl",
    "torch-3.0.0rc1+cu140-cp314-cp314-win_amd64.whl",
]


def test_a_torch_newer_than_gpuwheel_joins_an_open_matrix(gpuwheel, tmp_path):
    write(tmp_path, {"a/setup.py": "setup(name='a', version='1')"})
    write(tmp_path / "index/whl/torch", dict.fromkeys(TORCH_WHEELS, ""))
    with serve(tmp_path / "index") as address:
        write(tmp_path, {"gpuwheel.toml": f"[build]\ntorch-index = '{address}/whl/{{backend}}'\n{MATRIX}"})
        write(tmp_path, {"new/compatibility.toml": gpuwheel("ci", "torch").out})
        missing = gpuwheel("ci", "torch", env={"GPUWHEEL_TORCH_INDEX": f"{address}/none"}, status=1)
    assert "cannot find new torch releases" in missing.err
    cells = gpuwheel("plan", "--json", env={"GPUWHEEL_DATA_DIR": tmp_path / "new"}).json["cells"]
    assert {cell["id"] for cell in cells if cell["torch"] == "2.99.0"} == {
        "linux-cp314-torch2.99.0-cu134",
        "linux-cp314-torch2.99.0-cu140",
        "linux-cp316-torch2.99.0-cu134",
        "linux-cp316-torch2.99.0-cu140",
        "windows-cp314-torch2.99.0-cu140",
    }
    assert "2.16.0" not in {cell["torch"] for cell in cells}


@pytest.mark.parametrize(
    "ci", ["pages = true", "publish = 's3://bucket/whl'\nrole = 'arn:aws:iam::1:role/a'"]
)
def test_no_job_that_sees_a_project_has_a_credential(gpuwheel, tmp_path, ci):
    write(tmp_path, {"gpuwheel.toml": f"[ci]\n{ci}\n{MATRIX}"})
    gpuwheel("ci", "github")
    workflow = yaml.safe_load((tmp_path / ".github/workflows/gpuwheel.yml").read_text())
    assert workflow[True].keys() == {"push", "schedule", "workflow_dispatch"}  # YAML 1.1 reads `on` as true
    for name, job in workflow["jobs"].items():
        if name in ("plan", "build"):
            assert job["permissions"] == {"contents": "read"}
            assert "secrets." not in str(job) and "token" not in str(job)
        else:
            assert "checkout" not in str(job)
    runner = Runner(tmp_path, tmp_path, pretend=True)
    assert runner.run("workflow_dispatch").results["published"] == "success"
    for stray in ({"name": "stranger/project"}, {"event": "workflow_dispatch", "ref": "refs/heads/other"}):
        assert set(runner.run(**stray).results.values()) == {"skipped"}


def test_a_job_builds_the_code_and_the_cells_that_were_planned(gpuwheel, tmp_path):
    from_git = {"setup.py": "setup(name='ops', version='1.0')"}
    commit_all(write(tmp_path / "upstream", from_git))
    tables = f"[[project]]\nsource = './gone'\n[[project]]\nsource = 'git+file://{tmp_path}/upstream'"
    write(tmp_path, {"gpuwheel.toml": f"[matrix]\npython = '3.12 3.13'\n{tables}"})
    jobs = gpuwheel("ci", "jobs", "--out", "run", "--json", status=1).json["jobs"]
    commit_all(write(tmp_path / "upstream", {"setup.py": "setup(name='ops', version='2.0')"}))
    assert [job["runner"] for job in jobs] == ["ubuntu-24.04", "windows-2022"]
    for job in jobs:
        planned = gpuwheel("plan", "--job", f"run/jobs/{job['name']}.json", "--json").json
        assert [f"ops/{cell['id']}" for cell in planned["cells"]] == job["cells"]
        assert [project["version"] for project in planned["projects"]] == ["1.0"]

    write(tmp_path, {"gpuwheel.toml": f"[matrix]\npython = '3.11'\n{tables}"})
    assert "another farm" in gpuwheel("plan", "--job", f"run/jobs/{jobs[0]['name']}.json", status=2).err


def test_a_wheel_that_is_published_does_not_stop_the_upload_of_the_others(gpuwheel, tmp_path):
    old, new = "a-1-py3-none-any.whl", "b-1-py3-none-any.whl"
    write(tmp_path, {f"site/any/any/a/{old}": "", f"dist/{old}": "", f"dist/{new}": "", "results/a.json": ""})
    write(tmp_path, {"list.json": gpuwheel("ci", "list", "--to", "site", "--json").out})
    files = ("--results", "results", "--history", "history.json", "--published", "list.json")
    result = gpuwheel("ci", "collect", "dist", *files, "--json").json
    assert [file.name for file in (tmp_path / "dist").iterdir()] == [new]
    assert result["wheels"] == 1 and old in result["findings"][-1]["message"]
