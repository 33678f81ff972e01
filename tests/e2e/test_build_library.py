"""Native CMake libraries, with real nvcc. The archives are read back by other programs."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support.projects import KERNEL, commit_all, finding_ids, write

from tools.dev import install
from tools.dev.shell import ROOT

HEADERS_ONLY = """
    cmake_minimum_required(VERSION 3.24)
    project(tiny VERSION 2.0 LANGUAGES NONE)
    file(WRITE "${PROJECT_BINARY_DIR}/größe.h" "${TARGETS} ${CMAKE_BUILD_TYPE}")
    file(CREATE_LINK größe.h "${PROJECT_BINARY_DIR}/link.h" SYMBOLIC)
    install(FILES "${PROJECT_BINARY_DIR}/größe.h" "${PROJECT_BINARY_DIR}/link.h" DESTINATION include)
"""
CELL = ("--backend", "cu130", "--arch", "8.0", "--json")


def unpack(archive, folder):
    install.debian("p7zip-full", "unzip", "zstd")
    folder.mkdir()
    tools = {".7z": ["7z", "x"], ".zip": ["unzip"], ".zst": ["tar", "-xf"]}
    subprocess.run([*tools[archive.suffix], archive], cwd=folder, check=True, capture_output=True)
    return folder


def test_the_example_becomes_a_7z_that_a_program_links_against(builder, gpuwheel_exe, tmp_path):
    project = shutil.copytree(ROOT / "examples/tinyblas", tmp_path / "tiny blas")
    (cell,) = builder("build", project, "--only", "*release", "--json").json["cells"]
    archive = Path(cell["artifact"])
    assert archive == tmp_path / "dist/tinyblas_1.2.0_cuda130_release.7z"
    assert cell["device_code"] == ["sm_80", "sm_90", "sm_90 PTX"]
    assert "tinyblas is linked" in Path(cell["log"]).read_text()
    assert sorted(path.name for path in unpack(archive, tmp_path / "out").iterdir()) == ["include", "lib"]

    for program in (builder, gpuwheel_exe):
        binaries = program("inspect", archive, "--json").json["files"][0]["binaries"]
        assert [binary["path"] for binary in binaries] == ["lib/libtinyblas.so.1"]
    assert builder("verify", archive, "--gpu", "H100", "--json").json["ok"]
    assert finding_ids(builder("verify", archive, "--arch", "7.5", "--json", status=1).json) == [
        "arch-missing"
    ]
    assert (
        builder("build", project, "--only", "*release", "--json").json["cells"][0]["status"] == "up-to-date"
    )


@pytest.mark.parametrize("suffix", ["7z", "zip", "tar.zst"])
def test_a_pinned_commit_gives_the_same_archive_each_time(builder, tmp_path, suffix):
    commit = commit_all(write(tmp_path / "upstream", {"CMakeLists.txt": HEADERS_ONLY}))
    commit_all(write(tmp_path / "upstream", {"CMakeLists.txt": "a later commit that is broken"}))
    config = f"""
        [library]
        name = "tiny"
        version = "2.0"
        source = "file://{tmp_path}/upstream"
        commit = "{commit}"
        cmake = {{ TARGETS = "{{archs_digits}}" }}
        archive = "tiny.{suffix}"
        [build]
        require-device-code = false
    """
    project = write(tmp_path / "p", {"gpuwheel.toml": config})
    archive = Path(builder("build", project, *CELL).json["cells"][0]["artifact"])
    first = archive.read_bytes()
    link = unpack(archive, tmp_path / "out") / "include/link.h"
    assert (link.readlink().name, link.read_text()) == ("größe.h", "80 Release")
    builder("build", project, *CELL, "--force")
    assert archive.read_bytes() == first


def test_the_old_find_cuda_module_compiles_through_the_cache(builder, tmp_path):
    cmake = """
        cmake_minimum_required(VERSION 3.10)
        project(old VERSION 1.0 LANGUAGES C CXX)
        find_package(CUDA REQUIRED)
        set(CUDA_NVCC_FLAGS ${GENCODE})
        cuda_add_library(old STATIC kernel.cu)
        install(TARGETS old DESTINATION lib)
    """
    config = '[library]\ncmake = { GENCODE = "{gencode}" }'
    project = write(tmp_path / "p", {"CMakeLists.txt": cmake, "kernel.cu": KERNEL, "gpuwheel.toml": config})
    cells = [builder("build", project, *CELL, "--force").json["cells"][0] for _ in range(2)]
    assert [(cell["compiled"], cell["reused"]) for cell in cells] == [(1, 0), (0, 1)]
    assert cells[1]["device_code"] == ["sm_80"]


def test_a_library_without_device_code_is_refused(builder, tmp_path):
    project = write(tmp_path / "p", {"CMakeLists.txt": HEADERS_ONLY, "gpuwheel.toml": "[library]"})
    assert finding_ids(builder("build", project, *CELL, status=1).json["cells"][0]) == ["no-device-code"]
    assert not list(tmp_path.glob("dist/*"))


def test_the_hip_example_holds_code_for_each_target(builder, tmp_path):
    install.debian("hipcc", "libamdhip64-dev")
    project = shutil.copytree(ROOT / "examples/hip-scale", tmp_path / "p")
    (cell,) = builder("build", project, "--json", env={"GPUWHEEL_INSTALL_TOOLKITS": "0"}).json["cells"]
    assert sorted(cell["device_code"]) == ["gfx1030", "gfx90a"]
    assert (unpack(Path(cell["artifact"]), tmp_path / "out") / "lib/libscale.so").is_file()
