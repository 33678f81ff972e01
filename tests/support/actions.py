"""A stand-in for GitHub's runner. It evaluates a workflow's expressions, runs its shell steps for real, and
does on this machine what the checkout, cache and artifact actions do."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from support.packing import pack
from support.program import executable
from tools.dev import install


def evaluate(expression, context, failed=False):
    def look_up(path):
        value = context
        for part in path.split("."):
            value = value.get(part, "") if isinstance(value, dict) else ""
        return value

    def translate(match):
        token = match[0]
        if token[0].isalpha() and "." in token:
            return f"look_up({token!r})"
        return {"&&": " and ", "||": " or ", "!": " not "}.get(token, token)

    functions = {
        "look_up": look_up,
        "always": lambda: True,
        "cancelled": lambda: False,
        "failure": lambda: failed,
        "fromJSON": json.loads,
        "format": str.format,
    }
    code = re.sub(r"'[^']*'|!=|&&|\|\||!|[a-zA-Z][\w.-]*", translate, expression)
    return eval(code.strip(), functions)


def fill(text, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: str(evaluate(match[1], context)), str(text))


def holds(item, context, failed):
    """Without a status function, a condition also demands that nothing before it failed."""
    condition = item.get("if", "True").removeprefix("${{").removesuffix("}}")
    has_status = re.search(r"(always|cancelled|failure)\(\)", condition)
    return bool(evaluate(condition, context, failed) and (has_status or not failed))


@dataclass
class Run:
    results: dict = field(default_factory=dict)
    summaries: dict = field(default_factory=dict)
    output: str = ""


@dataclass
class Runner:
    """With `pretend`, no step runs, and every job that starts succeeds."""

    repository: Path
    scratch: Path
    variables: dict = field(default_factory=dict)
    pretend: bool = False
    runs: int = 0
    settings: dict = field(default_factory=dict)  # the repository's Actions variables
    attested: list = field(default_factory=list)  # the names of the files

    def run(self, event="push", ref="refs/heads/main", name="owner/project"):
        self.runs += 1
        workflow = yaml.safe_load((self.repository / ".github/workflows/gpuwheel.yml").read_text())
        github = {
            "event_name": event,
            "event": {"repository": {"fork": not name.startswith("owner/"), "default_branch": "main"}},
            "ref_name": ref.split("/", 2)[2],
            "ref_type": "tag" if ref.startswith("refs/tags/") else "branch",
            "repository": name,
            "run_id": self.runs,
            "run_number": self.runs,
            "run_attempt": 1,
        }
        run, needs, context = Run(), {}, {"github": github, "vars": self.settings}
        for job_id, job in workflow["jobs"].items():
            needs[job_id] = self._job(job_id, job, workflow, {**context, "needs": needs}, run)
            run.results[job_id] = needs[job_id]["result"]
        return run

    def _job(self, job_id, job, workflow, context, run):
        names = job.get("needs", [])
        before = [context["needs"][name]["result"] for name in ([names] if isinstance(names, str) else names)]
        if not holds(job, context, "failure" in before):
            return {"result": "skipped"}
        if self.pretend:
            return {"result": "success"}
        include = job.get("strategy", {}).get("matrix", {}).get("include", "${{ fromJSON('[{}]') }}")
        failed = False
        for matrix in evaluate(include[3:-2], context):
            name = f"{job_id} {matrix.get('name', '')}".strip()
            temp = self.scratch / f"{self.runs} {name}"
            (temp / "work").mkdir(parents=True)
            inner = {**context, "matrix": matrix, "runner": {"temp": temp}, "steps": {}}
            failed |= self._steps(job["steps"], workflow["env"], inner, run)
            if (temp / "summary").exists():
                run.summaries[name] = (temp / "summary").read_text()
        outputs = {key: fill(value, inner) for key, value in job.get("outputs", {}).items()}
        return {"result": "failure" if failed else "success", "outputs": outputs}

    def _steps(self, steps, env, context, run):
        failed = False
        for step in steps:
            if not holds(step, context, failed):
                continue
            if "run" in step:
                status = self._shell(step, {**env, **step.get("env", {})}, context, run)
                failed |= status != 0 and not step.get("continue-on-error")
            else:
                inputs = {key: fill(value, context) for key, value in step.get("with", {}).items()}
                self._action(step["uses"].split("@")[0], inputs, context["runner"]["temp"] / "work")
                context["steps"][step.get("id")] = {"outcome": "success"}
        return failed

    def _shell(self, step, env, context, run):
        temp = context["runner"]["temp"]
        (temp / "output").write_text("")
        changes = {
            **self.variables,
            **{f"GITHUB_{key.upper()}": context["github"][key] for key in ("ref_name", "ref_type")},
            **{
                "RUNNER_TEMP": temp,
                "GITHUB_OUTPUT": temp / "output",
                "GITHUB_STEP_SUMMARY": temp / "summary",
            },
            **{name: fill(value, context) for name, value in env.items()},
        }
        variables = {
            name: str(value) for name, value in {**os.environ, **changes}.items() if value is not None
        }
        argv = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", fill(step["run"], context)]
        done = subprocess.run(
            argv, cwd=temp / "work", env=variables, capture_output=True, text=True, check=False
        )
        run.output += done.stdout + done.stderr
        outputs = dict(line.split("=", 1) for line in (temp / "output").read_text().splitlines())
        context["steps"][step.get("id")] = {"outputs": outputs}
        return done.returncode

    def _action(self, action, inputs, work):
        artifacts, caches = self.scratch / f"artifacts-{self.runs}", self.scratch / "caches"
        path = work / inputs.get("path", "")
        match action:
            case "actions/checkout":
                copies = [(self.repository, work)]
            case "actions/upload-artifact":
                files = path.parent.glob(path.name) if "*" in path.name else [path]
                copies = [(file, artifacts / inputs["name"]) for file in files]
            case "actions/download-artifact":
                copies = [(found, path) for found in artifacts.glob(inputs.get("pattern") or inputs["name"])]
            case "actions/cache/save":
                copies = [(path, caches / inputs["key"] / (path.name if path.is_dir() else ""))]
            case "actions/cache/restore":
                keys = [inputs["key"], *inputs["restore-keys"].split()]
                found = [entry for key in keys for entry in sorted(caches.glob(f"{key}*"))[::-1]]
                copies = [(entry, path.parent) for entry in found[:1]]
            case "actions/attest-build-provenance":
                subjects = work / inputs["subject-path"]
                self.attested += [file.name for file in sorted(subjects.parent.glob(subjects.name))]
                copies = []
            case _:
                raise NotImplementedError(action)
        for source, target in copies:
            if source.is_dir():
                shutil.copytree(source, target, dirs_exist_ok=True)
            elif source.exists():
                target.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, target)


def runner_with_gpuwheel(program, repository, folder):
    """For a workflow with `install = "FOLDER/tool/"`, whose real pipx gets the executable under test."""
    scripts = {"gpuwheel-0.1.data/scripts/gpuwheel": executable("linux")}
    pack(folder / "tool", scripts, name="gpuwheel", version="0.1", tag="py3-none-linux_x86_64")
    path = [folder / "bin", install.pypi("pipx", "pipx"), os.environ["PATH"]]
    variables = {
        **program.variables,
        "GPUWHEEL_HOME": program.home,
        "PATH": os.pathsep.join(map(str, path)),
        "PIPX_HOME": folder / "pipx",
        "PIPX_BIN_DIR": folder / "bin",
    }
    return Runner(repository, folder / "runner", variables)
