"""A machine without uv gets the pinned one, here from an index on loopback that holds its real wheels."""

import hashlib
import shutil
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import windows_parts
from support.index import serve
from support.projects import write
from support.web import Answer, answering

from tools.dev import install
from tools.dev.build import UV
from tools.dev.shell import run

VERSION = UV.removeprefix("uv==")
INDEXES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
# Quick, and it needs uv, which then finds that the index lacks the project.
NEEDS_UV = ("plan", "absent-project")


def real_wheels():
    def make(folder):
        for platform in ("manylinux2014_x86_64", "win_amd64"):
            options = ("-q", "--no-deps", "--only-binary=:all:", "--platform", platform, "--dest", folder)
            run(sys.executable, "-m", "pip", "download", *options, UV)

    return {
        wheel.name: wheel for wheel in install.once("uv-wheels", UV, f"the wheels of {UV}", make).iterdir()
    }


@pytest.fixture
def index(either_gpuwheel, tmp_path):
    index = SimpleNamespace(wheels=real_wheels(), requests=[])

    def answer(request):
        index.requests.append(request)
        if request.path == "/simple/uv/":
            return Answer(body="".join(f'<a href="/files/{name}">x</a>' for name in index.wheels).encode())
        wheel = index.wheels.get(request.path.removeprefix("/files/"))
        return Answer(body=wheel.read_bytes()) if wheel else Answer(404)

    variables = either_gpuwheel.variables
    variables.update(dict.fromkeys((*INDEXES, "GPUWHEEL_UV", "UV_OFFLINE", "GPUWHEEL_INSTALL_TOOLKITS")))
    variables.update(UV_NO_CACHE="1", UV_NO_CONFIG="1", UV_PYTHON_DOWNLOADS="never")
    (tmp_path / "bin").mkdir()
    if either_gpuwheel.system == "linux":
        (tmp_path / "bin/python3").symlink_to(sys.executable)
        variables.update(PATH=tmp_path / "bin", HOME=tmp_path)
    else:
        shutil.copy(windows_parts.stand_ins() / "bcryptprimitives.dll", tmp_path / "bin")
        variables.update(
            WINEPATH=";".join(map(either_gpuwheel.native, (tmp_path / "bin", windows_parts.bare_python())))
        )
    with answering(answer) as url:
        index.url = variables["PIP_INDEX_URL"] = f"{url}/simple"
        yield index


def uv_findings(gpuwheel, **env):
    findings = gpuwheel("doctor", "--backend", "cpu", "--json", env=env, status=None).json["findings"]
    return [finding["severity"] for finding in findings if finding["id"] == "uv-missing"]


def test_uv_is_downloaded_once_and_used(either_gpuwheel, index):
    gpuwheel = either_gpuwheel
    assert (uv_findings(gpuwheel), index.requests) == (["note"], [])
    private = "mine=" + index.url.replace("//", "//me:secret@")
    result = gpuwheel(*NEEDS_UV, env={"UV_DEFAULT_INDEX": private}, status=None)
    assert f"Downloading uv {VERSION}" in result.err
    assert "secret" not in result.err
    page, wheel, *by_uv = index.requests
    assert (page.path, wheel.headers["authorization"]) == ("/simple/uv/", "Basic bWU6c2VjcmV0")
    assert by_uv[0].headers["user-agent"].startswith(f"uv/{VERSION}"), result.err
    assert [
        file.stem for file in (gpuwheel.home / "tools").rglob("*") if file.is_file() and file.stat().st_size
    ] == ["uv"]
    assert "Downloading uv" not in gpuwheel(*NEEDS_UV, status=None).err
    assert uv_findings(gpuwheel) == []


@pytest.mark.parametrize("either_gpuwheel", ["linux"], indirect=True)
@pytest.mark.parametrize(
    "setting", ["GPUWHEEL_INSTALL_TOOLKITS=0", "UV_OFFLINE=true", "GPUWHEEL_UV=no-such-uv"]
)
def test_a_setting_forbids_the_download(either_gpuwheel, index, setting):
    name, value = setting.split("=")
    result = either_gpuwheel(*NEEDS_UV, env={name: value}, status=1)
    assert "cannot find uv" in result.err
    assert name in result.err
    assert uv_findings(either_gpuwheel, **{name: value}) == ["warning"]
    assert index.requests == []


@pytest.mark.parametrize("either_gpuwheel", ["linux"], indirect=True)
def test_only_the_pinned_wheel_will_do(either_gpuwheel, index, tmp_path):
    (tmp_path / "other").write_text("another program")
    index.wheels = dict.fromkeys(index.wheels, tmp_path / "other")
    assert "SHA-256" in either_gpuwheel(*NEEDS_UV, status=1).err
    index.wheels.clear()
    assert "the index has no `uv-" in either_gpuwheel(*NEEDS_UV, status=1).err
    assert [path.name for path in (either_gpuwheel.home / "tools").iterdir()] == [".uv.lock"]


def test_without_an_index_uv_comes_from_its_own_release(either_gpuwheel, index, tmp_path):
    gpuwheel, windows = either_gpuwheel, either_gpuwheel.system == "windows"
    name = "uv-x86_64-pc-windows-msvc" if windows else "uv-x86_64-unknown-linux-gnu"
    program = "uv.exe" if windows else f"{name}/uv"
    (wheel,) = (file for each, file in index.wheels.items() if ("win_amd64" in each) == windows)
    with zipfile.ZipFile(wheel) as members:
        (real,) = (each for each in members.namelist() if each.endswith(("scripts/uv", "scripts/uv.exe")))
        write(tmp_path / "unpacked", {program: members.read(real)})
    base = tmp_path / "site" / VERSION / name
    archive = Path(shutil.make_archive(base, "zip" if windows else "gztar", tmp_path / "unpacked"))
    checksum = archive.with_name(f"{archive.name}.sha256")
    # uv itself then asks the index of this file, which gpuwheel does not read.
    settings = write(tmp_path, {"uv.toml": f'index-url = "{index.url}"'}) / "uv.toml"
    env = {"PIP_INDEX_URL": None, "UV_NO_CONFIG": None, "UV_CONFIG_FILE": settings}
    with serve(tmp_path / "site") as url:
        write(gpuwheel.home, {"data/toolchain.toml": f'[uv]\nreleases = "{url}"'})
        checksum.write_text(f"{'0' * 64} *{archive.name}\n")
        assert "SHA-256" in gpuwheel(*NEEDS_UV, env=env, status=1).err
        checksum.write_text(f"{hashlib.sha256(archive.read_bytes()).hexdigest()} *{archive.name}\n")
        result = gpuwheel(*NEEDS_UV, env=env, status=None)
    assert index.requests[0].headers["user-agent"].startswith(f"uv/{VERSION}"), result.err
