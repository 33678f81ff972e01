import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from support.actions import Runner, fill, holds, runner_with_gpuwheel
from support.index import serve
from support.packing import pack
from support.program import executable
from support.projects import commit_all, git, plain_project, torch_project, write

from tools.dev import install
from tools.dev.build import use_build_tools
from tools.dev.shell import ROOT

WORKFLOW = ".github/workflows/gpuwheel.yml"
MAGMA_PAGE = (ROOT / "docs/migrating-from-magma.md").read_text()
MAGMA = re.search(r"```toml\n(.*?)```", MAGMA_PAGE, re.DOTALL)[1]
AWKWARD = ["a: b #c", 'it\'s "x"', "«tags»", "构建/**", "$(id)"]
CONFIGS = {
    "default": "",
    "magma": MAGMA,
    "pages": '[ci]\npages = true\nshards = 4\nenvironment = "release"\npaths = ["csrc/**"]',
    "keys": """[ci]
        publish = "s3://bucket/whl"
        endpoint = "http://127.0.0.1:9"
        tags = ["v*"]
        upload-on = "both"
        schedule = "0 3 * * *"
        environment = "release"
    """,
    "folder": '[ci]\npublish = "/srv/wheels"\nrunners = { linux = ["self-hosted", "linux"] }',
    "wheels": '[ci]\ninstall = "https://example.invalid/gpuwheel/"',
    "nowhere": "[ci]\npublish = false\nbranches = []",
    "wine": """[ci]
        install = "https://example.invalid/gpuwheel/"
        runners = { windows = "ubuntu-24.04" }
        accept-msvc-license = true
    """,
}
CONFIGS |= {
    f"farm {number}": f"[[project]]\nsource = 'ops'\n[ci]\n{ci}"
    for number, ci in enumerate(
        [
            "",
            "pages = true\nenvironment = 'release'\npaths = ['patches/**']",
            "publish = 's3://bucket/whl'\nrole = 'arn:aws:iam::1:role/a'\nbranches = []",
            "publish = 's3://bucket/whl'\nenvironment = 'release'",
            "publish = '/srv/wheels'\nrunners = { linux = ['self-hosted', 'linux'] }",
        ]
    )
}


def workflow_for(gpuwheel, folder, config):
    write(folder, {"gpuwheel.toml": config})
    gpuwheel("ci", "github", folder)
    return yaml.safe_load((folder / WORKFLOW).read_text())


def test_workflows_pass_actionlint_and_zizmor(gpuwheel, tmp_path):
    for name, config in CONFIGS.items():
        workflow_for(gpuwheel, tmp_path / name, config)
    files = [tmp_path / name / WORKFLOW for name in CONFIGS]
    linters = install.conda("actionlint", "actionlint=1.7.12", "shellcheck") / "bin"
    zizmor = install.pypi("zizmor", "zizmor==1.32.0") / "zizmor"
    for command in ([linters / "actionlint", f"-shellcheck={linters / 'shellcheck'}"], [zizmor, "--offline"]):
        done = subprocess.run([*command, *files], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("config", ["default", "magma", "pages", "keys"])
def test_only_the_owners_releases_reach_credentials(gpuwheel, tmp_path, config):
    jobs = workflow_for(gpuwheel, tmp_path, CONFIGS[config].replace("pytorch/pytorch", "owner/project"))[
        "jobs"
    ]
    trusted = {
        name
        for name, job in jobs.items()
        if "write" in job.get("permissions", {}).values() or "secrets." in str(job)
    }
    assert not any("checkout" in str(jobs[name]) for name in trusted)
    runner = Runner(tmp_path, tmp_path, pretend=True)

    def started(**event):
        return {name for name, result in runner.run(**event).results.items() if result != "skipped"}

    for event in ("pull_request", "workflow_dispatch"):
        assert started(event=event) == jobs.keys() - trusted
    release = "refs/heads/main" if config == "magma" else "refs/tags/v1"
    assert started(ref=release) == jobs.keys() - {"dry-run"}
    assert ("publish" in started()) == (config in ("magma", "keys"))
    assert not started(ref=release, name="stranger/project")


def test_a_deployment_that_leaves_the_old_index_fails(gpuwheel, tmp_path):
    jobs = workflow_for(gpuwheel, tmp_path, CONFIGS["pages"])["jobs"]
    (note,) = (step for step in jobs["publish"]["steps"] if step.get("id") == "catalog")
    write(tmp_path, {"pages/gpuwheel-index.json": "new", "old/gpuwheel-index.json": "old"})

    def status(step, **variables):
        argv = ["bash", "-eo", "pipefail", "-c", f"sleep() {{ :; }}; {step['run']}"]
        return subprocess.run(argv, cwd=tmp_path, env={**os.environ, **variables}, check=False).returncode

    install.debian("curl")
    status(note, GITHUB_OUTPUT="output")
    catalog = (tmp_path / "output").read_text().strip().removeprefix("sha256=")
    with serve(tmp_path) as url:
        sites = [f"{url}/pages/", f"{url}/old/"]
        assert [status(jobs["pages"]["steps"][-1], SITE=site, CATALOG=catalog) for site in sites] == [0, 1]


def test_the_users_text_stays_text(gpuwheel, tmp_path):
    listed = "[" + ", ".join(f"'''{text}'''" for text in AWKWARD) + "]"
    config = f"[ci]\nbranches = {listed}\npaths = {listed}\npublish = 'out $(id) #1'"
    write(tmp_path / "my project", {"gpuwheel.toml": config})
    gpuwheel("ci", "github", "--project", "my project")
    workflow = yaml.safe_load((tmp_path / WORKFLOW).read_text())
    push = workflow[True]["push"]  # YAML 1.1 reads `on` as true
    assert push == {"branches": AWKWARD, "paths": [*AWKWARD, "my project/gpuwheel.toml", WORKFLOW]}
    assert workflow["env"].items() >= {"DESTINATION": "out $(id) #1", "PROJECT": "./my project"}.items()
    assert "$(id)" not in str(workflow["jobs"])


def test_check_fails_when_the_file_is_out_of_date(either_gpuwheel, tmp_path):
    file = tmp_path / WORKFLOW
    assert "holds no project" in either_gpuwheel("ci", "github", status=2).err
    write(tmp_path, {"setup.py": ""})
    assert "is missing" in either_gpuwheel("ci", "github", "--check", status=1).err
    either_gpuwheel("ci", "github")
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    write(tmp_path, {"gpuwheel.toml": '[matrix]\ntorch = ["2.7", "2.11"]'})
    either_gpuwheel("ci", "github", "--check")
    write(tmp_path, {"gpuwheel.toml": '[ci]\nbranches = ["release"]'})
    assert either_gpuwheel("ci", "github", "--check", "--json", status=1).json["ok"] is False
    assert "release" not in str(yaml.safe_load(file.read_text())[True])
    file.write_text("name: mine\n")
    assert "--force" in either_gpuwheel("ci", "github", status=2).err
    assert file.read_text() == "name: mine\n"


def test_a_time_limit_beyond_that_of_githubs_runners_is_warned_of(gpuwheel, tmp_path):
    long, own = 'time-limit = "8h"\n', 'runners = { linux = "big", windows = "big" }'
    for settings, warned in {"": False, long: True, long + own: False}.items():
        write(tmp_path, {"gpuwheel.toml": f"[ci]\n{settings}"})
        assert ("after 360 minutes" in gpuwheel("ci", "github").err) == warned


def test_a_job_installs_the_gcc_that_its_cuda_needs(gpuwheel, tmp_path):
    matrix = '[matrix]\ntorch = "2.7"\nbackend = ["cu118", "cu126"]\n[ci]\nshards = 2'
    workflow = workflow_for(gpuwheel, tmp_path, matrix)
    planned = gpuwheel("ci", "jobs", "--json").json
    for name, jobs in {"build": planned["jobs"], "compile": planned["shards"]}.items():
        (step,) = (step for step in workflow["jobs"][name]["steps"] if "PACKAGES" in step.get("env", {}))
        installed = set()
        for job in jobs:
            runner = {"os": job["name"].split("-")[0].title(), "environment": "github-hosted"}
            context = {"matrix": job, "runner": runner}
            if holds(step, context, failed=False):
                installed.add((job["name"].split(".shard")[0], fill(step["env"]["PACKAGES"], context)))
        assert installed == {("linux-torch2.7.1-cu118", "g++-11")}


def test_a_rocm_that_githubs_runner_cannot_get_is_warned_of(gpuwheel, tmp_path):
    matrix = '[matrix]\ntorch = "2.14"\nbackend = ["rocm7.2", "rocm7.14"]\n'
    for ci, warned in {"": ["rocm7.2"], '[ci]\nrunners = { linux = ["self-hosted", "gpu"] }': []}.items():
        write(tmp_path, {"gpuwheel.toml": matrix + ci})
        for command in ("github", "jobs"):
            assert re.findall(r"the (\S+) jobs will fail", gpuwheel("ci", command).err) == warned


def test_no_job_restores_the_cache_of_one_with_a_longer_name(gpuwheel, tmp_path):
    steps = workflow_for(gpuwheel, tmp_path, "")["jobs"]["build"]["steps"]
    (inputs,) = (step["with"] for step in steps if "/restore@" in step.get("uses", ""))

    def filled(key, name, run):
        return fill(inputs[key], {"matrix": {"name": name}, "github": {"run_id": run, "run_attempt": 1}})

    prefixes = tuple(filled("restore-keys", "cu130", run=2).split())
    assert filled("key", "cu130", run=1).startswith(prefixes)
    assert not filled("key", "cu130-nogil", run=1).startswith(prefixes)


def test_the_repository_is_that_of_the_remote(gpuwheel, tmp_path):
    git(tmp_path, "init")
    git(tmp_path, "remote", "add", "origin", "git@github.com:owner/project.git")
    assert (
        "github.repository == 'owner/project'" in workflow_for(gpuwheel, tmp_path, "")["jobs"]["plan"]["if"]
    )
    write(tmp_path, {"sub/setup.py": ""})
    assert "--project sub" in gpuwheel("ci", "github", "sub").err


def installed_from(gpuwheel, prefix, url, commit):
    """As pip leaves it after `pip install git+URL`."""
    record = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": commit}})
    version = gpuwheel("--version").out.split()[1]
    libraries = "Lib" if gpuwheel.system == "windows" else "lib/python3.12"
    write(prefix, {f"{libraries}/site-packages/gpuwheel-{version}.dist-info/direct_url.json": record})
    (prefix / "bin").mkdir(exist_ok=True)
    gpuwheel.installed = shutil.copy(executable(gpuwheel.system), prefix / "bin")


def test_the_workflow_installs_the_commit_that_wrote_it(either_gpuwheel, tmp_path):
    origins = {
        "ssh://git@github.com/owner/gpuwheel.git": "https://github.com/owner/gpuwheel",
        "https://me:secret@example.invalid/${{x}}.git": "https://example.invalid/%24%7B%7Bx%7D%7D.git",
    }
    for commit, (url, public) in zip(("a" * 40, "b" * 40), origins.items(), strict=True):
        installed_from(either_gpuwheel, tmp_path / "venv", url, commit)
        if (tmp_path / WORKFLOW).exists():
            either_gpuwheel("ci", "github", "--check")
        assert (
            workflow_for(either_gpuwheel, tmp_path, "")["env"]["GPUWHEEL_PACKAGE"] == f"git+{public}@{commit}"
        )


def test_gpuwheel_is_never_installed_by_name(gpuwheel, tmp_path):
    installed_from(gpuwheel, tmp_path / "venv", "file:///a/local/clone", "a" * 40)
    package = workflow_for(gpuwheel, tmp_path / "project", "")["env"]["GPUWHEEL_PACKAGE"]
    # Which of the two depends on the remote of this checkout.
    assert package == "${{ vars.GPUWHEEL_PACKAGE }}" or re.fullmatch(r"git\+https://.*@\w{40}", package)


def test_a_build_knows_its_clone_only_if_others_can_fetch_that(tmp_path):
    script = f"""
        include("{ROOT}/cmake/origin.cmake")
        gpuwheel_origin(origin "{tmp_path}")
        message("${{origin}}")
    """
    commit = commit_all(write(tmp_path, {"origin.cmake": script}))

    def origin(url):
        git(tmp_path, "config", "remote.origin.url", url)
        argv = [use_build_tools() / "cmake", "-P", tmp_path / "origin.cmake"]
        return subprocess.run(argv, capture_output=True, text=True, check=True).stderr.strip()

    assert origin("https://example.invalid/g") == ""  # the commit is not pushed
    git(tmp_path, "update-ref", "refs/remotes/origin/main", commit)
    assert origin("https://me:secret@example.invalid/g") == f"git+https://example.invalid/g@{commit}"
    assert origin("git@github.com:owner/g.git") == f"git+https://github.com/owner/g.git@{commit}"
    assert origin("/a/local/clone") == ""


def test_a_huge_matrix_stays_within_the_job_limit(gpuwheel, tmp_path):
    torch = [f"2.{minor}" for minor in range(20, 60)]
    matrix = (
        f"[matrix]\npython = '3.12'\ntorch = {torch}\nbackend = 'cu130 cu132 cu134 cpu'\n[ci]\nshards = 4"
    )
    write(tmp_path, {"gpuwheel.toml": matrix})
    result = gpuwheel("ci", "jobs", "--json").json
    assert len(result["jobs"]) + len(result["shards"]) == 251
    assert len({cell for job in result["jobs"] for cell in job["options"].split()[-1].split(",")}) == 320


def test_the_magma_page_shows_the_real_plan(gpuwheel, tmp_path):
    write(tmp_path, {"gpuwheel.toml": MAGMA})
    assert gpuwheel("plan").out == re.search(r"```text\n(.*?)```", MAGMA_PAGE, re.DOTALL)[1]


@pytest.fixture
def runner_for(builder, tmp_path):
    """Commits a project with its workflow."""

    def make(project, more=""):
        config = f"""
            [matrix]
            os = "linux"
            python = "3.11"
            torch = "2.11.0"
            backend = "cu130"
            [gpu]
            cuda = "8.6"
            [ci]
            install = '{tmp_path}/tool/'
            publish = '{tmp_path / "site"}'
            {more}
        """
        workflow_for(builder, project, config)
        commit_all(project)
        return runner_with_gpuwheel(builder, project, tmp_path)

    return make


def test_the_steps_lead_from_the_plan_to_an_installed_wheel(runner_for, tmp_path):
    runner = runner_for(torch_project(tmp_path / "project"), "shards = 2")
    run = runner.run()
    assert run.results == {
        **dict.fromkeys(["plan", "compile", "build", "publish"], "success"),
        "dry-run": "skipped",
    }, run.output
    # Both objects came from shards.
    assert "| built | 0 | 2 | sm&#95;86 |" in run.summaries["build linux-torch2.11.0-cu130"]

    index = tmp_path / "site/cu130/torch2.11"
    pip = [use_build_tools() / "uv", "pip", "install", "--python", sys.executable, "--offline"]
    subprocess.run(
        [*pip, "--index-url", index.as_uri(), "--target", tmp_path / "site-packages", "tiny"], check=True
    )
    assert (tmp_path / "site-packages/tiny-1.0+cu130torch2.11.dist-info").is_dir()
    assert runner.attested == ["tiny-1.0+cu130torch2.11-cp311-cp311-manylinux_2_28_x86_64.whl"]

    # As if a newer push had cancelled that run before its pages were written.
    (index / "tiny/index.html").unlink()
    again = runner.run()
    assert [name for name, result in again.results.items() if result != "skipped"] == ["plan", "publish"]
    assert "already published" in again.summaries["plan"]
    assert "tiny-1.0%2Bcu130" in (index / "tiny/index.html").read_text()

    write(runner.repository, {"tiny/new.py": ""})
    commit_all(runner.repository)
    changed = runner.run()
    assert {name: result for name, result in changed.results.items() if result != "skipped"} == {
        "plan": "failure"
    }
    assert "::error title=version-unchanged::" in changed.output


@pytest.mark.parametrize("file", ["gpuwheel.toml", "pyproject.toml"])
def test_a_published_cell_is_skipped_only_while_its_code_is_the_same(gpuwheel, tmp_path, file):
    def configure(pythons="3.12", arch="8.6", ci=""):
        table = "tool.gpuwheel." if file == "pyproject.toml" else ""
        matrix = f"os = 'linux'\ntorch = '2.11'\nbackend = 'cu130'\npython = '{pythons}'"
        text = f"[{table}matrix]\n{matrix}\n[{table}gpu]\ncuda = '{arch}'\n[{table}ci]\n{ci}"
        write(tmp_path / "repo/sub", {file: text})

    def publish(*options):
        gpuwheel("publish", wheel, "--to", "site", "--upload", "--allow-no-device-code", *options)
        write(tmp_path, {"list.json": gpuwheel("publish", "--list", "--to", "site", "--json").out})

    def jobs(files=None, status=0):
        git(write(tmp_path / "repo", files or {}), "add", "-A")
        return gpuwheel("ci", "jobs", "repo/sub", "--published", "list.json", "--json", status=status).json

    wheel = pack(tmp_path, {}, version="1.0+cu130torch2.11")
    configure()
    commit_all(
        write(tmp_path / "repo", {"sub/setup.py": "setup(name='demo', version='1.0')", "common.h": ""})
    )
    publish()
    assert jobs()["published"] == []
    publish("--built-from", jobs()["built_from"])
    configure(pythons="3.12 3.13")
    longer = jobs({"README.md": "more", "sub/docs/a.txt": "more"})
    assert longer["published"] == ["linux-cp312-torch2.11.0-cu130"] and len(longer["jobs"]) == 1
    configure(arch="8.6 9.0")
    jobs(status=1)
    configure()
    assert jobs({"common.h": "changed"}, status=1)["findings"][0]["id"] == "version-unchanged"

    configure(ci="paths = ['**/*.h']")
    (tmp_path / "list.json").unlink()
    publish("--built-from", jobs()["built_from"])
    assert jobs({"other/a.py": ""})["jobs"] == []
    jobs({"common.h": "changed again"}, status=1)


def test_a_library_s_new_commit_needs_a_new_version(gpuwheel, tmp_path):
    write(tmp_path, {"gpuwheel.toml": CONFIGS["magma"], "magma_2.5.4_cuda126_release.7z": "built"})
    built_from = gpuwheel("ci", "jobs", "--json").json["built_from"]
    gpuwheel("publish", "*.7z", "--no-archive-check", "--to", "site", "--upload", "--built-from", built_from)
    write(tmp_path, {"list.json": gpuwheel("publish", "--list", "--to", "site", "--json").out})
    jobs = ("ci", "jobs", "--published", "list.json", "--json")
    assert gpuwheel(*jobs).json["published"] == ["windows-cu126-release"]
    write(tmp_path, {"gpuwheel.toml": CONFIGS["magma"].replace("0" * 40, "1" * 40)})
    assert "raise the version" in gpuwheel(*jobs, status=1).err


@pytest.mark.parametrize("upload_on", ["branches", "tags"])
def test_a_conflict_fails_the_dry_run_unless_a_tag_is_still_to_come(runner_for, tmp_path, upload_on):
    runner = runner_for(write(tmp_path / "project", {"README": ""}), f'upload-on = "{upload_on}"')
    workflow = yaml.safe_load((runner.repository / WORKFLOW).read_text())
    dry_run = {key: value for key, value in workflow["jobs"]["dry-run"].items() if key not in ("if", "needs")}
    write(runner.repository, {WORKFLOW: yaml.safe_dump({**workflow, "jobs": {"dry-run": dry_run}})})
    pack(tmp_path / "runner/artifacts-1/dist-a", {"a.py": b"built"})
    pack(tmp_path / "site/any/any/demo", {"a.py": b"published"})
    run = runner.run("pull_request")
    result, severity = ("failure", "error") if upload_on == "branches" else ("success", "warning")
    assert run.results["dry-run"] == result and run.output.count(f"::{severity} title=conflict::") == 1

    write(tmp_path, {"runner/artifacts-2/dist-a/broken-1.0-py3-none-any.whl": "no zip"})
    assert runner.run("pull_request").results["dry-run"] == "failure"


def test_a_failed_build_is_annotated_and_publishes_nothing(runner_for, tmp_path):
    project = plain_project(tmp_path / "project", files={"setup.py": "raise SystemExit('broken')"})
    run = runner_for(project).run()
    assert run.results == {"plan": "success", "build": "failure", "dry-run": "skipped", "publish": "skipped"}
    assert "::error title=linux-cp311-torch2.11.0-cu130 (" in run.output
    (log,) = (tmp_path / "runner/artifacts-1").glob("logs-*/*.log")
    assert "broken" in log.read_text()
