"""Runs the commands and configurations of the manual, in a new project, with every server on loopback."""

import re
import shlex

import pytest
from support.projects import plain_project, write

from tools.dev import install
from tools.dev.shell import ROOT

PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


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


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_each_command_succeeds(sandbox, bucket, page):
    sandbox.gpuwheel.variables.update(bucket.variables)
    if page == "libraries.md":
        install.debian("hipcc", "libamdhip64-dev")
        sandbox.gpuwheel.variables["GPUWHEEL_ROCM_ROOTS"] = None
    for words in commands(page):
        if words[0] == "init":
            (sandbox.folder / "gpuwheel.toml").unlink()
        typed = [word.replace("s3://my-bucket", bucket.address) for word in words]
        # The stand-in for GitHub has one repository.
        result = sandbox.gpuwheel(*(re.sub(r"^github:[^@]*", "github:me/demo", word) for word in typed))
        assert "unexpected fault" not in result.err
        if words[0] == "init":
            plain_project(sandbox.folder)
        # That wheel holds no device code, which later commands of the page ask for.
        for wheel in sandbox.folder.glob("dist/*-py3-none-any.whl"):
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
        elif page == "fixes.md":
            write(gpuwheel.home, {"data/fixes.toml": text})
            assert gpuwheel("fixes", "--all", "--json").json["fixes"][-1]["id"] == "half-max"
        elif "[[project]]" in text:
            # Writing the workflow checks the whole file, and unlike a plan fetches none of its projects.
            write(tmp_path, {"gpuwheel.toml": text})
            assert gpuwheel("ci", "github", "--json").json["written"]
        else:
            write(tmp_path, {"gpuwheel.toml": text, **dict.fromkeys(re.findall(r'"(\S+\.patch)"', text), "")})
            assert gpuwheel("plan", "--json").json["cells"]


def test_each_link_leads_somewhere_and_the_readme_lists_each_page():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        name = page.relative_to(ROOT).as_posix()
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), (name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                    name,
                    anchor,
                )
        assert name == "README.md" or f"({name})" in PAGES["README.md"], name
