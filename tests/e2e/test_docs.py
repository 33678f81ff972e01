"""Runs the commands and configurations of the manual, in a new project, with every server on loopback."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import binaries, cuda
from support.index import serve, stand_in_torch
from support.packing import WINDOWS, pack
from support.projects import commit_all, plain_project, write

from tools.dev.build import use_build_tools
from tools.dev.shell import ROOT

PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
# These need a toolkit or a server that the sandbox lacks. Each must get as far as that, and fail for that
# reason; other tests do the same work in full.
NEEDS_MORE = {
    "^pick .*github:": "GitHub answered 404",
    "^publish .*github:": "GitHub answered 404",
    "^toolkit install cu": "cannot find a manifest",
    "^toolkit install rocm": "cannot install",
    "^build causal-conv1d": "cannot find a source archive",
    "^(build|run|doctor) .*(--backend rocm|examples/hip)": "[rocm-not-found]",
    "^(build|run) .*(--backend cu|--arch|examples/)": "[cuda-not-found]",
}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def commands(page):
    lines = "\n".join(blocks(page, "", "sh", "console", "text", "powershell"))
    found = re.findall(r"^(?:\$ )?gpuwheel (.*)", lines, re.MULTILINE)
    # The other tables show only the forms of an argument.
    if page == "README.md":
        found += re.findall(r"\| `gpuwheel (.*)` \|$", PAGES[page], re.MULTILINE)
    # Brackets mark a synopsis.
    return [shlex.split(line, comments=True) for line in found if "[" not in line]


@pytest.fixture
def sandbox(gpuwheel, bucket, tmp_path):
    uv = use_build_tools() / "uv"
    environment = tmp_path / "environment"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, environment], check=True)
    packages = (
        stand_in_torch(tmp_path, "2.7.1+cpu", None),
        "ninja",
        "packaging",
        "pip",
        "setuptools",
        "wheel",
    )
    subprocess.run([uv, "pip", "install", "-q", "--python", environment, *packages], check=True)
    folder = plain_project(
        tmp_path / "project", files={"kernel.cu": "__global__ void k() {}", "build.log": "ok\n"}
    )
    shutil.copytree(ROOT / "examples", folder / "examples")
    module = binaries.pe(holds=[binaries.fatbin("sm_80")])
    shutil.copy(binaries.elf(holds=[binaries.fatbin("sm_80")]), folder / "k.so")
    pack(folder / "dist", {"saxpy/_C.pyd": module}, name="saxpy", version="1.0+cu130torch2.11", tag=WINDOWS)
    plain = pack(folder, {"a.py": b""}, name="a", tag=WINDOWS)
    shutil.copy(plain, folder / plain.name.replace("1.0", "1.0+cu128"))
    commit_all(folder)
    (tmp_path / "nothing").mkdir()
    gpuwheel.folder = folder
    with serve(tmp_path / "nothing") as nowhere:
        gpuwheel.variables.update(
            bucket.variables,
            **dict.fromkeys(("GITHUB_API_URL", "GPUWHEEL_CUDA_MIRROR", "GPUWHEEL_ROCM_MIRROR"), nowhere),
            GPUWHEEL_TORCH_INDEX=tmp_path / "nothing",
            GPUWHEEL_CUDA_ROOTS="",
            GPUWHEEL_ROCM_ROOTS="",
            GPUWHEEL_INSTALL_TOOLKITS="0",
            GITHUB_TOKEN="made-up",
            UV_OFFLINE="1",
            VIRTUAL_ENV=environment,
            PATH=f"{environment}/bin:{cuda.toolkit()}/bin:{uv.parent}:/usr/bin:/bin",
        )
        yield gpuwheel


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_run(sandbox, bucket, page):
    for words in commands(page):
        if words[0] == "init":
            (sandbox.folder / "gpuwheel.toml").unlink()
        if words == ["toolkit", "remove", "cu128"]:
            (sandbox.home / "toolkits/cu128").mkdir(parents=True)
        typed = [word.replace("s3://my-bucket", bucket.address) for word in words]
        lack = next((text for form, text in NEEDS_MORE.items() if re.search(form, " ".join(words))), "")
        if words[0] in ("build", "doctor", "run") and not lack and "--backend" not in words:
            typed[1:1] = ["--backend", "cpu"]  # the sandbox has no other torch
        result = sandbox(*typed, status=None)
        said = result.out + result.err
        assert (result.status, lack in said) == (1 if lack else 0, True), f"{words}\n{said}"
        assert "unexpected fault" not in result.err
        if words[0] == "init":
            plain_project(sandbox.folder)
        if words == ["build"]:  # its wheel is for the CPU, and later commands ask for a GPU
            for wheel in sandbox.folder.glob("dist/plain-*.whl"):
                wheel.unlink()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")])
def test_the_configurations_are_read(gpuwheel, tmp_path, page):
    for text in blocks(page, "toml"):
        if page == "explain.md":
            write(gpuwheel.home, {"data/causes/other.toml": text})
            result = gpuwheel("explain", "-", "--json", stdin=b"error: no route to mirror.example\n")
            assert "The host is mirror.example." in result.json["findings"][0]["hint"]
        elif page == "presets.md":
            write(gpuwheel.home, {"data/presets.toml": text})
            write(tmp_path, {"pyproject.toml": '[project]\nname = "my-project"'})
            (cell,) = gpuwheel("plan", "--backend", "cu130", "--arch", "8.6", "--json").json["cells"]
            assert cell["env"]["MY_ARCHS"] == "80"
        elif "[[project]]" in text:
            # Writing the workflow checks the whole file, and unlike a plan fetches none of its projects.
            write(tmp_path, {"gpuwheel.toml": text})
            assert gpuwheel("ci", "github", "--json").json["written"]
        else:
            write(tmp_path, {"gpuwheel.toml": text, **dict.fromkeys(re.findall(r'"(\S+\.patch)"', text), "")})
            assert gpuwheel("plan", "--json").json["cells"]


def test_each_link_leads_somewhere_and_the_readme_lists_each_page():
    for name, text in PAGES.items():
        folder = ROOT if name == "README.md" else ROOT / "docs"
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
            target = folder / (path or name)
            assert target.exists(), (name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                    name,
                    anchor,
                )
        assert name == "README.md" or f"(docs/{name})" in PAGES["README.md"], name
