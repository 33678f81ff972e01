"""Follows each guide from start to end, with real torch and nvcc and an executable outside the checkout.

A project that compiles in seconds stands in for the reader's own, and for each package that a guide names.
"""

import json
import re
import shlex
import shutil
import subprocess

import pytest
from support.installing import extension, module
from support.program import executable
from support.projects import commit_all, git, torch_project, write

from tools.dev.shell import ROOT


@pytest.fixture
def reader(builder, tmp_path):
    builder.installed = shutil.copy(executable("linux"), tmp_path)
    builder.folder = tmp_path / "work"
    builder.folder.mkdir()
    return builder


def follow(guide, gpuwheel, stand_ins=()):
    """Saves each configuration and runs each command of the guide. Returns what each command printed."""
    text = (ROOT / "docs/guides" / guide).read_text(encoding="utf-8")
    for name, replacement in dict(stand_ins).items():
        assert name in text
        text = text.replace(name, replacement)
    printed = {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "toml":
            write(gpuwheel.folder, {"gpuwheel.toml": block})
        for line in re.findall(r"^\$ (.*)", block, re.MULTILINE):
            program, *arguments = shlex.split(line)
            if program == "gpuwheel":
                printed[line] = gpuwheel(*arguments).out
            else:
                printed[line] = subprocess.check_output(line, shell=True, cwd=gpuwheel.folder, text=True)
    return printed


def named_project(folder, name):
    torch_project(folder)
    setup = folder / "setup.py"
    setup.write_text(setup.read_text().replace('name="tiny"', f'name="{name}"'))
    return folder


def test_make_a_package_work(site, tmp_path):
    """Here torch is a small stand-in too."""
    site.gpuwheel.installed = shutil.copy(executable("linux"), tmp_path)
    for name in ("torchvision", "torchsort"):
        extension(site.index / name, name, files={f"{name}/_C.so": module()})
    site.plain("tqdm")
    error = "ModuleNotFoundError: No module named 'absent'\n"
    write(tmp_path, {"requirements.txt": "torch\ntorchvision\ntorchsort\ntqdm\n", "error.log": error})
    planned, installed, explained, examined, again = follow(
        "install.md", site.gpuwheel, {".venv": shlex.quote(str(site.prefix))}
    ).values()
    assert "Would install 3 packages" in planned
    assert "torchsort and torchvision import" in installed
    assert explained.startswith("error [module-not-installed]")
    assert examined.startswith("note [module-is-sound]")
    assert again.startswith("Nothing to install")


def test_release_your_project(reader):
    commit_all(torch_project(reader.folder))
    printed = follow("release.md", reader)
    assert printed["gpuwheel plan"] in (ROOT / "docs/guides/release.md").read_text(encoding="utf-8")
    page = reader.folder / "wheelhouse/cu130/torch2.11/tiny/index.html"
    assert "tiny-1.0%2Bcu130torch2.11-cp311-cp311-linux_x86_64.whl" in page.read_text()
    assert "deploy-pages" in (reader.folder / ".github/workflows/gpuwheel.yml").read_text()


def test_run_a_farm(reader, tmp_path):
    git(reader.folder, "init")
    sources = {
        f'source = "{name}"': f"source = {json.dumps(str(named_project(tmp_path / name, name)))}"
        for name in ("torchsort", "causal-conv1d")
    }
    printed = follow("farm.md", reader, sources)
    built = "linux-cp311-torch2.11.0-cu130"
    assert printed["gpuwheel plan"].count(built) == 2
    assert printed["gpuwheel plan --to wheelhouse"].count(built) == 1
    assert "schedule" in (reader.folder / ".github/workflows/gpuwheel.yml").read_text()
